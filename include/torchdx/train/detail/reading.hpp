#pragma once

// What GradMonitor's collecting half gives to its judges, which need no LibTorch.

#include <algorithm>
#include <limits>

#include <torchdx/detail/finding_log.hpp>
#include <torchdx/detail/sequences.hpp>
#include <torchdx/kb/make_finding.hpp>

namespace torchdx::detail {

/// One parameter in one measured step.
struct Reading {
  std::string name;   ///< `encoder.fc.weight`
  std::string layer;  ///< `encoder.fc`
  std::vector<std::int64_t> sizes;
  bool is_embedding = false;
  bool is_bias = false;
  bool has_units = false;   ///< A linear or convolution weight: each index of dimension 0 is a unit.
  bool is_reduced = false;  ///< Kept in 16 bits.
  int bias = -1;            ///< For a weight, the position of its layer's bias.

  bool trainable = false;
  int optimizer = -1;  ///< The first that holds it.
  double rate = std::numeric_limits<double>::quiet_NaN();

  // Since the last measured step:
  bool reached = false;  ///< Backward has reached it.
  bool cleared = false;  ///< ...and once found no old gradient.
  bool moved = false;    ///< Its values have changed.
  bool mixed =
      false;  ///< Its gradient may be part scaled, as a GAN's critic's is after the generator's turn.
  std::uint64_t arrival = 0;  ///< Rises in the order of backward.

  // In this step:
  bool updated = false;
  bool weights_finite = true;
  bool raw = false;  ///< The gradient was gone at the step, so `norm` is from backward: before unscaling and
                     ///< clipping.
  double norm = std::numeric_limits<double>::quiet_NaN();
  std::int64_t non_finite = 0;
  double weight_norm = 0;
  double update_ratio = std::numeric_limits<double>::quiet_NaN();
  std::int64_t silent_units = -1;  ///< With no gradient since the window began; -1 if not counted.

  bool is_matrix() const { return sizes.size() >= 2 && !is_embedding; }
  bool has_norm() const { return reached && std::isfinite(norm); }
};

using Readings = std::vector<Reading>;
using Culprits = std::vector<const Reading*>;

/// `3.1e+07`
inline std::string scientific(double number) {
  char buffer[32];
  std::snprintf(buffer, sizeof buffer, "%.3g", number);
  return buffer;
}

inline void sort_as_backward(Culprits& culprits) {
  sort_stably(culprits, [](const Reading* a, const Reading* b) { return a->arrival < b->arrival; });
}

/// `fc1, fc2, fc3 and 4 more`
inline std::string layer_list(const Culprits& culprits) {
  std::vector<std::string> layers;
  for (const Reading* culprit : culprits) {
    if (std::find(layers.begin(), layers.end(), culprit->layer) == layers.end())
      layers.push_back(culprit->layer);
  }
  const std::size_t count = layers.size();
  if (count <= 4) return join(layers, ", ");
  layers.resize(3);
  return join(layers, ", ") + " and " + std::to_string(count - 3) + " more";
}

/// A table of the culprits' names, shapes and what `cell` says of each, with the middle of a long one left
/// out.
template <class Cell>
Evidence culprit_table(const Culprits& culprits, const Cell& cell) {
  constexpr std::size_t half = 8;
  Evidence evidence;
  for (std::size_t i = 0; i < culprits.size(); ++i) {
    if (i < half || i + half >= culprits.size()) {
      evidence.table.push_back({culprits[i]->name, format_shape(culprits[i]->sizes), cell(*culprits[i])});
    } else if (i == half) {
      evidence.table.push_back({"... " + std::to_string(culprits.size() - 2 * half) + " more"});
    }
  }
  return evidence;
}

/// `culprits` is not empty, and its first is the one to blame.
inline Finding culprit_finding(std::string_view id, const Culprits& culprits, Values values,
                               Evidence evidence) {
  values.insert({{"layer", culprits[0]->layer}, {"layers", layer_list(culprits)}});
  return make_finding(id, std::move(values), std::move(evidence));
}

}  // namespace torchdx::detail
