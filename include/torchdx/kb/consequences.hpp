#pragma once

#include <algorithm>

#include <torchdx/kb/entry.hpp>
#include <torchdx/report/finding.hpp>

TORCHDX_BEGIN_NAMESPACE
namespace kb {

/// Whether the entry `effect` says that it can follow from the entry `cause`.
inline bool can_follow(const KnowledgeBase& base, std::string_view effect, std::string_view cause) {
  const Entry* entry = find_entry(base, effect);
  return entry != nullptr && lists(*entry, Part::follows, cause);
}

/// The place of the first finding that a message can follow from, or else its own.
inline std::size_t cause_of(std::size_t effect, const std::vector<Finding>& findings,
                            const KnowledgeBase& base) {
  const Entry* entry = findings[effect].message.empty() ? nullptr : find_entry(base, findings[effect].id);
  for (std::size_t i = 0; entry != nullptr && i < findings.size(); ++i) {
    if (findings[i].match == Match::known && lists(*entry, Part::follows, findings[i].id)) return i;
  }
  return effect;
}

/// Puts each message that can follow from others right after the first of the chain, as its consequence.
TORCHDX_COLD inline void link_consequences(std::vector<Finding>& findings, const KnowledgeBase& base) {
  const std::size_t count = findings.size();
  if (count < 2) return;
  std::vector<std::size_t> roots(count);
  for (std::size_t i = 0; i < count; ++i) roots[i] = i;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t root = roots[cause_of(i, findings, base)];
    std::replace(roots.begin(), roots.end(), i, root);
  }
  std::vector<Finding> linked;
  for (auto root = roots.begin(); root != roots.end(); ++root) {
    if (std::find(roots.begin(), root, *root) != root) continue;
    linked.push_back(findings[*root]);
    for (std::size_t i = 0; i < count; ++i) {
      if (roots[i] == *root && i != *root) linked.emplace_back(findings[i]).caused_by = findings[*root].id;
    }
  }
  findings = std::move(linked);
}

}  // namespace kb
TORCHDX_END_NAMESPACE
