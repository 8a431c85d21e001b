#pragma once

#include <torch/arg.h>
#include <torch/optim/optimizer.h>
#include <torch/serialize/archive.h>

#include <torchdx/detail/libtorch/error.hpp>
#include <torchdx/detail/libtorch/layer_names.hpp>
#include <torchdx/train/detail/scaler_activity.hpp>
#include <torchdx/train/detail/scaler_checks.hpp>
#include <torchdx/train/detail/unscale.hpp>
#include <torchdx/train/scaler_state.hpp>

namespace torchdx {

class GradScalerOptions {
  TORCH_ARG(double, init_scale) = 65536;
  TORCH_ARG(double, growth_factor) = 2;
  TORCH_ARG(double, backoff_factor) = 0.5;
  TORCH_ARG(std::int64_t, growth_interval) = 2000;
  /// False makes `step` call the optimizer, and the rest do nothing.
  TORCH_ARG(bool, enabled) = true;
  TORCH_ARG(FindingHandler, on_finding);
};

/// `torch.amp.GradScaler`, step for step. Calls that Python refuses throw `torchdx::Error`. For one thread at
/// a time.
///
///     scaler.scale(loss).backward();
///     scaler.step(optimizer);
///     scaler.update();
class GradScaler {
 public:
  GradScaler() : GradScaler(GradScalerOptions()) {}

  explicit GradScaler(const GradScalerOptions& options) : checks_(options.on_finding()) {
    state_.enabled = options.enabled();
    if (!state_.enabled) return;
    TORCH_CHECK(options.init_scale() > 0, "torchdx: GradScaler's init_scale must be above 0, and is ",
                options.init_scale());
    assign(
        {options.init_scale(), options.growth_factor(), options.backoff_factor(), options.growth_interval()});
  }

  /// Lets findings name this model's layers, as a `Recorder` does.
  template <class Model>
  void watch(const Model& model, const std::string& name = "") {
    names_->watch(model, name);
  }

  /// `output` times the scale, on `output`'s device.
  [[nodiscard]] at::Tensor scale(const at::Tensor& output) {
    if (!state_.enabled) return output;
    TORCH_CHECK(output.defined(), "torchdx: GradScaler::scale was given an undefined tensor");
    started_ = true;
    if (!iteration_) iteration_ = std::make_unique<detail::ScaledIteration>();
    const detail::OwnOperatorsGuard own;  // An overflow here is ours, and no fault for a NanTrap.
    at::Tensor scaled =
        output * at::full({}, state_.scale, at::TensorOptions(at::kFloat).device(output.device()));
    if (!detail::disabled()) checks_.on_scale(scaled);
    return scaled;
  }

  [[nodiscard]] std::vector<at::Tensor> scale(std::vector<at::Tensor> outputs) {
    for (at::Tensor& output : outputs) output = scale(output);
    return outputs;
  }

  /// Divides the optimizer's gradients by the scale, so that they can be clipped or read before `step`.
  void unscale_(torch::optim::Optimizer& optimizer) {
    if (!state_.enabled) return;
    if (!started_) refuse("scaler-unscaled-loss", {{"call", "unscale_"}});
    if (const auto turn = turns_.find(&optimizer); turn != turns_.end()) {
      refuse(turn->second.stepped ? "scaler-missing-update" : "scaler-double-unscale",
             {{"call", "unscale_"}});
    }
    std::vector<at::Tensor> parameters;
    std::vector<at::Tensor> gradients;
    for (const auto& group : optimizer.param_groups()) {
      for (const at::Tensor& parameter : group.params()) {
        if (!parameter.grad().defined()) continue;
        if (parameter.grad().scalar_type() == at::kHalf) {
          refuse("scaler-half-gradients", {{"parameter", detail::ScalerChecks::name_of(parameter)}});
        }
        parameters.push_back(parameter);
        gradients.push_back(parameter.grad());
      }
    }
    std::vector<at::Tensor> flags = detail::unscale(gradients, static_cast<float>(state_.scale));
    if (!detail::disabled()) checks_.on_unscale(parameters, flags);
    turns_[&optimizer].flags = std::move(flags);
    ++detail::scaler_activity().unscales;
  }

  /// Unscales unless that was done, and steps unless a gradient is NaN or Inf. Returns whether it stepped.
  bool step(torch::optim::Optimizer& optimizer) {
    if (!state_.enabled) {
      optimizer.step();
      return true;
    }
    if (!started_) refuse("scaler-unscaled-loss", {{"call", "step"}});
    if (turns_.count(&optimizer) == 0) unscale_(optimizer);
    Turn& turn = turns_[&optimizer];
    if (turn.stepped) refuse("scaler-missing-update", {{"call", "step"}});
    if (turn.flags.empty()) {
      turns_.erase(&optimizer);
      refuse("scaler-no-gradients", {{"call", "step"}});
    }
    turn.overflowed = detail::ScalerChecks::any_set(turn.flags);
    if (!turn.overflowed) optimizer.step();
    turn.stepped = true;
    return !turn.overflowed;
  }

