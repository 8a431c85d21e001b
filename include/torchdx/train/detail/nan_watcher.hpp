#pragma once

#include <torchdx/train/detail/nan_ledger.hpp>

namespace torchdx::detail {

/// Checks the results of one thread's operators. Their inputs are read only when a result is not finite.
class NanWatcher : public ThreadObserver {
 public:
  NanWatcher(NanLedger& ledger, const std::vector<std::string>& ignored)
      : ledger_(ledger), ignored_(ignored) {}

  void on_enter(const Call& call) override {
    checking_ = false;
    if (ledger_.sprung) return;
    const bool following = ledger_.following;
    if (following) review(call);
    if (call.is_node) return;
    operator_ = &look_up(call.name);
    if (operator_->role == Role::view || (operator_->role == Role::passive && !following)) return;
    if (operator_->role != Role::unwritten) keep_operands(call);
    checking_ = true;
  }

  void on_exit(const Call& call) override {
    if (!checking_) return;
    checking_ = false;
    const Release release{operands_};
    if (call.failed) return;
    const auto check_one = [&](const at::Tensor& result) { return check(call, result); };
    if (!call.outputs.empty()) {
      for_each_tensor(call.outputs, check_one);
    } else if (operator_->in_place) {  // _foreach_add_ and its kin return nothing.
      for (const Operand& operand : operands_) {
        if (operand.overwritten && !check_one(operand.tensor)) break;
      }
    }
    if (operator_->role >= Role::division && call.end_sequence > call.first_sequence)
      ledger_.remember_origin(call);
  }

 private:
  using Role = OperatorRole;

  struct Operator {
    std::string name;
    Role role = Role::arithmetic;
    bool in_place = false;
    bool ignores_target = false;
  };

  /// A tensor, kept only while its operator runs, or a number.
  struct Operand {
    at::Tensor tensor;
    double number = 0;
    bool overwritten = false;
    Damage damage = Damage::none;                 ///< Before it was overwritten.
    std::unique_ptr<ValueRange> range = nullptr;  ///< Likewise, where the cause depends on it.
  };

  struct Release {
    std::vector<Operand>& operands;
    ~Release() { operands.clear(); }
  };

  /// By the address of the name, which for an operator hardly ever changes.
  const Operator& look_up(std::string_view name) {
    Operator& known =
        operators_[(reinterpret_cast<std::uintptr_t>(name.data()) * 0x9E3779B97F4A7C15ULL) >> 56U];
    if (known.name.size() == name.size() && std::memcmp(known.name.data(), name.data(), name.size()) == 0)
      return known;
    const std::string_view bare = operator_name(name);
    const bool ignored = std::find(ignored_.begin(), ignored_.end(), bare) != ignored_.end();
    const Role role = ignored ? Role::passive : operator_role(bare);
    const bool in_place = ends_with(bare, "_") && !ends_with(bare, "__");
    // Random fills and copies write to memory that may be uninitialised.
    known = {std::string(name), role, in_place, in_place && (role == Role::cast || role == Role::passive)};
    return known;
  }

  void review(const Call& call) {
    bool last_word = !call.in_backward && at::GradMode::is_enabled();
    if (call.is_node && ends_with(call.name, "AccumulateGrad")) {
      for_each_tensor(call.inputs,
                      [&](const at::Tensor& gradient) { return !(last_word = !all_finite(gradient)); });
    }
    ledger_.review(last_word);
  }

  void keep_operands(const Call& call) {
    operands_.clear();
    const c10::IValue* const first = call.inputs.data();
    const c10::IValue* const end = first + call.inputs.size();
    for (const c10::IValue* input = first; input != end; ++input) {
      const bool is_target = operator_->in_place && input == first;
      if (is_target && operator_->ignores_target) continue;
      if (input->isTensor()) {
        if (input->toTensor().defined()) keep(input->toTensor(), is_target);
      } else if (input->isDouble()) {
        operands_.push_back({{}, input->toDouble()});
      } else if (input->isInt() && (operator_->role == Role::division || operator_->role == Role::power)) {
        operands_.push_back({{}, static_cast<double>(input->toInt())});
      } else if (input->isTensorList()) {
        for_each_tensor(c10::ArrayRef<const c10::IValue>(input, 1), [&](const at::Tensor& item) {
          keep(item, is_target);
          return true;
        });
      }
    }
    // As in add_out(x, x, y), the result may go into an input.
    if (operator_->in_place || operands_.size() < 2 || !end[-1].isTensor() ||
        !operands_.back().tensor.defined())
      return;
    const std::size_t inputs = operands_.size() - 1;
    if (inputs == 1 && operator_->role < Role::logarithm) return;  // x * x
    for (std::size_t i = 0; i < inputs; ++i) {
      if (operands_[i].tensor.is_same(operands_.back().tensor)) read_before(operands_[i]);
    }
  }

  void keep(const at::Tensor& tensor, bool is_target) {
    operands_.push_back({tensor});
    if (is_target) read_before(operands_.back());
  }

