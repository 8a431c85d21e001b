#pragma once

#include <torchdx/detail/duration.hpp>
#include <torchdx/detail/os/process_memory.hpp>
#include <torchdx/detail/sequences.hpp>
#include <torchdx/kb/make_finding.hpp>
#include <torchdx/memory/detail/leaks.hpp>
#include <torchdx/memory/detail/process_growth.hpp>

namespace torchdx::detail::memory {

/// What it takes to say when memory runs out.
struct Outlook {
  std::map<std::string, std::int64_t> room;  ///< By device: how much more fits beside a step's own needs.
  double seconds_per_step = 0;

  /// With no forecast where the room is not known.
  Values values(c10::Device device, double bytes_per_step) const {
    Values values{{"device", device.str()}, {"bytes_per_step", std::to_string(std::llround(bytes_per_step))}};
    const auto found = room.find(device.str());
    if (found == room.end() || bytes_per_step <= 0) return values;
    const double steps = static_cast<double>(found->second) / bytes_per_step;
    values["steps_left"] = std::to_string(std::llround(steps));
    values["time_left"] = format_duration(steps * seconds_per_step);
    return values;
  }
};

inline Table parts_table(const std::map<std::string, double>& by_origin) {
  constexpr std::size_t shown = 6;
  std::vector<std::pair<std::string, double>> parts(by_origin.begin(), by_origin.end());
  if (parts.size() < 2) return {};
  sort_stably(parts, [](const auto& a, const auto& b) { return a.second > b.second; });
  Table table;
  double rest = 0;
  for (const auto& [origin, bytes_per_step] : parts) {
    if (table.size() < shown) {
      table.push_back({origin, format_bytes(bytes_per_step) + " a step"});
    } else {
      rest += bytes_per_step;
    }
  }
  if (parts.size() > shown)
    table.push_back({std::to_string(parts.size() - shown) + " more", format_bytes(rest) + " a step"});
  return table;
}

inline Finding leak_finding(const Leak& leak, Location location, const Outlook& outlook) {
  struct Wording {
    const char* id;
    const char* cause;
  };
  constexpr Wording wordings[] = {
      {"memory-keeps-growing", nullptr},         {"memory-keeps-growing", "container"},
      {"memory-keeps-growing", "concatenation"}, {"view-pins-storage", nullptr},
      {"graph-kept-across-steps", "summed"},     {"graph-kept-across-steps", "carried"},
      {"graph-kept-across-steps", "stored"},     {"inference-keeps-graph", nullptr}};
  const Wording& wording = wordings[static_cast<int>(leak.cause)];
  const Verdict& verdict = leak.verdict;
  const bool goes_on = verdict.until == 0;
  Values values = (goes_on ? outlook : Outlook()).values(leak.key.device, verdict.bytes_per_step);
  values["origin"] = leak.origin;
  values["operator"] = leak.op;
  values["since"] = std::to_string(verdict.since);
  if (leak.key.layer != nullptr) values["layer"] = leak.key.layer->name;
  if (wording.cause != nullptr) values["cause"] = wording.cause;
  if (leak.keeps_graph()) values["backward"] = leak.site.backward_in_step ? "yes" : "no";

  Evidence evidence{std::move(location), parts_table(leak.parts), {}};
  const std::string end = goes_on ? "" : ", and had stopped by step " + std::to_string(verdict.until);
  evidence.notes.push_back("It began to grow in step " + values["since"] + end + ".");
  if (leak.cause == LeakCause::view) {
    values["view"] = format_size(leak.site.view_bytes);
    values["storage"] = format_size(leak.site.storage_bytes);
    const Location taken = user_location(leak.site.view_stack);
    if (!taken.empty()) evidence.notes.push_back("The view is taken at " + taken.str() + ".");
  }
  return make_finding(wording.id, std::move(values), std::move(evidence));
}

/// One finding for each line that leaks, eight at most. Slow: it looks the lines up.
inline std::vector<Finding> leak_findings(const std::vector<Leak>& leaks, const Outlook& outlook,
                                          double least_rate) {
  std::vector<std::pair<Leak, Location>> lines;
  for (const Leak& leak : leaks) {
    Location location = user_location(leak.site.stack);
    const auto same = std::find_if(lines.begin(), lines.end(), [&](const std::pair<Leak, Location>& line) {
      return line.first.cause == leak.cause && line.first.op == leak.op &&
             line.first.key.device == leak.key.device && line.second.str() == location.str();
    });
    if (same != lines.end()) {
      Leak& whole = same->first;
      whole.absorb(leak);
      if (whole.parts.size() == 1) continue;
      whole.origin = whole.op + " in " + std::to_string(whole.parts.size()) + " layers";
      whole.key.layer = nullptr;
    } else if (lines.size() < 8) {
      lines.emplace_back(leak, std::move(location));
    } else {
      break;
    }
  }
  std::vector<Finding> findings;
  for (const auto& [leak, location] : lines) {
    if (leak.verdict.bytes_per_step >= least_rate) findings.push_back(leak_finding(leak, location, outlook));
  }
  return findings;
}

inline Finding process_finding(const ProcessGrowth& growth, const Outlook& outlook) {
  Values values = (growth.growing() ? outlook : Outlook()).values(c10::kCPU, growth.bytes_per_step());
  values["steps"] = std::to_string(growth.steps());
  if (const std::int64_t idle = idle_heap_bytes(); idle >= 0) values["idle_heap"] = std::to_string(idle);
  const std::string grown = format_bytes(growth.bytes_per_step() * static_cast<double>(growth.steps()));
  Evidence evidence;
  evidence.notes.push_back("Resident memory rose steadily, by " + grown + " in the " + values["steps"] +
                           " steps up to step " + std::to_string(growth.last_step()) +
                           (growth.growing() ? "." : ". It has slowed since."));
  return make_finding("process-memory-grows", std::move(values), std::move(evidence));
}

}  // namespace torchdx::detail::memory