  /// Ends the iteration, after every optimizer's `step`: the scale falls after an overflow, and grows after
  /// `growth_interval` iterations without one.
  void update() {
    if (!state_.enabled) return;
    if (!started_) refuse("scaler-unscaled-loss", {{"call", "update"}});
    bool checked = false;
    bool overflowed = false;
    for (const auto& [optimizer, turn] : turns_) {
      checked = checked || !turn.flags.empty();
      overflowed = overflowed || (turn.stepped ? turn.overflowed : detail::ScalerChecks::any_set(turn.flags));
    }
    if (!checked) refuse("scaler-no-gradients", {{"call", "update"}});
    const double old_scale = state_.scale;
    if (overflowed) {
      state_.scale = detail::to_float32(old_scale * state_.backoff_factor);
      state_.growth_tracker = 0;
    } else if (++state_.growth_tracker == state_.growth_interval) {
      const double grown = detail::to_float32(old_scale * state_.growth_factor);
      if (std::isfinite(grown)) state_.scale = grown;
      state_.growth_tracker = 0;
    }
    end_iteration(overflowed, old_scale);
  }

  /// Ends the iteration with a scale of your choice.
  void update(double new_scale) {
    if (!state_.enabled) return;
    TORCH_CHECK(new_scale > 0, "torchdx: GradScaler's new scale must be above 0, and is ", new_scale);
    change(&GradScalerState::scale, new_scale);
    end_iteration(false, new_scale);
    checks_.on_new_scale();
  }

  bool is_enabled() const { return state_.enabled; }
  double get_scale() const { return state_.enabled ? state_.scale : 1; }
  double get_growth_factor() const { return state_.growth_factor; }
  double get_backoff_factor() const { return state_.backoff_factor; }
  std::int64_t get_growth_interval() const { return state_.growth_interval; }
  void set_growth_factor(double factor) { change(&GradScalerState::growth_factor, factor); }
  void set_backoff_factor(double factor) { change(&GradScalerState::backoff_factor, factor); }
  void set_growth_interval(std::int64_t interval) { change(&GradScalerState::growth_interval, interval); }

  /// The iterations in which an optimizer did not step.
  std::int64_t skipped_steps() const { return checks_.skipped_steps(); }

  /// A collapsing scale, a run of skipped steps, a loss that was not scaled.
  Report report() const { return checks_.report(); }

  GradScalerState state_dict() const { return state_; }

  /// A bad state throws and changes nothing, here and in `load`. A disabled scaler ignores a good one.
  void load_state_dict(const GradScalerState& state) {
    if (!state_.enabled) return;
    const std::string problem = state.enabled ? state.problem() : "it was saved by a disabled scaler";
    if (!problem.empty()) refuse("scaler-bad-state", {{"reason", problem}});
    assign(state);
    checks_.on_new_scale();
  }

  void save(std::ostream& stream) const {
    TORCH_CHECK(stream << state_.str() << std::flush,
                "torchdx: the GradScaler's state could not be written to the stream");
  }

  /// Reads to the end of the stream.
  void load(std::istream& stream) {
    if (!stream) refuse("scaler-bad-state", {{"reason", "the stream is not open for reading"}});
    std::string text(GradScalerState::max_text_size + 1, '\0');
    stream.read(text.data(), static_cast<std::streamsize>(text.size()));
    text.resize(static_cast<std::size_t>(stream.gcount()));
    load_text(text);
  }

  /// For `torch::save` and `torch::load`, or for an archive that is shared with a model.
  void save(torch::serialize::OutputArchive& archive) const {
    archive.write(archive_key, c10::IValue(state_.str()));
  }

  void load(torch::serialize::InputArchive& archive) {
    c10::IValue text;
    if (!archive.try_read(archive_key, text) || !text.isString()) {
      refuse("scaler-bad-state", {{"reason", "the archive holds no GradScaler"}});
    }
    load_text(text.toStringRef());
  }

 private:
  static constexpr const char* archive_key = "torchdx_grad_scaler";

  /// An optimizer that was unscaled in this iteration.
  struct Turn {
    std::vector<at::Tensor> flags;
    bool stepped = false;
    bool overflowed = false;
  };

  [[noreturn]] TORCHDX_COLD static void refuse(const char* id, Values values) {
    const Location location = detail::user_location(detail::capture_stack());
    detail::throw_report({{make_finding(id, std::move(values), {location, {}, {}})}, {}, {}});
  }

  void assign(const GradScalerState& state) {
    const std::string problem = state.problem();
    TORCH_CHECK(problem.empty(), "torchdx: GradScaler's ", problem);
    state_ = state;
    state_.scale = detail::to_float32(state.scale);
  }

  template <class Value>
  void change(Value GradScalerState::* field, Value value) {
    GradScalerState state = state_;
    state.*field = value;
    assign(state);
  }

  void end_iteration(bool overflowed, double old_scale) {
    turns_.clear();
    iteration_.reset();
    checks_.on_update(overflowed, old_scale, state_.scale);
  }

  void load_text(std::string_view text) {
    GradScalerState state;
    try {
      state = GradScalerState::parse(text);
    } catch (const std::invalid_argument& error) {
      refuse("scaler-bad-state", {{"reason", error.what()}});
    }
    load_state_dict(state);
  }

  GradScalerState state_;
  bool started_ = false;
  std::map<const torch::optim::Optimizer*, Turn> turns_;
  std::unique_ptr<detail::ScaledIteration> iteration_;
  std::unique_ptr<detail::LayerNames> names_ = std::make_unique<detail::LayerNames>();
  detail::ScalerChecks checks_;
};

inline torch::serialize::OutputArchive& operator<<(torch::serialize::OutputArchive& archive,
                                                   const GradScaler& scaler) {
  scaler.save(archive);
  return archive;
}

inline torch::serialize::InputArchive& operator>>(torch::serialize::InputArchive& archive,
                                                  GradScaler& scaler) {
  scaler.load(archive);
  return archive;
}

}  // namespace torchdx
