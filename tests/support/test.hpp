#pragma once

// doctest, and what most tests need beside it.

// LibTorch's logging macros have the same names as doctest's.
#undef CHECK
#undef CHECK_EQ
#undef CHECK_NE
#undef CHECK_GE
#undef CHECK_GT
#undef CHECK_LE
#undef CHECK_LT
// Under clang 22 doctest numbers its cases by line, and those of two files in one unit would clash.
#define DOCTEST_COUNTER __COUNTER__
#include <doctest/doctest.h>
#include <ftw.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include <torchdx/detail/base/contained.hpp>
#include <torchdx/detail/base/escape.hpp>
#include <torchdx/explain.hpp>

/// Checks that a text has a part, and shows both if it does not.
#define CHECK_CONTAINS(text, part)                                                                       \
  do {                                                                                                   \
    const std::string whole_text{std::string_view(text)};                                                \
    CHECK_MESSAGE(::torchdx::detail::contains(whole_text, part), "no '", (part), "' in:\n", whole_text); \
  } while (false)

#define CHECK_LACKS(text, part)                                                                          \
  do {                                                                                                   \
    const std::string whole_text{std::string_view(text)};                                                \
    CHECK_MESSAGE(!::torchdx::detail::contains(whole_text, part), "'", (part), "' is in: ", whole_text); \
  } while (false)

#define CHECK_QUIET(tool) CHECK(::torchdx::to_text((tool).report()) == "no findings\n")

namespace torchdx::test {

/// Tells the proof runner, which sets the variable, that a test has looked at a finding with this id.
inline std::string seen(std::string id) {
  if (std::getenv("TORCHDX_PRINT_IDS") != nullptr) std::cout << "\nfinding " << id << '\n' << std::flush;
  return id;
}

/// The ids of a report's findings, parted by spaces, so that a failed check shows them.
inline std::string ids(const Report& report) {
  std::vector<std::string> found;
  found.reserve(report.findings.size());
  for (const Finding& finding : report.findings) found.push_back(seen(finding.id));
  return detail::join(found, " ");
}

/// The one finding of `report`, which must be of the entry `id`.
inline Finding only(const Report& report, const std::string& id) {
  INFO(to_text(report));
  REQUIRE(ids(report) == id);
  return report.findings[0];
}

/// For a scope in which torchdx must swallow a fault. Any other fails the program when it ends.
class ExpectOwnFault {
 public:
  ExpectOwnFault() = default;
  ExpectOwnFault(const ExpectOwnFault&) = delete;
  ExpectOwnFault& operator=(const ExpectOwnFault&) = delete;
  ~ExpectOwnFault() { CHECK(detail::own_faults().count.exchange(before_) > before_); }

 private:
  unsigned long before_ = detail::own_faults().count;
};

/// The report on what `action` throws. The test fails if it throws nothing.
template <class Action>
Report explain_failure(Action&& action) {
  try {
    std::forward<Action>(action)();
  } catch (const std::exception& error) {
    return explain(error);
  }
  FAIL("nothing was thrown");
  return {};
}

inline std::string read_file(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

/// Sets an environment variable that was not set, for one scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { unsetenv(name_); }

 private:
  const char* name_;
};

/// An empty folder that is removed with its content.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = (std::filesystem::temp_directory_path() / "torchdx-XXXXXX").string();
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    // The wheel of PyTorch 2.11 exports a std::filesystem::remove_all that crashes.
    const auto remove = [](const char* path, const struct stat*, int, FTW*) { return std::remove(path); };
    nftw(path_.c_str(), remove, 16, FTW_DEPTH | FTW_PHYS);
  }

  const std::filesystem::path& path() const { return path_; }

  /// Writes a file, with the folders above it, and returns its path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view content) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << content;
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace torchdx::test
