#include <algorithm>
#include <limits>
#include <tuple>

#include <torchdx/explain/merged_report.hpp>
#include <torchdx/kb/consequences.hpp>

namespace torchdx::cli {
namespace {

struct Shared {
  Finding finding;
  std::vector<std::string> other_names;
};

std::string also_in(std::vector<std::string> names) {
  constexpr std::size_t shown = 5;
  const std::size_t count = names.size();
  names.resize(std::min(count, shown));
  std::string note = "also in ";
  for (const std::string& name : names) note.append(&name == &names.front() ? "" : ", ").append(name);
  return count > shown ? note + " and " + std::to_string(count - shown) + " more" : note;
}

}  // namespace

Report merged_report(std::vector<NamedReport> parts, const kb::KnowledgeBase& base) {
  Report merged;
  std::vector<Shared> shared;
  std::map<std::tuple<std::string, Match, Values>, std::size_t> positions;
  const bool error_is_certain = std::any_of(parts.begin(), parts.end(), [](const NamedReport& part) {
    return part.report.has_error() || (!part.report.text.empty() && !part.report.text_is_presumed);
  });
  for (auto& [name, report] : parts) {
    if (report.text_is_presumed && error_is_certain) continue;
    if (merged.text.empty() && !report.text.empty()) {
      merged.text = report.text;
      merged.evidence = report.evidence;
      merged.evidence.location.file = name;
    } else if (!report.text.empty() && report.text != merged.text) {
      merged.evidence.notes.push_back("unexplained in " + name + ": " + report.text);
    }
    for (Finding& finding : report.findings) {
      const auto [position, is_new] =
          positions.try_emplace({finding.id, finding.match, finding.values}, shared.size());
      if (is_new) {
        const bool line_fits = finding.line <= std::size_t{std::numeric_limits<int>::max()};
        if (!name.empty())
          finding.evidence.location = {name, line_fits ? static_cast<int>(finding.line) : 0, ""};
        shared.push_back({std::move(finding), {}});
      } else {
        shared[position->second].finding.count += finding.count;
        if (!name.empty()) shared[position->second].other_names.push_back(name);
      }
    }
  }

  std::multimap<std::tuple<Match, Severity, bool, bool>, Finding> ranked;
  for (auto& [finding, other_names] : shared) {
    if (!other_names.empty()) finding.evidence.notes.push_back(also_in(other_names));
    const kb::Role role = kb::find_entry(base, finding.id)->role;
    const std::tuple rank(finding.match, finding.severity, role == kb::Role::wrapper,
                          role == kb::Role::consequence);
    ranked.emplace(rank, std::move(finding));
  }
  for (auto& item : ranked) merged.findings.push_back(std::move(item.second));
  kb::link_consequences(merged.findings, base);
  return merged;
}

}  // namespace torchdx::cli
