#pragma once

// Stand-ins for the standard algorithms that are slowest to compile. Every file that includes a tool
// instantiates what its functions call, whether or not they are used.

#include <algorithm>
#include <cstddef>
#include <vector>

namespace torchdx::detail {

/// A comparison of positions, with its type erased.
struct PositionOrder {
  const void* context;
  bool (*before)(const void* context, std::size_t a, std::size_t b);

  bool operator()(std::size_t a, std::size_t b) const { return before(context, a, b); }
};

inline std::vector<std::size_t> sorted_positions(std::size_t count, PositionOrder order) {
  std::vector<std::size_t> positions(count);
  for (std::size_t i = 0; i < count; ++i) positions[i] = i;
  std::stable_sort(positions.data(), positions.data() + count, order);
  return positions;
}

/// `std::stable_sort`, compiled once for all types.
template <class T, class Before>
void sort_stably(std::vector<T>& items, const Before& before) {
  const auto compare = [&](std::size_t a, std::size_t b) { return before(items[a], items[b]); };
  const auto erased = [](const void* context, std::size_t a, std::size_t b) -> bool {
    return (*static_cast<decltype(&compare)>(context))(a, b);
  };
  std::vector<T> sorted;
  sorted.reserve(items.size());
  for (const std::size_t position : sorted_positions(items.size(), {&compare, erased}))
    sorted.push_back(std::move(items[position]));
  items.swap(sorted);
}

/// `items.insert(items.end(), more.begin(), more.end())`.
template <class T, class Range>
void append(std::vector<T>& items, const Range& more) {
  for (const auto& item : more) items.push_back(item);
}

}  // namespace torchdx::detail
