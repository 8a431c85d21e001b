#pragma once

#include <torchdx/detail/libtorch/gpu/suspects.hpp>
#include <torchdx/detail/os/user_location.hpp>
#include <torchdx/kb/finding_of.hpp>

TORCHDX_BEGIN_NAMESPACE
namespace detail {

/// Whether CUDA runs each kernel before its launch returns.
inline bool launches_block() {
  const char* value = std::getenv("CUDA_LAUNCH_BLOCKING");
  return value != nullptr && std::strtol(value, nullptr, 10) != 0;
}

/// Its layer, or else its operator.
inline std::string name_of(const Suspect& suspect) {
  const Layer* layer = suspect.layer.get();
  return layer != nullptr && !(layer->root && layer->has_children) ? layer->name : suspect.op->name;
}

/// The entry that matches the line which the suspect's kernel prints when it fails.
inline bool would_print(const Suspect& suspect, std::string_view id) {
  switch (suspect.limit.kind) {
    case Limit::Kind::unit:
      return id == kb::entry_bce_input_range.id;
    case Limit::Kind::weights:
      return id == kb::entry_multinomial_bad_probabilities.id;
    default:
      if (suspect.op->bound == Bound::labels) return id == kb::entry_loss_target_out_of_bounds.id;
      // Embeddings, gather and indexing choose among each other's kernels, by size and alignment.
      return id == kb::entry_embedding_index_out_of_range.id || id == kb::entry_index_out_of_bounds.id;
  }
}

/// Which kernel asserted: the values and the evidence for the entry `device-side-assert`.
struct AssertVerdict {
  Values values;
  Evidence evidence;
  std::string culprit;  ///< Empty unless there is one suspect.

  /// `report` may have a finding on the kernel's own line.
  AssertVerdict(std::vector<Suspect> suspects, const Report& report) {
    narrow(suspects, [](const Suspect& one) { return one.bad_value.has_value(); });
    if (!suspects.empty() && suspects[0].bad_value) {
      suspects.erase(suspects.begin() + 1, suspects.end());
    } else if (launches_block()) {
      suspects.erase(
          std::remove_if(suspects.begin(), suspects.end(), [](const Suspect& one) { return !one.threw; }),
          suspects.end());
    } else {
      narrow(suspects, [](const Suspect& one) { return !one.threw; });
    }
    for (const Finding& finding : report.findings)
      narrow(suspects, [&](const Suspect& one) { return would_print(one, finding.id); });
    if (!suspects.empty()) describe(suspects);
  }

 private:
  /// Keeps those that pass, unless none does.
  template <class Test>
  static void narrow(std::vector<Suspect>& suspects, const Test& test) {
    if (std::any_of(suspects.begin(), suspects.end(), test))
      suspects.erase(std::stable_partition(suspects.begin(), suspects.end(), test), suspects.end());
  }

  void describe(const std::vector<Suspect>& suspects) {
    std::vector<std::string> names;
    std::vector<Location> places;
    for (const Suspect& suspect : suspects) {
      const std::string name = name_of(suspect);
      if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
      if (evidence.table.size() == 8) continue;
      const Location place = suspect.line != nullptr ? user_location(*suspect.line) : Location();
      const bool has_layer = name != suspect.op->name;
      std::vector<std::string> row{has_layer ? name + " (" + suspect.op->name + ")" : name,
                                   "takes " + suspect.limit.str(), place.str()};
      if (!has_layer && suspect.previous_layer) row[0] += " after " + suspect.previous_layer->name;
      if (std::find(evidence.table.begin(), evidence.table.end(), row) != evidence.table.end()) continue;
      evidence.table.push_back(std::move(row));
      places.push_back(place);
    }
    values["suspects"] = either(names);
    const auto any = [&](auto test) {
      return std::any_of(suspects.begin(), suspects.end(), test) ? "1" : "0";
    };
    values["may_be_label"] = any([](const Suspect& one) { return one.limit.kind == Limit::Kind::classes; });
    values["may_be_index"] = any([](const Suspect& one) { return one.limit.kind < Limit::Kind::classes; });
    values["may_be_value"] = any([](const Suspect& one) { return !one.limit.is_of_indices(); });
    if (evidence.table.size() == 1) blame(suspects[0], places[0]);
  }

  void blame(const Suspect& suspect, const Location& place) {
    culprit = values["culprit"] = name_of(suspect);
    values["operator"] = suspect.op->name;
    if (culprit != suspect.op->name) values["layer"] = culprit;
    evidence.location = place;
    evidence.table[0].pop_back();
    values["takes"] = suspect.limit.str();
    if (!suspect.bad_value) return;
    constexpr const char* size_names[] = {"table_rows", "size", "classes"};
    if (suspect.limit.is_of_indices()) {
      values[size_names[static_cast<int>(suspect.limit.kind)]] = std::to_string(suspect.limit.size);
      values["bad_index"] =
          std::to_string(std::llround(std::clamp(*suspect.bad_value, -0x1p63, 0x1p63 - 1024)));
    } else {
      values["bad_value"] = std::isnan(*suspect.bad_value) ? "NaN" : format_number(*suspect.bad_value);
    }
    evidence.notes.emplace_back("The value was copied from the GPU ahead of the kernel.");
  }

  /// `a, b or c`
  static std::string either(std::vector<std::string> names) {
    const std::size_t count = names.size();
    names.resize(std::min<std::size_t>(count, 3));
    if (count > 3) return join(names, ", ") + " or " + std::to_string(count - 3) + " more";
    const std::string last = names.back();
    names.pop_back();
    return names.empty() ? last : join(names, ", ") + " or " + last;
  }
};

}  // namespace detail
TORCHDX_END_NAMESPACE
