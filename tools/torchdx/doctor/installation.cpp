#include <torchdx/compat/host/libraries.hpp>
#include <torchdx/compat/host/system.hpp>
#include <torchdx/detail/base/escape.hpp>
#include <torchdx/doctor/dll_names.hpp>
#include <torchdx/doctor/installation.hpp>
#include <torchdx/doctor/symbols.hpp>
#include <torchdx/os/this_system.hpp>

namespace torchdx::cli {
namespace {

namespace fs = std::filesystem;
namespace host = detail::host;
using compat::concat;
using compat::Version;
using namespace std::string_view_literals;

/// The version stands among the build settings, and in the ONNX exporter, which writes it into its files.
/// MSVC puts it before the name of its setting, after an unrelated string.
/// Compilers may move these strings or fold them into code, so the neighbour counts only if it is a whole
/// version.
std::string version_in_constants(const Binary& library) {
  for (const std::string_view neighbour :
       {"\0TORCH_VERSION\0"sv, "\0GraphEncoder\0"sv, "\0metal_copy_\0"sv}) {
    for (const std::string& text : library.constants_after(neighbour)) {
      if (Version(text).size() == 3 && Version(text).str() == text) return text;
    }
  }
  return {};
}

/// `12` for `libcudart.so.12` and `cudart64_12.dll`, and `11` for `cudart64_110.dll`; empty for other
/// libraries.
std::string cuda_of_runtime(std::string_view name) {
  if (compat::library_stem(name) == "libcudart") return host::library_version(std::string(name));
  return host::text_after(dll_name(name), "cudart64_", ".").substr(0, 2);
}

}  // namespace

std::vector<fs::path> Installation::library_folders(const fs::path& root) {
  std::vector<fs::path> folders{root, root / "lib", root / "lib64", root / "torch/lib",
                                root / "libtorch/lib"};
  for (const char* on_windows_only : {"bin", "bin/x64", "Library/bin", "Lib/site-packages/torch/lib"})
    folders.push_back(root / on_windows_only);
  for (const fs::path& child : children(root / "lib")) {
    const std::string name = child.filename().string();
    if (detail::ends_with(name, "-linux-gnu")) folders.push_back(child);
    if (detail::starts_with(name, "python3")) folders.push_back(child / "site-packages/torch/lib");
  }
  // The folder of TorchConfig.cmake, and the one above it that torch.utils.cmake_prefix_path gives.
  if (is_there(root / "TorchConfig.cmake"))
    folders.insert(folders.end(), {root / "../../../lib", root / "../.."});
  if (is_there(root / "Torch/TorchConfig.cmake"))
    folders.insert(folders.end(), {root / "../../lib", root / ".."});
  return folders;
}

fs::path Installation::library(std::string_view stem) const {
  for (const fs::path& path : children(folder_)) {
    if (detail::starts_with(path.filename().string(), concat(stem, ".so"))) return path;
  }
  return CaseBlindFiles().find(folder_, dll_name(stem.substr(3)));
}

BinaryFormat Installation::format() const {
  const fs::path cpu = library("libtorch_cpu");
  const fs::path any = cpu.empty() ? library("libc10") : cpu;
  return detail::lower(any.extension().string()) == ".dll" ? BinaryFormat::pe : BinaryFormat::elf;
}

std::string Installation::introduction(const Fingerprint& fingerprint) const {
  const std::string kind = package();
  return concat("LibTorch ",
                fingerprint.torch_loaded.empty() ? "of an unknown version" : fingerprint.torch_loaded,
                kind.empty() ? "" : concat(" (", kind, ")"), " in ", folder_.string());
}

std::string Installation::text(const std::string& relative_path) const {
  return host::read_text((folder_ / relative_path).string());
}

fs::path Installation::headers() const {
  return folder_ / (detail::ends_with(folder_.string(), "-linux-gnu") ? "../../include" : "../include");
}

std::string Installation::package() const {
  if (is_there(folder_ / "../version.py")) return "a wheel";
  if (is_there(folder_ / "../build-version")) return "a LibTorch zip";
  if (is_there(folder_ / "../conda-meta") || is_there(folder_ / "../../conda-meta")) return "a conda package";
  return detail::starts_with(folder_.string(), "/usr/lib") ? "a system package" : "";
}

std::string Installation::headers_version() const {
  for (const char* header : {"torch/headeronly/version.h", "torch/csrc/api/include/torch/version.h"}) {
    std::string version = host::version_in_macros(
        (headers() / header).string(), {"TORCH_VERSION_MAJOR", "TORCH_VERSION_MINOR", "TORCH_VERSION_PATCH"});
    if (!version.empty()) return version;
  }
  return {};
}

/// `2.1.2+cu121`, from a wheel's or a zip's own file.
std::string Installation::declared_version() const {
  const std::string wheel = host::text_after(text("../version.py"), "__version__ = '", "'");
  return wheel.empty() ? std::string(detail::trim(text("../build-version"))) : wheel;
}

void Installation::describe(Fingerprint& fingerprint) const {
  std::error_code ignored;
  const fs::path cpu_path = fs::canonical(library("libtorch_cpu"), ignored);
  const std::unique_ptr<Binary> cpu = Binary::try_open(cpu_path, format());
  const std::string declared = declared_version();
  for (const std::string& version : {cpu ? version_in_constants(*cpu) : "",
                                     host::library_version(cpu_path.string()), declared, headers_version()}) {
    if (fingerprint.torch_loaded.empty() && Version(version).size() == 3)
      fingerprint.torch_loaded = Version(version).str();
  }
  if (const auto c10 = ElfFile::try_open(library("libc10")))
    fingerprint.torch_abi = cxx11_abi_of(c10->exports);

  const bool own_headers = headers_version() == fingerprint.torch_loaded;
  const std::string settings =
      own_headers ? host::read_text((headers() / "caffe2/core/macros.h").string()) : "";
  host::describe_build(
      [&](const char* name) { return host::text_after(settings, concat("{\"", name, "\", \""), "\""); },
      fingerprint);
  if (fingerprint.rocm_built.empty() && !library("libtorch_hip").empty()) fingerprint.rocm_built = "yes";

  const std::unique_ptr<Binary> c10_cuda = Binary::try_open(library("libc10_cuda"), format());
  if (library("libtorch_cuda").empty() && !c10_cuda) {
    fingerprint.cuda_built = "none";
  } else if (!Version(fingerprint.cuda_built).known()) {
    const int flavour = Version(host::text_after(declared, "+cu", ""))[0];
    fingerprint.cuda_built = host::cuda_version(flavour / 10 * 1000 + flavour % 10 * 10);
    for (const std::string_view name : c10_cuda ? c10_cuda->needed : std::vector<std::string_view>()) {
      if (fingerprint.cuda_built.empty()) fingerprint.cuda_built = cuda_of_runtime(name);
    }
  }
}

std::string Installation::nvidia_install_command() const {
  if (package() != "a wheel") return {};
  std::vector<std::string> pins;
  for (const fs::path& path : children(folder_ / "../..")) {
    if (!detail::starts_with(path.filename().string(), "torch-") || path.extension() != ".dist-info")
      continue;
    const std::string metadata = host::read_text((path / "METADATA").string());
    for (const std::string_view line : detail::split(metadata, '\n')) {
      const std::string pin = detail::without(host::text_after(line, "Requires-Dist: ", ";"), " ()");
      if (detail::starts_with(pin, "nvidia-") || detail::starts_with(pin, "cuda-toolkit")) {
        pins.push_back(detail::shell_word(pin));
      }
    }
  }
  return pins.empty() ? "" : "python -m pip install " + detail::join(pins, " ");
}

std::vector<Installation> installations_under(const fs::path& root) {
  std::vector<Installation> found;
  for (const fs::path& folder : Installation::library_folders(root)) {
    std::error_code dangling;
    if (fs::exists(Installation(folder).library("libtorch_cpu"), dangling))
      found.emplace_back(fs::canonical(folder));
  }
  return found;
}

fs::path configured_torch_dir(const fs::path& build_folder) {
  const std::string cache = host::read_text((build_folder / "CMakeCache.txt").string());
  const std::string setting = host::text_after(cache, "\nTorch_DIR:", "\n");
  return path_from(setting.substr(setting.find('=') + 1));
}

std::vector<fs::path> configured_torch_dirs(const fs::path& home) {
  std::vector<fs::path> found;
  for (const fs::path& folder : {home, home.parent_path(), home.parent_path().parent_path()}) {
    if (fs::path torch_dir = configured_torch_dir(folder); !torch_dir.empty())
      found.push_back(std::move(torch_dir));
  }
  return found;
}

fs::path python_prefix(const fs::path& file) {
  for (fs::path folder = file; folder.has_relative_path(); folder = folder.parent_path()) {
    if (detail::lower(folder.filename().string()) == "site-packages")
      return folder.parent_path().parent_path();
  }
  return {};
}

std::vector<fs::path> python_dll_folders(const fs::path& home) {
  std::vector<fs::path> folders;
  for (fs::path above = home; folders.empty() && above.has_relative_path(); above = above.parent_path()) {
    if (!is_there(above / "torch/version.py")) continue;
    folders.push_back(above / "torch/lib");
    for (const fs::path& package : children(above / "nvidia"))
      folders.insert(folders.end(), {package / "bin", package / "bin/x86_64"});
  }
  if (const fs::path prefix = python_prefix(home); !prefix.empty())
    folders.insert(folders.end(), {prefix / "Library/bin", prefix / "bin", prefix});
  return folders;
}

std::vector<fs::path> customary_roots() {
  std::vector<fs::path> roots;
  for (const char* name :
       {"Torch_DIR", "LIBTORCH", "CMAKE_PREFIX_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_PATH"}) {
    for (const fs::path& root : folders_in_variable(name)) roots.push_back(root);
  }
  const fs::path home = path_in_variable(on_windows ? "USERPROFILE" : "HOME");
  if (on_windows) roots.emplace_back("C:\\libtorch");
  roots.insert(roots.end(),
               {"libtorch", home / "libtorch", "/opt/libtorch", "/usr/local", "/usr/local/cuda", "/usr"});
  return roots;
}

}  // namespace torchdx::cli
