#pragma once

// What a DLL's name tells, and how Windows compares it.

#include <torchdx/compat/fingerprint.hpp>
#include <torchdx/doctor/binary.hpp>
#include <torchdx/os/this_system.hpp>

namespace torchdx::cli {

/// The one spelling of the names that mean the same DLL: `kernel32.dll` for `KERNEL32`.
inline std::string dll_name(std::string_view name) {
  return detail::lower(name) + (detail::contains(name, ".") ? "" : ".dll");
}

/// The `kind` that kb/compat/dlls.toml gives a DLL; empty for one that programs must bring along.
inline std::string_view dll_kind(std::string_view spelling) {
  const std::string name = dll_name(spelling);
  if (detail::starts_with(name, "api-ms-") || detail::starts_with(name, "ext-ms-"))
    return "known";  // API sets.
  for (const compat::Dlls& row : compat::dlls) {
    for (const std::string_view listed : detail::split(row.names, ' ')) {
      if (detail::starts_with(name, listed) && dll_name(listed) == name) return row.kind;
    }
  }
  return {};
}

/// `libc10` for both `libc10.so` and `C10.dll`, so that one name serves either system.
inline std::string portable_stem(std::string_view file_name) {
  const std::string name = detail::lower(file_name);
  if (!detail::ends_with(name, ".dll")) return compat::library_stem(file_name);
  return (detail::starts_with(name, "lib") ? "" : "lib") + compat::library_stem(name);
}

inline bool is_torch_file(std::string_view file_name) {
  const std::string stem = portable_stem(file_name);
  return compat::is_torch_library(stem) || stem == "libtorch_python" || stem == "libtorch_cuda_cpp" ||
         stem == "libtorch_cuda_cu";
}

/// `python3.dll`, `python312.dll` or `python313t_d.dll`
inline bool is_python_dll(std::string_view name) {
  return detail::starts_with(detail::lower(name), "python3");
}

/// Whether it is a DLL that only Python loads.
inline bool is_python_module(const Binary& binary, const std::filesystem::path& path) {
  return !binary.is_program && (detail::lower(path.extension().string()) == ".pyd" ||
                                std::any_of(binary.needed.begin(), binary.needed.end(), is_python_dll));
}

/// Finds files whatever the case of their names, as Windows does. It lists each folder once.
class CaseBlindFiles {
 public:
  /// With the name as it is on the disk; empty if there is none.
  std::filesystem::path find(const std::filesystem::path& folder, std::string_view name) const {
    const auto [listing, is_new] = listings_.try_emplace(folder);
    if (is_new) {
      for (const std::filesystem::path& path : children(folder))
        listing->second.emplace(detail::lower(path.filename().string()), path);
    }
    const auto found = listing->second.find(detail::lower(name));
    return found == listing->second.end() ? std::filesystem::path() : found->second;
  }

 private:
  mutable std::map<std::filesystem::path, std::map<std::string, std::filesystem::path>> listings_;
};

}  // namespace torchdx::cli
