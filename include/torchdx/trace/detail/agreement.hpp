#pragma once

// Whether a recorded failure is the one that an exception tells of. No evidence is better than another's.

#include <c10/util/accumulate.h>
#include <torch/csrc/jit/runtime/jit_exception.h>

#include <torchdx/detail/sequences.hpp>
#include <torchdx/trace/detail/failure.hpp>
#include <torchdx/trace/detail/throw_site.hpp>

namespace torchdx::detail {

/// A failure's stack is taken in `~RecordFunction`, as the exception unwinds. Above the function that owns
/// the record are the same return addresses as at the throw. Empty if the destructor cannot be told.
inline Stack callers_of_record(const Stack& stack) {
  for (std::size_t i = 0; i + 2 < stack.size() && i < 16; ++i) {
    if (starts_with(exported_symbol(stack[i]), "_ZN2at14RecordFunctionD")) {
      Stack callers(stack.begin() + static_cast<std::ptrdiff_t>(i) + 2, stack.end());
      return callers;
    }
  }
  return {};
}

/// Both stacks are cut off at some depth, so they need only agree as far as both go.
inline bool thrown_beneath(const Stack& thrown, const Stack& callers) {
  if (callers.empty()) return false;
  for (auto frame = thrown.begin(); frame != thrown.end(); ++frame) {
    const auto differ = std::mismatch(frame, thrown.end(), callers.begin(), callers.end());
    if (differ.first == thrown.end() || differ.second == callers.end()) return true;
  }
  return false;
}

/// How many different sizes in a sentence are those of the operands. 0, 1 and numbers that count dimensions
/// or arguments say nothing.
inline std::size_t sizes_in_common(std::string_view sentence, const Failure& failure) {
  std::vector<std::int64_t> sizes;
  for (const Operand& operand : failure.operands) {
    const c10::IntArrayRef shape = operand.facts.shape();
    append(sizes, shape);
    sizes.push_back(c10::multiply_integers(shape));
  }
  std::size_t common = 0;
  for (std::size_t i = 0; i < sentence.size(); ++i) {
    if (!is_digit(sentence[i])) continue;
    const std::string_view before = sentence.substr(0, i);
    std::int64_t number = 0;
    for (; i < sentence.size() && is_digit(sentence[i]); ++i)
      number = ((number * 10) + (sentence[i] - '0')) % (1LL << 58);
    const auto follows = [&](std::string_view word) { return ends_with(before, word); };
    constexpr std::string_view counters[] = {"dimension ", "dim ", "number ", "output ",
                                             "version ",   "#",    "groups="};
    if (number < 2 || std::any_of(std::begin(counters), std::end(counters), follows)) continue;
    const auto end = std::remove(sizes.begin(), sizes.end(), number);
    common += end == sizes.end() ? 0 : 1;
    sizes.erase(end, sizes.end());
  }
  return common;
}

/// Whether the line that a TorchScript traceback marks last calls the operator.
inline bool script_line_calls(std::string_view message, const std::string& name) {
  const std::size_t marks = message.rfind('\n', message.rfind("<--- HERE"));
  if (marks == npos || marks == 0 || name.empty()) return false;
  const std::size_t line = message.rfind('\n', marks - 1) + 1;
  return contains(message.substr(line, marks - line), "." + name + "(");
}

/// An exception, as far as it can be compared with failures.
class Claim {
 public:
  /// `known`: an entry explains the sentence.
  Claim(const std::exception& error, std::string_view sentence, bool known)
      : message_(error.what()), sentence_(sentence), site_(message_) {
    // A JITException is the script's own `raise`, and no operator's failure.
    from_script_ = contains(message_, "operation failed in the TorchScript interpreter") &&
                   dynamic_cast<const torch::jit::JITException*>(&error) == nullptr;
    from_worker_ =
        !site_.has_user_frame && (dynamic_cast<const c10::Error*>(&error) != nullptr || !site_.stack.empty());
    bare_message_ = known && site_.stack.empty();
  }

  const ThrowSite& site() const { return site_; }

  /// Whether the exception is LibTorch's at all.
  bool from_libtorch() const { return from_script_ || from_worker_ || bare_message_ || !site_.stack.empty(); }

  /// 0 if they disagree; else higher for a better fit. `just_now`: it was this thread's last call.
  std::size_t fit(const Failure& failure, bool just_now) const {
    const std::size_t common = sizes_in_common(sentence_, failure);
    bool agrees = thrown_beneath(site_.stack, callers_of_record(failure.stack));
    // TorchScript drops the frames, and an intra-op worker's are not the caller's.
    if (from_script_ || from_worker_) agrees = agrees || just_now || common >= 2;
    if (from_script_) agrees = agrees || script_line_calls(message_, failure.name);
    // Some checks throw a plain std::runtime_error, and programs rethrow what_without_backtrace().
    if (bare_message_) agrees = agrees || common >= (just_now ? 1 : 2);
    return agrees ? 1 + common : 0;
  }

 private:
  std::string_view message_;
  std::string_view sentence_;
  ThrowSite site_;
  bool from_script_ = false;
  bool from_worker_ = false;
  bool bare_message_ = false;
};

}  // namespace torchdx::detail
