#include <algorithm>
#include <csignal>

#include <torchdx/kb/consequences.hpp>
#include <torchdx/kb/finding_of.hpp>
#include <torchdx/match/explain_error.hpp>
#include <torchdx/run/first_cause.hpp>
#include <torchdx/watch/observations.hpp>

namespace torchdx::cli {
namespace {

using Findings = std::vector<Finding>;

constexpr std::size_t kept_exceptions = 64;
constexpr std::size_t shown_exceptions = 5;
constexpr std::size_t kept_crashes = 8;
constexpr std::size_t kept_processes = 256;
constexpr std::size_t kept_findings = 100;  // Of one process.
constexpr std::size_t kept_blind_spots = 8;

/// Adds it unless the same is there, as from another rank.
void add_once(Findings& findings, Finding finding) {
  const auto same = [&](const Finding& known) {
    return known.id == finding.id && known.headline == finding.headline &&
           known.evidence.location.str() == finding.evidence.location.str();
  };
  if (std::none_of(findings.begin(), findings.end(), same)) findings.push_back(std::move(finding));
}

/// Removes the findings of the same entry whose values do not differ from its own, and returns the first.
std::optional<Finding> take(Findings& findings, const Finding& seen) {
  const auto differs = [&](const auto& value) {
    const auto own = seen.values.find(value.first);
    return own != seen.values.end() && own->second != value.second;
  };
  const auto others_end = std::stable_partition(findings.begin(), findings.end(), [&](const Finding& one) {
    return one.id != seen.id || std::any_of(one.values.begin(), one.values.end(), differs);
  });
  std::optional<Finding> first = others_end == findings.end() ? std::nullopt : std::optional(*others_end);
  findings.erase(others_end, findings.end());
  return first;
}

/// A culprit that the agent saw says more than the message that came before, such as a kernel's line.
void drop_causes_in_output(const Finding& seen, Findings& printed, const Job& job) {
  const auto is_cause = [&](const Finding& one) { return kb::can_follow(job.entries(), seen.id, one.id); };
  printed.erase(std::remove_if(printed.begin(), printed.end(), is_cause), printed.end());
}

bool is_certain_dangling(const Finding& finding) {
  return finding.id == kb::entry_from_blob_dangling.id && finding.severity == Severity::error;
}

bool has_certain_dangling(const Findings& findings) {
  return std::any_of(findings.begin(), findings.end(), is_certain_dangling);
}

/// Whether it is only what a detector made of memory that is known to have been freed.
bool misreads_freed_memory(const Finding& finding, const Findings& all) {
  return !is_certain_dangling(finding) && std::any_of(all.begin(), all.end(), [&](const Finding& other) {
    const Location& place = finding.evidence.location;
    return is_certain_dangling(other) && (detail::starts_with(finding.id, "from-blob-") ||
                                          (place.line != 0 && place.str() == other.evidence.location.str()));
  });
}

/// The agent has only the built-in entries.
Report explanation_of(const Observations::Exception& exception, const detail::LogScan& scan) {
  if (exception.agents && exception.agents->text.empty()) return *exception.agents;
  Report report = detail::explain_one(std::runtime_error(exception.what), scan);
  if (exception.agents) detail::main_evidence(report) = exception.agents->evidence;
  return report;
}

}  // namespace

void Observations::add_exception(std::uint32_t site, Exception exception) {
  if (site >= watch::Board::site_count) return;
  exceptions_[site] = std::move(exception);
  const auto is_older = [this](const auto& a, const auto& b) {
    return board_.sites[a.first].latest < board_.sites[b.first].latest;
  };
  if (exceptions_.size() > kept_exceptions)
    exceptions_.erase(std::min_element(exceptions_.begin(), exceptions_.end(), is_older));
}

const SeenCrash* Observations::crash_of(pid_t process) const {
  const auto found = std::find_if(crashes_.begin(), crashes_.end(),
                                  [&](const SeenCrash& crash) { return crash.process == process; });
  return found == crashes_.end() ? nullptr : &*found;
}

bool Observations::wants_crash(pid_t process) const {
  return crashes_.size() < kept_crashes && crash_of(process) == nullptr;
}

void Observations::add_crash(SeenCrash crash) { crashes_.push_back(std::move(crash)); }

void Observations::add_findings(pid_t process, Report report, bool is_last) {
  if (is_last) agents_.erase(process);
  if ((report.findings.empty() && report.evidence.notes.empty()) || agents_.size() == kept_processes) return;
  Report& known = agents_[process];
  known.evidence = std::move(report.evidence);
  for (Finding& finding : report.findings) {
    if (known.findings.size() < kept_findings) known.findings.push_back(std::move(finding));
  }
}

void Observations::add_blind_spot(std::string note, bool always) {
  std::pair spot(std::move(note), always);
  if (blind_spots_.size() < kept_blind_spots &&
      std::count(blind_spots_.begin(), blind_spots_.end(), spot) == 0)
    blind_spots_.push_back(std::move(spot));
}

/// Those that the program printed come first, in the place of the findings on its output. Then the latest.
Findings Observations::explain_exceptions(Report& report, const Job& job) const {
  std::map<std::uint64_t, std::uint32_t, std::greater<>> latest_first;
  for (const auto& item : exceptions_) {
    const watch::ThrowSite& site = board_.sites[item.first];
    if (!site.stayed_in_libtorch) latest_first[site.latest] = item.first;
  }
  const detail::LogScan scan(job.entries());
  Findings printed;
  Findings swallowed;
  std::size_t shown = 0;
  for (const auto& [order, site] : latest_first) {
    if (++shown > shown_exceptions) break;
    const Exception& exception = exceptions_.at(site);
    Report explained = explanation_of(exception, scan);
    Evidence& evidence = detail::main_evidence(explained);
    if (evidence.location.empty()) evidence.location = exception.location;
    if (const std::uint64_t count = board_.sites[site].count; count > 1)
      evidence.notes.push_back("It was thrown " + std::to_string(count) + " times from there.");
    const SeenCrash* crash = crash_of(exception.process);
    const bool is_fatal = crash != nullptr && crash->values.count("uncaught_in") != 0 &&
                          crash->evidence.location.str() == exception.location.str();
    const bool is_printed = job.has_printed(detail::error_sentence(exception.what));
    if (!is_fatal && !is_printed)
      evidence.notes.emplace_back("The program caught this exception, and did not print it.");
    if (!explained.text.empty() && (report.text.empty() || is_printed)) {
      report.text = explained.text;
      report.evidence = explained.evidence;
    } else if (!explained.text.empty()) {
      report.evidence.notes.push_back("also thrown at " + evidence.location.str() + ": " + explained.text);
    }
    for (Finding& finding : explained.findings) {
      if (finding.match == Match::guess && report.text != explained.text) continue;
      const std::optional<Finding> told =
          is_printed || is_fatal ? take(report.findings, finding) : std::nullopt;
      if (told && !exception.agents) {  // The whole output tells more of the reader than one message does.
        kb::take_advice(finding, *told);
      }
      if (finding.values.count("culprit") != 0) drop_causes_in_output(finding, report.findings, job);
      add_once(told || is_fatal ? printed : swallowed, std::move(finding));
    }
  }
  if (shown > shown_exceptions)
    report.evidence.notes.push_back("Only the latest " + std::to_string(shown_exceptions) +
                                    " places that threw are shown.");
  report.findings.insert(report.findings.begin(), printed.begin(), printed.end());
  kb::link_consequences(report.findings, job.entries());
  return swallowed;
}

Findings Observations::explain_crashes(Report& report, const Job& job) const {
  Findings findings;
  for (const SeenCrash& crash : crashes_) {
    Finding finding = job.death_finding(death_of({0, crash.signal}).value(), crash.values, report);
    take(report.findings, finding);
    // An error that ended the process has said it all.
    const auto is_why = [&](const Finding& error) {
      return error.severity == Severity::error && error.match == Match::known &&
             (crash.values.count("uncaught_in") != 0 || error.recovery != Recovery::proceed);
    };
    if (crash.signal == SIGABRT && std::any_of(report.findings.begin(), report.findings.end(), is_why))
      continue;
    if (crash.is_decided) keep_first_cause(finding);
    finding.evidence = crash.evidence;
    const auto agent = agents_.find(crash.process);
    if (crash.values.count("called_from") != 0 && agent != agents_.end() &&
        has_certain_dangling(agent->second.findings))
      finding.caused_by = kb::entry_from_blob_dangling.id;
    add_once(findings, std::move(finding));
  }
  return findings;
}

Findings Observations::agents_findings(Report& report) const {
  Findings findings;
  for (const auto& item : agents_) {
    const Report& own = item.second;
    for (const Finding& finding : own.findings) {
      if (!misreads_freed_memory(finding, own.findings) && report.find(finding.id) == nullptr)
        add_once(findings, finding);
    }
    for (const std::string& note : own.evidence.notes) {
      if (std::count(report.evidence.notes.begin(), report.evidence.notes.end(), note) == 0)
        report.evidence.notes.push_back(note);
    }
  }
  return findings;
}

void Observations::complete(Report& report, bool failed, const Job& job) const {
  const Findings swallowed = failed ? explain_exceptions(report, job) : Findings();
  const Findings crashes = explain_crashes(report, job);
  Findings& all = report.findings;
  const auto is_error = [](const Finding& finding) {
    return finding.severity == Severity::error && finding.match == Match::known;
  };
  all.insert(std::find_if_not(all.begin(), all.end(), is_error), swallowed.begin(), swallowed.end());
  all.insert(all.begin(), crashes.begin(), crashes.end());
  for (Finding& finding : agents_findings(report)) {
    // Freed memory may be behind anything that follows, and a crash that it caused stands right after it.
    const bool leads = is_certain_dangling(finding);
    all.insert(leads ? all.begin() : all.end(), std::move(finding));
  }

  const bool is_written = job.always_reports() || failed || !all.empty();
  for (const auto& [note, always] : blind_spots_) {
    if (always || is_written) report.evidence.notes.push_back(note);
  }
  std::uint64_t handled = 0;
  for (const watch::ThrowSite& site : board_.sites)
    handled += site.stayed_in_libtorch ? 0 : site.count.load();
  if (!failed && is_written && handled != 0)
    report.evidence.notes.push_back("LibTorch exceptions that were handled: " + std::to_string(handled));
}

}  // namespace torchdx::cli