  void read_before(Operand& operand) const {
    operand.overwritten = true;
    operand.damage = damage_of(operand.tensor);
    if (operand.damage != Damage::none || operator_->role >= Role::logarithm) {
      operand.range = std::make_unique<ValueRange>(value_range(operand.tensor));
    }
  }

  /// Returns whether to go on to the next result.
  bool check(const Call& call, const at::Tensor& result) {
    if (operator_->role == Role::unwritten) {
      unwritten_[next_unwritten_++ % unwritten_.size()].emplace(result.getIntrusivePtr());
      return true;
    }
    const bool following = ledger_.following;
    if (!following && operator_->role == Role::cast && !narrows(result)) return true;
    const bool finite = all_finite(result);
    if (following && is_readable(result)) ledger_.track(result, finite);
    return finite || operator_->role == Role::passive || !examine(call, result);
  }

  bool narrows(const at::Tensor& result) const {
    if (operands_.empty() || !operands_[0].tensor.defined()) return false;
    const at::ScalarType source = operands_[0].tensor.scalar_type();
    return source != result.scalar_type() && (result.scalar_type() == at::kHalf || source == at::kDouble);
  }

  bool is_unwritten(const at::Tensor& tensor) const {
    const auto same = [&](const std::optional<WeakTensor>& known) {
      return known && known->_unsafe_get_target() == tensor.unsafeGetTensorImpl();
    };
    return std::any_of(unwritten_.begin(), unwritten_.end(), same) && !tensor.is_inference() &&
           tensor._version() == 0;
  }

  /// Whether `result`, which is not finite, was a fault.
  TORCHDX_COLD bool examine(const Call& call, const at::Tensor& result) {
    Damage before = Damage::none;
    bool trains = false;
    if (!operands_.empty() && !operator_->in_place && operands_.back().tensor.is_same(result))
      operands_.pop_back();  // out=
    for (const Operand& operand : operands_) {
      if (!operand.tensor.defined()) {
        if (std::isnan(operand.number)) return false;  // Asked for.
        if (std::isinf(operand.number)) before = std::max(before, Damage::inf);
        continue;
      }
      // A view that is not on our list, or an operator that had nothing to do.
      if (!operand.overwritten && result.has_storage() && operand.tensor.is_alias_of(result)) return false;
      if (operator_->role == Role::cast && is_unwritten(operand.tensor)) return false;
      before = std::max(before, operand.overwritten ? operand.damage : damage_of(operand.tensor));
      trains = trains || operand.tensor.requires_grad();
    }
    if (operands_.empty()) return false;  // A factory, or dropout that returned its input.

    const Damage after = damage_of(result);
    const bool made = after > before || (operator_->role == Role::loss && before != Damage::nan);
    // Bad values that never meet a weight may be on purpose, as for missing data.
    const bool inherited =
        trains && (before == Damage::nan || (before == Damage::inf && operator_->role == Role::layer));
    if (!made && !inherited) return false;

    NanFault fault;
    fault.output = value_range(result);
    if (is_mask(fault.output, result) || (!made && after == Damage::inf && fault.output.high_infs == 0))
      return false;
    fault.inherited = inherited;
    describe(call, result, fault);
    ledger_.add(std::move(fault), result);
    return true;
  }

  /// As from `log(tril(ones))`, or from -1e9 in float16.
  static bool is_mask(const ValueRange& range, const at::Tensor& result) {
    return !result.requires_grad() && result.dim() >= 2 && range.zeros != 0 &&
           range.zeros + range.low_infs == range.count;
  }

  void describe(const Call& call, const at::Tensor& result, NanFault& fault) const {
    fault.name = operator_name(call.name);
    fault.node = call.node;
    fault.in_backward = call.in_backward;
    fault.role = operator_->role;
    fault.layer = call.layer;
    fault.previous_layer = call.previous_layer;
    fault.is_half = result.scalar_type() == at::kHalf;
    for (const Operand& operand : operands_) {
      const bool is_tensor = operand.tensor.defined();
      ValueRange range = !is_tensor            ? value_range(operand.number)
                         : operand.range       ? *operand.range
                         : operand.overwritten ? unread_range(operand.tensor)
                                               : value_range(operand.tensor);
      if (fault.inputs.size() >= 8 && range.finite()) continue;
      if (fault.inputs.size() == 12) break;
      const Parameter* parameter = is_tensor ? find_parameter(operand.tensor) : nullptr;
      fault.inputs.push_back(std::move(range));
      fault.input_names.push_back(parameter != nullptr
                                      ? parameter->path()
                                      : "input " + std::to_string(&operand - operands_.data() + 1));
    }
    fault.stack = capture_stack();
    if (!call.node.empty()) fault.forward_stack = ledger_.origin_of(call);
  }

  NanLedger& ledger_;
  const std::vector<std::string>& ignored_;
  Operator operators_[256];
  const Operator* operator_ = nullptr;
  bool checking_ = false;
  std::vector<Operand> operands_;
  std::array<std::optional<WeakTensor>, 8> unwritten_;  ///< The latest results of `empty`.
  std::size_t next_unwritten_ = 0;
};

}  // namespace torchdx::detail
