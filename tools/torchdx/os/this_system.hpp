#pragma once

// The system that the program itself runs on, which need not be that of the files it examines.

#include <algorithm>
#include <filesystem>

#include <torchdx/detail/base/text.hpp>
#include <torchdx/detail/os/system_facts.hpp>

namespace torchdx::cli {

inline constexpr bool on_windows = std::filesystem::path::preferred_separator == '\\';

/// The path that a text names; empty if there can be none such, as on Windows if it is not UTF-8.
inline std::filesystem::path path_from(std::string_view text) {
  try {
    return text;
  } catch (const std::filesystem::filesystem_error&) {
    return {};
  }
}

inline std::filesystem::path path_in_variable(const char* name) {
  return path_from(detail::environment_variable(name));
}

/// The folders in a variable such as PATH. Off Windows an empty item is the current folder.
inline std::vector<std::filesystem::path> folders_in_variable(const char* name) {
  const std::string list = detail::environment_variable(name);
  std::vector<std::filesystem::path> folders;
  for (const std::string_view folder : detail::split(list, on_windows ? ';' : ':')) {
    if (!(on_windows ? folder : list).empty()) folders.push_back(path_from(folder.empty() ? "." : folder));
  }
  return folders;
}

/// Sorted; none for a folder that cannot be read.
inline std::vector<std::filesystem::path> children(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator item(folder, error), end; !error && item != end;
       item.increment(error)) {
    paths.push_back(item->path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

inline bool is_there(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

}  // namespace torchdx::cli
