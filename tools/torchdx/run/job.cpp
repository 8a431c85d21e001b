#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include <torchdx/explain/merged_report.hpp>
#include <torchdx/os/streams.hpp>
#include <torchdx/os/this_system.hpp>
#include <torchdx/run/job.hpp>
#include <torchdx/run/look.hpp>

namespace torchdx::cli {
namespace {

constexpr std::size_t kept_output = std::size_t{64} * 1024;
constexpr std::size_t longest_id = 100;

/// The output was just shown, so text that nothing explains is repeated only as the subject of a guess.
Report report_on(LogScanner& scanner, bool failed) {
  Report report = scanner.finish();
  const bool guessed = !report.findings.empty() && report.findings.back().match == Match::guess;
  if (guessed && !failed) report.findings.pop_back();
  if (!guessed || !failed) report.text.clear();
  if (report.text.empty()) report.evidence = {};
  return report;
}

/// Adds the id in each `error[id]` and its kin.
void collect_tags(std::string_view text, const kb::KnowledgeBase& entries, std::set<std::string>& ids) {
  for (std::size_t open = text.find('['); open != detail::npos; open = text.find('[', open + 1)) {
    const auto follows = [&](const char* kind) { return detail::ends_with(text.substr(0, open), kind); };
    if (!follows("error") && !follows("warning") && !follows("note")) continue;
    const std::string_view rest = text.substr(open + 1, longest_id);
    const std::string_view id = rest.substr(0, rest.find(']'));
    if (id.size() < rest.size() && kb::find_entry(entries, id) != nullptr) ids.emplace(id);
  }
}

}  // namespace

Operands Job::operands() { return {"-- COMMAND...", 1, Operands::unlimited, true}; }

std::vector<Option> Job::options() {
  return {
      format_option(), {"--output", "FILE", "Write the report here, and not to standard error"}, kb_option()};
}

Job::Job(const Arguments& arguments)
    : command_(arguments.operands),
      format_(chosen_format(arguments)),
      catalog_(arguments),
      file_(nullptr, std::fclose) {
  if (!arguments.has("--output")) return;
  file_.reset(create_file(arguments.value("--output")));
  if (!file_) throw_system_error("cannot write " + arguments.value("--output"));
}

Child Job::child() {
  return {command_, [this](int descriptor, std::string_view block) { observe(descriptor, block); }};
}

void Job::observe(int descriptor, std::string_view block) {
  (descriptor == 1 ? out_ : err_).feed(block);
  printed_ += block.size();
  const std::size_t unsearched = output_.size() - std::min(output_.size(), 2 * longest_id);
  output_ += block;
  collect_tags(std::string_view(output_).substr(unsearched), entries(), own_reports_);
  if (output_.size() > 2 * kept_output) output_.erase(0, output_.size() - kept_output);
}

bool Job::has_printed(std::string_view sentence) const {
  return detail::contains(detail::alnum_key(output_), detail::alnum_key(sentence).substr(0, 200));
}

int Job::run(const Child& child, const std::function<void(Report&, Ending)>& complete) {
  Ending ending;
  try {
    ending = run_child(child);
  } catch (const StartError& error) {
    print_error(error.what());
    return error.code() == std::errc::no_such_file_or_directory ? 127 : 126;
  }

  const bool failed = ending.failed();
  Report report = merged_report({{"", report_on(err_, failed)}, {"", report_on(out_, failed)}}, entries());
  if (complete) complete(report, ending);
  const std::optional<Death> death = death_of(ending);
  if (death) add_death(report, *death);
  try {
    if (on_windows && death) look_at_program(report, command_[0], *death);
    if (!on_windows && failed) look_at_files(report, command_, output_);
  } catch (const std::exception& error) {
    print_error(std::string("the files could not be checked: ") + error.what());
  }
  try {
    write_report(std::move(report), ending);
  } catch (const std::system_error& error) {
    print_error(error.what());  // The child's status still stands.
  }
  return end_like(ending);
}

Finding Job::death_finding(const Death& death, Values values, const Report& report) const {
  const std::string program = std::filesystem::path(command_[0]).filename().string();
  const std::string transcript = detail::concat("$ ", program, "\n", output_, "\n", death.note);
  kb::Scene scene{kb::Paste(transcript)};
  for (const Finding& other : report.findings) scene.found.emplace_back(other.id);
  values.insert(death.values.begin(), death.values.end());
  return kb::make_finding(death.entry, std::move(values), scene, "");
}

void Job::add_death(Report& report, const Death& death) const {
  const std::string_view id = death.entry.id;
  if (report.find(id) != nullptr) return;
  if (id == kb::entry_crash_abort.id && report.has_error()) return;  // So ends an uncaught exception.
  if (id == kb::entry_killed_out_of_memory.id && announced_.has_error()) return;  // Somebody ended the hang.
  Finding finding = death_finding(death, {}, report);
  if (!death.note.empty()) finding.evidence.notes.push_back(death.note);
  const auto after_errors = std::find_if(
      report.findings.begin(), report.findings.end(),
      [](const Finding& other) { return other.severity != Severity::error || other.match != Match::known; });
  report.findings.insert(after_errors, std::move(finding));
}

void Job::announce(const Finding& finding) {
  Report report;
  report.findings.push_back(finding);
  file_ ? write_to_file(report) : print("\n" + render(report, format_, stderr), stderr);
  announced_.findings.push_back(finding);
}

void Job::add_announced(Report& report) const {
  std::vector<Finding>& all = report.findings;
  for (const Finding& finding : announced_.findings)
    all.insert(finding.severity == Severity::error ? all.begin() : all.end(), finding);
}

/// A file holds one report, so what was announced is written again. A stream cannot take that back.
void Job::write_to_file(Report report) const {
  if (!announced_.findings.empty() && ftruncate(fileno(file_.get()), 0) == 0 &&
      std::fseek(file_.get(), 0, SEEK_SET) == 0)
    add_announced(report);
  print(render(report, format_, file_.get()), file_.get());
}

void Job::write_report(Report report, Ending ending) const {
  if (file_) return write_to_file(std::move(report));
  if (format_ == Format::json) {
    add_announced(report);
    return print("\n" + render(report, format_, stderr), stderr);
  }
  std::vector<Finding>& findings = report.findings;
  const bool explained = !findings.empty() || !announced_.findings.empty();
  const auto is_shown = [this](const Finding& finding) { return own_reports_.count(finding.id) != 0; };
  findings.erase(std::remove_if(findings.begin(), findings.end(), is_shown), findings.end());
  // Notes on the whole run come last, so that the headline stays the first line.
  const std::vector<std::string> notes =
      report.text.empty() ? std::exchange(report.evidence.notes, {}) : std::vector<std::string>();
  if (!findings.empty() || !report.text.empty()) {
    print("\n" + render(report, format_, stderr), stderr);
  } else if (!explained && ending.status != 0) {
    print_error("the command exited with status " + std::to_string(ending.status) +
                ", and no entry matches its output");
  }
  for (const std::string& note : notes) print_error(note);
}

}  // namespace torchdx::cli
