#include <algorithm>

#include <torchdx/compat/rule.hpp>
#include <torchdx/detail/base/escape.hpp>
#include <torchdx/doctor/examine_pe.hpp>
#include <torchdx/doctor/symbol_search.hpp>
#include <torchdx/run/child.hpp>
#include <torchdx/run/first_cause.hpp>
#include <torchdx/run/look.hpp>
#include <torchdx/run/named_files.hpp>

namespace torchdx::cli {
namespace {

namespace fs = std::filesystem;
using compat::concat;

constexpr std::size_t most_examined = 8;

bool lacks_symbol(const Finding& finding) {
  return finding.values.count("symbol") != 0 && (finding.id == kb::entry_cxx11_abi_mismatch.id ||
                                                 finding.id == kb::entry_undefined_torch_symbol.id ||
                                                 finding.id == kb::entry_torch_libraries_not_linked.id);
}

bool fails_to_load(const Finding& finding) {
  return finding.category == "loader" && finding.severity == Severity::error;
}

/// Whether a demangled name is whole, and of LibTorch's own namespaces.
bool is_libtorch_name(std::string_view name) {
  for (const std::string_view prefix : {"vtable for ", "typeinfo for "})
    name.remove_prefix(detail::starts_with(name, prefix) ? prefix.size() : 0);
  const std::string_view scope = name.substr(0, name.find("::"));
  return (scope == "at" || scope == "c10" || scope == "c10d" || scope == "torch" || scope == "caffe2") &&
         std::count(name.begin(), name.end(), '(') == std::count(name.begin(), name.end(), ')');
}

/// The LibTorch that a failed link or load was using, and the libraries in which its symbol may be.
struct Libraries {
  Fingerprint libtorch;
  std::vector<fs::path> paths;
  std::vector<fs::path> loaded;  ///< Real paths; none for a link.

