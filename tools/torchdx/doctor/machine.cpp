#include <filesystem>

#include <torchdx/compat/host/driver.hpp>
#include <torchdx/compat/host/system.hpp>
#include <torchdx/detail/base/escape.hpp>
#include <torchdx/detail/os/helper_program.hpp>
#include <torchdx/doctor/machine.hpp>
#include <torchdx/os/this_system.hpp>

namespace torchdx::cli {
namespace {

namespace fs = std::filesystem;
namespace host = detail::host;

/// The real path of nvcc; empty if there is none.
fs::path find_nvcc() {
  std::vector<fs::path> candidates{path_in_variable("CUDACXX")};
  const char* name = on_windows ? "nvcc.exe" : "nvcc";
  for (const fs::path& folder : folders_in_variable("PATH")) candidates.push_back(folder / name);
  for (const fs::path& root : {path_in_variable("CUDA_PATH"), fs::path("/usr/local/cuda")}) {
    if (!root.empty()) candidates.push_back(root / "bin" / name);
  }
  for (const fs::path& candidate : candidates) {
    std::error_code ignored;
    if (fs::is_regular_file(candidate, ignored)) return fs::canonical(candidate, ignored);
  }
  return {};
}

/// Empty for another compiler, such as Clang, which defines __GNUC__ too.
std::string gcc_version(const std::string& compiler) {
  const std::string macros =
      detail::helper_output({compiler, "-dM", "-E", "-x", "c++", "/dev/null"}).value_or("");
  if (detail::contains(macros, "#define __clang__ ")) return {};
  const auto value = [&macros](const char* name) {
    return host::text_after(macros, compat::concat("#define ", name, " "), "\n");
  };
  return compat::Version(compat::concat(value("__GNUC__"), ".", value("__GNUC_MINOR__"))).str();
}

}  // namespace

Fingerprint machine_fingerprint() {
  Fingerprint fingerprint;
  host::describe_system(fingerprint);
  host::describe_driver(fingerprint, true);
  return fingerprint;
}

void describe_toolchain(Fingerprint& fingerprint) {
  const fs::path nvcc = find_nvcc();
  if (nvcc.empty()) return;
  const fs::path root = nvcc.parent_path().parent_path();
  for (const fs::path& headers :
       {root / "include", root / "targets" / (fingerprint.machine + "-linux") / "include"}) {
    if (!fingerprint.nvcc.empty()) break;
    fingerprint.nvcc = host::cuda_version_in_headers(headers.string());
    const std::string config = host::read_text((headers / "crt/host_config.h").string());
    fingerprint.nvcc_max_gcc =
        compat::Version(host::text_after(config, "gcc versions later than ", " ")).str();
  }
  std::string compiler = detail::environment_variable("CUDAHOSTCXX");
  if (compiler.empty()) compiler = detail::environment_variable("NVCC_CCBIN");
  // A distribution's own nvcc is set up with a compiler that suits it, which need not be the default one.
  if (compiler.empty() && root == "/usr") return;
  fingerprint.host_gcc = gcc_version(compiler.empty() ? "gcc" : compiler);
}

}  // namespace torchdx::cli
