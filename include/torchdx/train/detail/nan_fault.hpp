#pragma once

#include <torchdx/detail/os/stack.hpp>
#include <torchdx/kb/make_finding.hpp>
#include <torchdx/train/detail/operator_roles.hpp>
#include <torchdx/train/detail/value_range.hpp>

namespace torchdx::detail {

/// An operator call whose result was not finite. It holds no tensor.
struct NanFault {
  std::string name;  ///< `log`
  std::string node;  ///< `SqrtBackward0`, in backward.
  bool in_backward = false;
  OperatorRole role = OperatorRole::arithmetic;
  const Layer* layer = nullptr;
  const Layer* previous_layer = nullptr;
  std::vector<ValueRange> inputs;
  std::vector<std::string> input_names;
  ValueRange output;
  bool is_half = false;
  bool inherited = false;  ///< An input was bad already, and no operator that we saw made it so.
  Stack stack;
  Stack forward_stack;  ///< Of the operator that made `node`, if it was kept.

  bool inputs_finite() const {
    return std::all_of(inputs.begin(), inputs.end(), [](const ValueRange& input) { return input.finite(); });
  }

  /// The word that selects the cause in the knowledge-base entry.
  std::string_view cause() const {
    using Role = OperatorRole;
    const auto input = [&](std::size_t i) { return i < inputs.size() ? inputs[i] : ValueRange{}; };
    const auto any = [&](auto test) { return std::any_of(inputs.begin(), inputs.end(), test); };
    if (!inputs_finite()) {
      const bool masked = role == Role::softmax && !any([](const ValueRange& r) { return r.high_infs != 0; });
      return masked ? "masked-row" : "infinite-input";
    }
    const bool nan = output.nans != 0;
    if (role == Role::logarithm) return nan ? "log-of-negative" : "log-of-zero";
    if (role == Role::root) return nan ? "root-of-negative" : "division-by-zero";
    if (role == Role::bounded) return "domain";
    if (role == Role::power && nan) return "root-of-negative";
    if (role == Role::power && input(0).zeros != 0 && (inputs.size() == 1 || input(1).low < 0))
      return "division-by-zero";
    if (role == Role::division && input(starts_with(name, "addcdiv") ? 2 : 1).zeros != 0) {
      return nan ? "zero-by-zero" : "division-by-zero";
    }
    if (nan && (role == Role::mean || role == Role::spread || role == Role::loss) && !huge_input())
      return "nothing-to-average";
    const bool overflowed = role != Role::loss && (!nan || is_half || huge_input());
    if (!overflowed) return "unknown";
    return is_half ? "half-overflow" : "overflow";
  }

  /// Whether a smaller loss scale could have prevented it.
  bool is_overflow() const { return inherited || !inputs_finite() || ends_with(cause(), "overflow"); }

  /// Looks up source lines, which is slow.
  Finding finding() const {
    const ValueRange& shown = inherited ? first_bad_input() : output;
    Values values{{"operator", name}, {"value", shown.nans != 0 ? "NaN" : "Inf"}};
    if (!inherited) values["cause"] = cause();
    if (!node.empty()) values["node"] = node;
    if (layer != nullptr) values["layer"] = layer->name;
    if (layer == nullptr && previous_layer != nullptr) values["after"] = previous_layer->name;

    Evidence evidence{user_location(stack), {}, {}};
    if (Location origin = user_location(forward_stack); !origin.empty()) {
      if (!evidence.location.empty())
        evidence.notes.push_back("backward was called at " + evidence.location.str());
      evidence.location = std::move(origin);
    }
    if (in_backward && node.empty())
      evidence.notes.emplace_back("in backward, in a sum of gradients or in a hook");
    for (std::size_t i = 0; i < inputs.size(); ++i)
      evidence.table.push_back({input_names[i], inputs[i].kind, inputs[i].str()});
    evidence.table.push_back({"result", output.kind, output.str()});
    return make_finding(inherited ? "nan-in-input" : "nan-from-operator", std::move(values),
                        std::move(evidence));
  }

 private:
  bool huge_input() const {
    return std::any_of(inputs.begin(), inputs.end(),
                       [](const ValueRange& r) { return r.high > 1e18 || r.low < -1e18; });
  }

  const ValueRange& first_bad_input() const {
    const auto bad =
        std::find_if(inputs.begin(), inputs.end(), [](const ValueRange& r) { return !r.finite(); });
    return bad == inputs.end() ? output : *bad;
  }
};

}  // namespace torchdx::detail
