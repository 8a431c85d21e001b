#pragma once

#include <fcntl.h>

#include <nlohmann/json.hpp>
#include <support/shell.hpp>

#include <torchdx/file_descriptor.hpp>

namespace torchdx::test {

/// Runs a Bash command in `folder`, with the built program on its PATH as `torchdx`.
inline Outcome in_folder(const ScratchFolder& folder, const std::string& command) {
  const std::filesystem::path program = setting("TORCHDX_PROGRAM");
  REQUIRE_MESSAGE(std::filesystem::exists(program), "TORCHDX_PROGRAM names no program");
  return shell("PATH=" + word(program.parent_path()) + ":$PATH; unset NO_COLOR; cd " + word(folder.path()) +
               "\n" + command);
}

inline Outcome with_program(const std::string& command) { return in_folder(ScratchFolder(), command); }

/// What a command shows on a terminal. It must fit the terminal's buffer of a few kilobytes.
inline std::string on_terminal(const ScratchFolder& folder, const std::string& command) {
  const cli::FileDescriptor terminal(posix_openpt(O_RDWR | O_NOCTTY));
  REQUIRE((terminal && grantpt(terminal.get()) == 0 && unlockpt(terminal.get()) == 0));
  const char* name = ptsname(terminal.get());
  REQUIRE(name != nullptr);
  fcntl(terminal.get(), F_SETFL, O_NONBLOCK);
  in_folder(folder, "exec >" + word(name) + " 2>&1\n" + command);
  std::string shown;
  char block[4096];
  for (ssize_t count = 0; (count = read(terminal.get(), block, sizeof block)) > 0;) {
    shown.append(block, static_cast<std::size_t>(count));
  }
  return shown;
}

/// The ids in a JSON report or listing, parted by spaces.
inline std::string ids_in_json(const std::string& text, const char* list = "findings") {
  const nlohmann::json document = nlohmann::json::parse(text);
  std::vector<std::string> found;
  for (const nlohmann::json& item : document.at(list)) found.push_back(seen(item.at("id")));
  return detail::join(found, " ");
}

inline constexpr const char* matmul_error = "mat1 and mat2 shapes cannot be multiplied (2x7744 and 10816x10)";

}  // namespace torchdx::test
