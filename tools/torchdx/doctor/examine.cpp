#include <algorithm>
#include <set>
#include <tuple>

#include <torchdx/compat/host/libraries.hpp>
#include <torchdx/compat/json.hpp>
#include <torchdx/doctor/examine.hpp>
#include <torchdx/doctor/examine_pe.hpp>
#include <torchdx/doctor/installation.hpp>
#include <torchdx/doctor/load_faults.hpp>
#include <torchdx/doctor/machine.hpp>
#include <torchdx/doctor/symbols.hpp>
#include <torchdx/kb/finding_of.hpp>
#include <torchdx/os/this_system.hpp>
#include <torchdx/output.hpp>

namespace torchdx::cli {
namespace {

namespace fs = std::filesystem;
namespace host = detail::host;
using compat::concat;
using namespace std::string_view_literals;

Examination unusable(const std::string& file, const std::string& problem) {
  return {
      concat(file, " ", problem),
      machine_fingerprint(),
      {detail::finding_of(kb::entry_library_for_other_architecture, {{"file", file}, {"problem", problem}})}};
}

/// The symbols that old-ABI code would ask for in place of the loaded functions that return a new
/// `std::string`.
std::set<std::string, std::less<>> old_abi_twins(const LoadPlan& plan) {
  constexpr std::string_view tag = "B5cxx11";
  std::set<std::string, std::less<>> twins;
  for (const LoadedFile& file : plan.files()) {
    for (const std::string_view symbol : file.binary.exports) {
      const std::size_t at = symbol.find(tag);
      if (at != detail::npos && is_torch_symbol(symbol))
        twins.insert(std::string(symbol).erase(at, tag.size()));
    }
  }
  return twins;
}

/// What the files that use LibTorch were compiled with. Of several ABIs, the one that is wrong is kept.
void describe_clients(const LoadPlan& plan, Fingerprint& fingerprint) {
  const auto twins = old_abi_twins(plan);
  const auto is_twin = [&twins](std::string_view symbol) { return twins.count(symbol) != 0; };
  for (const LoadedFile& file : plan.files()) {
    const std::string stem = compat::library_stem(file.real_path.string());
    if (!file.binary.is_program &&
        (detail::starts_with(stem, "libtorch") || detail::starts_with(stem, "libc10")))
      continue;
    const auto& imports = file.binary.imports;
    const std::string abi =
        std::any_of(imports.begin(), imports.end(), is_twin) ? "0" : cxx11_abi_of(imports);
    if (!abi.empty() && (fingerprint.abi.empty() || fingerprint.abi == fingerprint.torch_abi))
      fingerprint.abi = abi;
  }
  // The bare mark is there too, as the text that fingerprint() strips.
  for (const std::string& text : plan.root().binary.constants_after(TORCHDX_HEADERS_MARK)) {
    if (fingerprint.torch_compiled.empty()) fingerprint.torch_compiled = compat::Version(text).str();
  }
}

Examination examine_binary(const fs::path& path, const ExamineOptions& options) {
  const LoadPlan plan(path, options.paths);
  if (plan.is_for_windows()) return examine_pe(plan, options.libtorch);
  if (on_windows) throw std::runtime_error(path.string() + " is a Linux binary; examine it on Linux");
  Examination result{concat(path.string(), " would load no LibTorch"), machine_fingerprint(), {}};
  Fingerprint& fingerprint = result.fingerprint;
  const auto is_common = [](const std::string& machine) {
    return machine == "x86_64" || machine == "aarch64";
  };
  if (plan.root().binary.machine != fingerprint.machine && is_common(plan.root().binary.machine) &&
      is_common(fingerprint.machine)) {
    return unusable(path.string(),
                    concat("is for ", plan.root().binary.machine, ", not ", fingerprint.machine));
  }
  if (plan.files().size() == 1 && plan.missing().empty() && plan.root().binary.is_program) {
    result.summary = path.string() + " is statically linked, so what it holds cannot be examined";
  }

  std::vector<std::string> paths;
  for (const LoadedFile& file : plan.files()) {
    if (!file.binary.is_program) paths.push_back(file.real_path.string());
  }
  host::describe_libraries(paths, fingerprint);
  const LoadedFile* cpu = plan.library("libtorch_cpu");
  if (const LoadedFile* torch = cpu != nullptr ? cpu : plan.library("libc10")) {
    const Installation installation(torch->real_path.parent_path());
    installation.describe(fingerprint);
    fingerprint.torch_path = torch->real_path.string();
    result.summary = concat(path.string(), " would load ", installation.introduction(fingerprint),
                            torch->route.empty() ? "" : ", ", torch->route);
  }
  describe_clients(plan, fingerprint);
  if (fingerprint.torch_compiled.empty() && !options.libtorch.empty()) {
    const std::vector<Installation> built_with = installations_under(options.libtorch);
    if (!built_with.empty()) fingerprint.torch_compiled = built_with[0].headers_version();
  }

  // A library leaves torch_cuda to its host, and a program that names the file opens it itself.
  const bool should_link_cuda = plan.root().binary.is_program && cpu != nullptr &&
                                fingerprint.cuda_built != "none" && plan.missing().empty() &&
                                !plan.root().binary.has_constant("libtorch_cuda.so\0"sv);
  if (should_link_cuda) fingerprint.torch_cuda = "not loaded";
  if (plan.library("libtorch_cuda") != nullptr) fingerprint.torch_cuda = "loaded";
  const LoadedFile* driver = plan.named("libcuda.so.1");
  if (driver != nullptr && driver->real_path.parent_path().filename() == "stubs")
    fingerprint.driver_state = "stub";

  result.findings = library_faults(plan, fingerprint, options.libtorch);
  for (Finding& finding : symbol_faults(plan, fingerprint)) result.findings.push_back(std::move(finding));
  return result;
}

/// As for a program that links all of the folder's LibTorch, and finds it there.
Examination examine_folder(const fs::path& root, ExamineOptions options) {
  const std::vector<Installation> found = installations_under(root);
  if (found.empty()) {
    for (const fs::path& folder : Installation::library_folders(root)) {
      if (is_there(folder / "libtorch_cpu.dylib"))
        return unusable((folder / "libtorch_cpu.dylib").string(), "is for macOS");
    }
    throw std::runtime_error(
        root.string() +
        " holds no LibTorch: there is no libtorch_cpu.so or torch_cpu.dll in it or its lib folder");
  }
  const Installation& installation = found[0];
  // Windows' torch.dll is empty, and loads nothing.
  fs::path library =
      installation.library(installation.format() == BinaryFormat::pe ? "libtorch_cuda" : "libtorch");
  if (library.empty()) library = installation.library("libtorch_cpu");
  try {
    const Binary readable(library, installation.format());
  } catch (const std::runtime_error& problem) {
    return unusable(library.string(), problem.what());
  }
  std::string& search = options.paths.library_path;
  search = concat("$ORIGIN", search.empty() ? "" : ":", search);
  Examination result = examine_binary(library, options);
  if (result.fingerprint.torch_loaded.empty()) installation.describe(result.fingerprint);
  result.summary = installation.introduction(result.fingerprint);
  result.fingerprint.torch_compiled = installation.headers_version();
  const bool is_for_here = on_windows == (installation.format() == BinaryFormat::pe);
  if (is_for_here && result.fingerprint.cuda_built != "none") describe_toolchain(result.fingerprint);
  return result;
}

/// The start of a file, or of the standard input for `-`: enough to tell a fingerprint that is too large.
std::string read_start(const std::string& path) {
  host::File file(path == "-" ? stdin : std::fopen(path.c_str(), "rb"));
  if (!file) throw_system_error("cannot read " + path);
  std::string start;
  host::read_more(file, start, compat::max_fingerprint_bytes + 1);
  if (path == "-") std::ignore = file.release();
  return start;
}

/// Why a file that is no program or library is no fingerprint either; null if it may be one.
const char* other_format(std::string_view start) {
  if (start.empty()) return "is empty";
  if (detail::starts_with(start, "#!")) return "is a script; name the program that it starts";
  if (detail::starts_with(start, "PK"))
    return "is a zip archive; unpack a LibTorch or a wheel first, or use torchdx inspect for a model";
  if (detail::starts_with(start, "!<arch>"))
    return "is a static library; name the program that it is linked into";
  if (detail::starts_with(start, "\xCF\xFA\xED\xFE") || detail::starts_with(start, "\xCA\xFE\xBA\xBE")) {
    return "is a macOS binary, and only those of Linux and Windows can be examined";
  }
  return nullptr;
}

}  // namespace

Examination examine_machine() {
  Examination result{"this machine", machine_fingerprint(), {}};
  describe_toolchain(result.fingerprint);
  std::set<std::string> folders;
  for (const fs::path& root : customary_roots()) {
    for (const Installation& installation : installations_under(root))
      folders.insert(installation.folder().string());
  }
  if (!folders.empty())
    result.summary += concat("; name a folder to examine its LibTorch: ", detail::join(folders, ", "));
  return result;
}

Examination examine(const std::string& path, const ExamineOptions& options) {
  std::error_code ignored;
  if (path != "-" && fs::is_directory(path_from(path), ignored))
    return examine_folder(path_from(path), options);
  const std::string start = read_start(path);
  if (detail::starts_with(start, "\177ELF") || detail::starts_with(start, "MZ"))
    return examine_binary(path_from(path), options);
  if (const char* reason = other_format(start)) throw std::runtime_error(concat(path, " ", reason));
  try {
    return {"the fingerprint in " + path, parse_fingerprint(start), {}};
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error(concat(path, " is no program, LibTorch folder or fingerprint: ", error.what()));
  }
}

}  // namespace torchdx::cli
