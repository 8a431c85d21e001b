#pragma once

#include <optional>

#include <torchdx/kb/consequences.hpp>
#include <torchdx/match/region_matches.hpp>
#include <torchdx/match/tally.hpp>

TORCHDX_BEGIN_NAMESPACE
namespace detail {

/// The work of a `LogScanner`. A copy shares its index.
class LogScan {
 public:
  /// The entries must outlive the scanner.
  TORCHDX_COLD explicit LogScan(kb::KnowledgeBase base) : base_(std::move(base)) {
    for (const kb::Entry* entry : base_) index_.add(*entry);
    index_.add(error_markers);
  }

  void feed(std::string_view text) {
    while (!text.empty()) {
      const std::string_view part = text.substr(0, block_size - buffer_.size());
      buffer_ += part;
      text.remove_prefix(part.size());
      if (buffer_.size() < block_size) break;
      if (scanned_ == 0) opening_ = buffer_.substr(0, opening_size);
      scan(block_size - margin);
      buffer_.erase(0, block_size - 2 * margin);
      scanned_ = margin;
    }
  }

  /// Ends the log. Call it once. `own_error` is the whole text of the exception that it was taken from, if it
  /// is of this process.
  TORCHDX_COLD Report finish(std::optional<std::string_view> own_error = {}) {
    // A text of one block is cleaned whole, which also finds a message whose every anchor is cut by a line
    // prefix.
    if (scanned_ == 0) {
      scan_region(0, buffer_.size(), buffer_.size());
    } else {
      scan(buffer_.size());
    }
    Report report;
    if (tally_.empty() && doubts_.empty() && unknown_error_.empty() && !is_short()) return report;
    kb::Scene scene = make_scene(own_error);
    tally_.drop_other_frameworks(scene);
    doubts_.drop_other_frameworks(scene);
    report.findings = tally_.findings(scene);
    kb::link_consequences(report.findings, base_);
    if (!tally_.explains_an_error() && !add_shared_wording(report, scene)) add_unknown_error(report, scene);
    return report;
  }

 private:
  static constexpr std::size_t block_size = std::size_t{256} * 1024;
  static constexpr std::size_t opening_size = block_size / 4;
  static constexpr std::size_t reach = template_reach;
  static constexpr std::size_t margin = reach + 1024;

  struct Region {
    std::size_t begin;
    std::size_t end;
  };

  /// Such a text is taken for an error even with no sign of one.
  bool is_short() const { return scanned_ == 0 && buffer_.size() <= 4000; }

  /// Of a text longer than a block, the facts come from its opening, its end and what is around each message.
  TORCHDX_COLD kb::Scene make_scene(std::optional<std::string_view> own_error) const {
    std::string paste(CleanText(own_error ? own_error->substr(0, block_size) : buffer_).text());
    if (scanned_ != 0) paste = concat(tally_.contexts(), CleanText(opening_).text(), "\n", paste);
    return {kb::Paste(paste), own_error.has_value()};
  }

  /// Adds the first wording that other software shares, if there is one.
  TORCHDX_COLD bool add_shared_wording(Report& report, kb::Scene& scene) const {
    if (doubts_.empty() || scene.live) return false;
    Finding doubt = doubts_.findings(scene, 1)[0];
    const bool named = !kb::Circumstances(scene, "").fact("libtorch").value.empty();
    // A build is about one project, but the log of a running program has the errors of many libraries.
    if (named && doubt.recovery == Recovery::none) {
      report.findings.insert(report.findings.begin(), std::move(doubt));
      return true;
    }
    doubt.match = Match::guess;
    doubt.headline.insert(0, named ? "if this comes from LibTorch: " : "if this project links LibTorch: ");
    report.findings.push_back(std::move(doubt));
    report.text = unknown_error_;
    return true;
  }

  TORCHDX_COLD void add_unknown_error(Report& report, kb::Scene& scene) const {
    const bool presumed = unknown_error_.empty() && report.findings.empty() && is_short();
    const std::string context(CleanText(presumed ? buffer_ : unknown_context_).text());
    report.text = presumed ? error_sentence(context) : unknown_error_;
    if (report.text.empty()) return;
    report.text_is_presumed = presumed;
    if (!is_of_other_framework(scene, context)) add_guess(report, base_, scene);
    add_next_step(report, scene, context);
  }

