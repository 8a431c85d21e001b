#pragma once

#include <algorithm>
#include <cstdlib>
#include <map>
#include <tuple>

#include <torchdx/detail/sequences.hpp>
#include <torchdx/detail/table.hpp>
#include <torchdx/memory/status.hpp>

namespace torchdx {

/// What a piece of memory is for, judged by when it was allocated.
enum class MemoryRole : std::uint8_t {
  parameters,
  gradients,        ///< Made during backward.
  optimizer_state,  ///< Of a parameter's size, and made with gradients off after backward.
  activations,      ///< Computed from other tensors.
  expected,         ///< Marked as expected growth.
  other,
  untracked,  ///< What a GPU's allocator counts beyond the tracker: older tensors, and rounding.
};

inline const char* to_string(MemoryRole role) {
  constexpr const char* names[] = {"parameters",      "gradients", "optimizer state", "activations",
                                   "expected growth", "other",     "untracked"};
  return names[static_cast<int>(role)];
}

/// The live memory of one origin. In a difference the figures can be negative.
struct MemoryHolding {
  c10::Device device{c10::kCPU};
  MemoryRole role = MemoryRole::other;
  std::string origin;  ///< `fc1 (linear)`, `relu after fc1`, or the operator alone.
  std::int64_t bytes = 0;
  std::int64_t blocks = 0;
};

namespace detail {

/// Sums the holdings of each origin and drops the empty ones. The largest come first.
inline std::vector<MemoryHolding> merged(const std::vector<MemoryHolding>& holdings) {
  std::map<std::tuple<std::string, MemoryRole, std::string>, MemoryHolding> sums;
  for (const MemoryHolding& holding : holdings) {
    const auto [sum, is_new] =
        sums.try_emplace({holding.device.str(), holding.role, holding.origin}, holding);
    if (is_new) continue;
    sum->second.bytes += holding.bytes;
    sum->second.blocks += holding.blocks;
  }
  std::vector<MemoryHolding> result;
  for (const auto& sum : sums) {
    if (sum.second.bytes != 0 || sum.second.blocks != 0) result.push_back(sum.second);
  }
  detail::sort_stably(result, [](const MemoryHolding& a, const MemoryHolding& b) {
    return std::abs(a.bytes) > std::abs(b.bytes);
  });
  return result;
}

/// What a snapshot and a difference share.
struct Holdings {
  std::vector<MemoryHolding> holdings;  ///< Largest first.

  std::int64_t bytes() const {
    return sum([](const MemoryHolding&) { return true; });
  }
  std::int64_t bytes(MemoryRole role) const {
    return sum([role](const MemoryHolding& holding) { return holding.role == role; });
  }
  std::int64_t bytes(c10::Device device) const {
    return sum([device](const MemoryHolding& holding) { return holding.device == device; });
  }

 protected:
  /// The 20 largest and the total. `plus` goes before positive figures.
  std::string table(const std::string& plus) const {
    Table rows{{"origin", "role", "device", "blocks", "bytes"}};
    const auto size = [&plus](std::int64_t bytes) { return (bytes > 0 ? plus : "") + format_size(bytes); };
    std::int64_t rest = bytes();
    const std::size_t shown = (std::min)(holdings.size(), std::size_t{20});
    for (std::size_t i = 0; i < shown; ++i) {
      const MemoryHolding& holding = holdings[i];
      const std::string blocks = (holding.blocks > 0 ? plus : "") + std::to_string(holding.blocks);
      rows.push_back(
          {holding.origin, to_string(holding.role), holding.device.str(), blocks, size(holding.bytes)});
      rest -= holding.bytes;
    }
    if (shown < holdings.size())
      rows.push_back({std::to_string(holdings.size() - shown) + " more", "", "", "", size(rest)});
    rows.push_back({"total", "", "", "", size(bytes())});
    return format_table(rows, "", "lllrr");
  }

 private:
  template <class Filter>
  std::int64_t sum(Filter filter) const {
    std::int64_t total = 0;
    for (const MemoryHolding& holding : holdings) total += filter(holding) ? holding.bytes : 0;
    return total;
  }
};

}  // namespace detail

/// What held memory at one moment. It owns its data, and prints as a table.
struct MemorySnapshot : detail::Holdings {
  std::int64_t step = 0;  ///< How many steps had ended.

  std::string str() const { return table(""); }
};

/// The origins that changed between two snapshots.
struct MemoryDifference : detail::Holdings {
  std::int64_t steps = 0;

  std::string str() const { return table("+"); }
};

inline MemoryDifference operator-(const MemorySnapshot& after, const MemorySnapshot& before) {
  std::vector<MemoryHolding> changes = after.holdings;
  for (const MemoryHolding& old : before.holdings) {
    changes.push_back({old.device, old.role, old.origin, -old.bytes, -old.blocks});
  }
  MemoryDifference difference;
  difference.holdings = detail::merged(changes);
  difference.steps = after.step - before.step;
  return difference;
}

inline std::ostream& operator<<(std::ostream& out, const MemorySnapshot& snapshot) {
  return out << snapshot.str();
}
inline std::ostream& operator<<(std::ostream& out, const MemoryDifference& change) {
  return out << change.str();
}

}  // namespace torchdx
