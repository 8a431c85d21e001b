#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include <torchdx/detail/os/system_facts.hpp>
#include <torchdx/os/streams.hpp>
#include <torchdx/output.hpp>

namespace torchdx::cli {
namespace {

constexpr std::size_t widest_prose = 110;

}  // namespace

Option format_option() {
  return {"--format", "FORMAT", "The output's format; text by default", {"text", "json", "markdown"}};
}

Format chosen_format(const Arguments& arguments) {
  const std::string name = arguments.value("--format");
  if (name == "json") return Format::json;
  return name == "markdown" ? Format::markdown : Format::text;
}

TextStyle text_style(std::FILE* stream) {
  TextStyle style;
  const std::optional<Terminal> terminal = terminal_of(stream);
  if (!terminal) return style;
  style.colour = terminal->takes_colours && detail::environment_variable("NO_COLOR").empty() &&
                 detail::environment_variable("TERM") != "dumb";
  style.width = std::min(terminal->columns, widest_prose);
  return style;
}

std::string render(const Report& report, Format format, std::FILE* stream) {
  if (format == Format::json) return to_json(report) + "\n";
  return format == Format::markdown ? to_markdown(report) : to_text(report, text_style(stream));
}

void print(std::string_view text, std::FILE* stream) {
  if (!write_text(text, stream)) throw_system_error("cannot write the output");
}

void write_file(const std::filesystem::path& path, std::string_view text) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << text).flush()) throw_system_error("cannot write " + path.string());
}

void print_error(std::string_view message) {
  write_text(detail::concat("torchdx: ", detail::printable(message), "\n"), stderr);
}

void throw_system_error(const std::string& action) {
  throw std::system_error(errno, std::generic_category(), action);
}

}  // namespace torchdx::cli