  /// Bytes enough for the message, with its digits, colour codes and escapes, and for the context that it
  /// needs.
  Region region_around(const AnchorIndex::Hit& hit) const {
    const kb::Pattern& pattern = *index_.wording(hit.wording).pattern;
    const bool needs_context = *pattern.nearby != '\0' || *pattern.unless != '\0';
    const std::size_t bytes = needs_context || 2 * hit.span + 256 > reach ? reach : 2 * hit.span + 256;
    return {hit.offset > bytes ? hit.offset - bytes : 0, hit.offset + AnchorIndex::stretch + bytes};
  }

  /// Tallies the messages that start in `[scanned_, limit)`. The buffer around that is context.
  void scan(std::size_t limit) {
    counted_ = scanned_;
    std::vector<AnchorIndex::Hit> hits;
    index_.search(buffer_, hits);
    std::vector<Region> regions;
    for (const AnchorIndex::Hit& hit : hits) {
      Region region = region_around(hit);
      for (; !regions.empty() && regions.back().end >= region.begin; regions.pop_back()) {
        const Region& last = regions.back();
        if (last.begin < region.begin) region.begin = last.begin;
        if (last.end > region.end) region.end = last.end;
      }
      regions.push_back(region);
    }
    for (const Region& region : regions) scan_region(region.begin, region.end, limit);
    line_at(limit);
  }

  TORCHDX_COLD void scan_region(std::size_t begin, std::size_t end, std::size_t limit) {
    const RegionMatches region(std::string_view(buffer_).substr(begin, end - begin), index_);
    const std::string_view text = region.clean().text();
    for (const MessageMatch& match : region.matches()) {
      const std::size_t offset = begin + region.clean().raw_offset(match.begin);
      if (offset < scanned_ || offset >= limit) continue;
      const std::size_t context_begin = offset > reach ? offset - reach : 0;
      const std::string_view context =
          std::string_view(buffer_).substr(context_begin, offset - context_begin + reach);
      const bool echo = in_raise_statement(text, match.begin);
      if (match.wording.entry != &error_markers) {
        (match.doubtful ? doubts_ : tally_)
            .add({*match.wording.entry, *match.wording.pattern, region.values(match), region.quotation(match),
                  context, line_at(offset), echo,
                  is_given_as_cause(context.substr(0, offset - context_begin))});
      } else if (unknown_error_.empty() && !echo) {
        const std::string error = region.values(match).begin()->second;
        // A marker that is only a part of a tag, as in `[ONNXRuntimeError] : 2`, is kept.
        const bool in_tag = is_one_of(error[0], "])") || (match.begin > 0 && is_alnum(text[match.begin - 1]));
        unknown_error_ = in_tag ? squeeze_spaces(region.quotation(match)) : error;
        unknown_context_ = context;
      }
    }
  }

  /// Whether the line that `before` ends in, or the one above it, opens an inner error.
  static bool is_given_as_cause(std::string_view before) {
    before.remove_prefix(before.size() > 400 ? before.size() - 400 : 0);
    const std::size_t line = before.rfind('\n') + 1;
    return contains(before.substr(line), "Caused by:") || contains(before.substr(line), " ---> ") ||
           ends_with(trim(before.substr(0, line)), "Caused by:");
  }

  /// A Python traceback shows the `raise` line before the error itself.
  static bool in_raise_statement(std::string_view text, std::size_t at) {
    const std::string_view before = at > 80 ? text.substr(at - 80, 80) : text.substr(0, at);
    const std::string_view line = before.substr(before.rfind('\n') + 1);
    const std::size_t indent = line.find_first_not_of(' ');
    return indent != npos && starts_with(line.substr(indent), "raise ");
  }

  /// Offsets must not decrease within a block.
  std::size_t line_at(std::size_t offset) {
    line_ += count_lines(std::string_view(buffer_).substr(counted_, offset - counted_));
    counted_ = offset;
    return line_;
  }

  kb::KnowledgeBase base_;
  AnchorIndex index_;
  Tally tally_;
  Tally doubts_;  // Of shared wordings with no sign of LibTorch near them.
  std::string unknown_error_;
  std::string unknown_context_;
  std::string opening_;
  std::string buffer_;
  std::size_t scanned_ = 0;
  std::size_t counted_ = 0;
  std::size_t line_ = 1;
};

}  // namespace detail
TORCHDX_END_NAMESPACE
