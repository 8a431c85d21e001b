#pragma once

#include <torchdx/run/death.hpp>

namespace torchdx::cli {

/// Checks a link or loader error against the real files, and puts what they show in place of the
/// possibilities. `output` is the end of what `command` printed. Where the files do not bear the message out,
/// nothing changes.
void look_at_files(Report& report, const std::vector<std::string>& command, std::string output);

/// A Windows program dies without a word, so its own files are all there is to go by.
void look_at_program(Report& report, const std::string& program, const Death& death);

}  // namespace torchdx::cli