  void add(const Installation& installation) {
    installation.describe(libtorch);
    libtorch.torch_path = installation.folder().string();
    for (const char* stem : {"libc10", "libtorch_cpu", "libc10_cuda", "libtorch_cuda", "libtorch_cuda_cpp",
                             "libtorch_cuda_cu", "libc10_hip", "libtorch_hip", "libtorch_python", "libtorch"})
      paths.push_back(installation.library(stem));
  }
};

Libraries libraries_of_link(const NamedFiles& files) {
  Libraries libraries;
  if (const std::optional<Installation> installation = files.libtorch()) libraries.add(*installation);
  libraries.paths.insert(libraries.paths.end(), files.binaries().begin(), files.binaries().end());
  return libraries;
}

Libraries libraries_of_load(const NamedFiles& files) {
  Libraries libraries;
  for (std::size_t i = 0; i < files.binaries().size() && i < most_examined; ++i) {
    const LoadPlan plan(files.binaries()[i], files.search_paths());
    const LoadedFile* c10 = plan.library("libc10");
    if (c10 == nullptr) continue;
    libraries.add(Installation(c10->real_path.parent_path()));
    for (const LoadedFile& file : plan.files()) libraries.loaded.push_back(file.real_path);
    break;
  }
  return libraries;
}

std::string link_flags(const fs::path& library) {
  const std::string stem = library.stem().string();
  if (!detail::starts_with(stem, "lib") || library.extension() != ".so")
    return detail::shell_word(library.string());
  return concat(detail::shell_word("-L" + library.parent_path().string()), " ",
                detail::shell_word("-l" + stem.substr(3)));
}

std::optional<Finding> judge_symbol(const std::string& symbol, const Libraries& libraries) {
  const SymbolPlace place = find_symbol(symbol, libraries.paths);
  const Fingerprint& libtorch = libraries.libtorch;
  Table table{{"needed", symbol}};
  Values values{{"symbol", symbol}};
  if (place.kind == SymbolPlace::absent) {
    if (libtorch.torch_path.empty() || !is_libtorch_name(symbol)) return {};
    table.push_back({"not in", libtorch.torch_path});
    for (const std::string& overload : place.overloads) table.push_back({"it has", overload});
    values["path"] = libtorch.torch_path;
    if (libraries.loaded.empty()) values["linking"] = "1";
    if (!libtorch.torch_loaded.empty()) values["loaded"] = libtorch.torch_loaded;
    return detail::finding_of(kb::entry_undefined_torch_symbol, values, compat::table_evidence(table));
  }
  table.push_back({"found in", place.library.string()});
  if (place.kind == SymbolPlace::other_abi) {
    table.push_back({"as", place.name});
    const bool library_is_new = detail::contains(place.name, "cxx11");
    if (is_libtorch_name(symbol))
      values.insert({{"abi", library_is_new ? "0" : "1"}, {"torch_abi", library_is_new ? "1" : "0"}});
    return detail::finding_of(kb::entry_cxx11_abi_mismatch, values, compat::table_evidence(table));
  }
  // The command must have loaded other files than we would.
  const auto& loaded = libraries.loaded;
  if (std::find(loaded.begin(), loaded.end(), fs::canonical(place.library)) != loaded.end()) return {};
  values["holder"] = place.library.filename().string();
  values["link_flags"] = link_flags(fs::absolute(place.library));
  return detail::finding_of(kb::entry_torch_libraries_not_linked, values, compat::table_evidence(table));
}

/// The first fault that `doctor` finds in a named file, and that the output speaks of.
std::optional<Finding> judge_loading(const NamedFiles& files, std::string_view output) {
  for (std::size_t i = 0; i < files.binaries().size() && i < most_examined; ++i) {
    for (Finding& fault : examine(files.binaries()[i].string(), {files.search_paths(), {}}).findings) {
      for (const char* name : {"library", "file", "version"}) {
        const auto value = fault.values.find(name);
        if (value != fault.values.end() && fault.severity == Severity::error &&
            detail::contains(output, fs::path(value->second).filename().string()))
          return std::move(fault);
      }
    }
  }
  return {};
}

void replace(Finding& told, Finding seen) {
  keep_first_cause(seen);
  told.evidence = seen.evidence;
  told.match = Match::known;
  kb::take_advice(told, std::move(seen));
}

}  // namespace

void look_at_program(Report& report, const std::string& program, const Death& death) {
  const auto died = std::find_if(report.findings.begin(), report.findings.end(),
                                 [&](const Finding& finding) { return finding.id == death.entry.id; });
  if (died == report.findings.end()) return;
  std::optional<Finding> fault = why_it_did_not_start(find_program(program));
  if (!fault || (!fails_to_load(*died) && fault->id != kb::entry_msvc_debug_release_mix.id)) return;
  for (std::string& note : died->evidence.notes) fault->evidence.notes.push_back(std::move(note));
  *died = std::move(*fault);
}

void look_at_files(Report& report, const std::vector<std::string>& command, std::string output) {
  std::vector<Finding>& findings = report.findings;
  auto told = std::find_if(findings.begin(), findings.end(), lacks_symbol);
  if (told == findings.end()) told = std::find_if(findings.begin(), findings.end(), fails_to_load);
  if (told == findings.end()) return;
  const NamedFiles files(command, output.insert(0, told->context + "\n"));
  if (!lacks_symbol(*told)) {
    if (std::optional<Finding> seen = judge_loading(files, output)) replace(*told, std::move(*seen));
    return;
  }
  const Libraries libraries =
      told->category == "loader" ? libraries_of_load(files) : libraries_of_link(files);
  std::optional<Finding> seen = judge_symbol(told->values.at("symbol"), libraries);
  if (!seen) return;
  replace(*told, std::move(*seen));
  // The linker's other symbols may have been given to the same entry.
  const auto repeats = [&told](const Finding& other) { return other.id == told->id; };
  findings.erase(std::remove_if(told + 1, findings.end(), repeats), findings.end());
}

}  // namespace torchdx::cli
