#include <algorithm>
#include <csignal>
#include <filesystem>

#include <torchdx/compat/fingerprint.hpp>
#include <torchdx/detail/os/user_location.hpp>
#include <torchdx/run/death.hpp>
#include <torchdx/watch/crash.hpp>
#include <torchdx/watch/threads.hpp>

namespace torchdx::cli {
namespace {

using detail::concat;

constexpr std::uint64_t kibibyte = 1024;
constexpr std::uint64_t mebibyte = 1024 * kibibyte;

/// Whether the program's own handler was at work on an earlier fault, which is then the one that counts.
bool is_in_handler(const watch::Crash& crash, ProcessImage& image) {
  if (crash.handled.signal == 0) return false;
  if (crash.now.signal == crash.handled.signal && crash.now.registers.pc == crash.handled.registers.pc)
    return true;
  const std::vector<std::uint64_t> stack = image.unwind(crash.now.registers);
  return std::any_of(stack.begin(), stack.end(),
                     [&](std::uint64_t address) { return crash.handler_return - address <= 1; });
}

class Examination {
 public:
  Examination(const watch::Crash& crash, const watch::Fault& fault, ProcessImage& image)
      : crash_(crash), fault_(fault), image_(image), stack_(image.frames_at(image.unwind(fault.registers))) {}

  SeenCrash conclude() {
    if (user_frame(stack_) == nullptr && has_openmp(stack_)) continue_in_caller();
    marked_ = user_frame(stack_);
    add_operator();
    const bool is_decided = fault_.signal == SIGABRT ? judge_abort() : judge_fault();
    if (marked_ != nullptr) evidence_.location = marked_->location;
    evidence_.table = stack_table(stack_, marked_);
    const std::string program = files_.empty() ? "" : files_[0];
    evidence_.notes.insert(evidence_.notes.begin(),
                           concat("signal: ", death_of({0, fault_.signal}).value().values.at("signal"),
                                  has_address() ? " at address " + hexadecimal(fault_.address) : "",
                                  ", in process ", std::to_string(image_.process()), " (",
                                  std::filesystem::path(program).filename().string(), ")"));
    if (marked_ != nullptr && marked_->location.line == 0)
      evidence_.notes.emplace_back("The program has no line numbers: compile it with -g to get them.");
    return {image_.process(), fault_.signal, values_, evidence_, is_decided};
  }

 private:
  /// A signal that was sent has none, and nor has a pointer that is no address at all.
  bool has_address() const { return fault_.code > 0 && fault_.code != SI_KERNEL; }

  /// A worker's stack ends in the OpenMP runtime. The thread that gave it the work has the user's line.
  void continue_in_caller() {
    std::vector<Thread> callers = threads_of(image_);
    const auto is_other = [](const Thread& thread) {
      return !has_openmp(thread.stack) || user_frame(thread.stack) == nullptr;
    };
    callers.erase(std::remove_if(callers.begin(), callers.end(), is_other), callers.end());
    if (callers.size() != 1) return;
    const Frames& theirs = callers[0].stack;
    stack_.erase(std::find_if(stack_.begin(), stack_.end(), std::mem_fn(&Frame::is_openmp)) + 1,
                 stack_.end());
    stack_.insert(stack_.end(),
                  std::find_if(theirs.rbegin(), theirs.rend(), std::mem_fn(&Frame::is_openmp)).base(),
                  theirs.end());
    evidence_.notes.emplace_back(
        "An OpenMP worker crashed. The frames below its runtime's are of the thread that called.");
  }

  /// The thread's own, or for a worker the only one there is.
  const watch::OpenOperator* open_operator(const std::vector<watch::OpenOperator>& slots) const {
    std::vector<const watch::OpenOperator*> open;
    for (const watch::OpenOperator& slot : slots) {
      if (slot.thread == 0 || slot.name == nullptr) continue;
      if (slot.thread == crash_.pthread) return &slot;
      open.push_back(&slot);
    }
    return open.size() == 1 && has_openmp(stack_) ? open[0] : nullptr;
  }

  void add_operator() {
    std::vector<watch::OpenOperator> slots(
        crash_.open_operators == nullptr ? 0 : watch::OpenOperator::max_threads);
    for (std::size_t i = 0; i < slots.size(); ++i)
      image_.read(reinterpret_cast<std::uintptr_t>(crash_.open_operators + i), slots[i]);
    const watch::OpenOperator* open = open_operator(slots);
    const std::string name = open != nullptr ? image_.read_text(open->name) : operator_in(stack_);
    if (name.empty()) return;
    const std::string layer = open != nullptr ? image_.read_text(open->layer) : "";
    values_["operator"] = name;
    if (!layer.empty()) values_["layer"] = layer;
    evidence_.notes.push_back("operator: " + name + (layer.empty() ? "" : ", in " + layer));
    for (int i = 0; open != nullptr && i < std::min(open->operands, watch::OpenOperator::max_operands); ++i) {
      std::vector<std::int64_t> sizes(static_cast<std::size_t>(std::clamp(open->ranks[i], 0, 16)));
      for (std::size_t axis = 0; axis < sizes.size(); ++axis)
        image_.read(reinterpret_cast<std::uintptr_t>(open->sizes[i] + axis), sizes[axis]);
      evidence_.notes.push_back("operand: " + detail::format_shape(sizes));
    }
  }

  bool decide(const char* name, std::string value) {
    values_[name] = std::move(value);
    return true;
  }

  /// The user's function, or else the innermost that has a name.
  std::string culprit() const {
    const Frame* frame = marked_ != nullptr && !marked_->name.empty()
                             ? marked_
                             : find_frame(stack_, [](const Frame& one) { return !one.name.empty(); });
    return frame == nullptr ? "the program" : frame->location.function;
  }

  /// The first frame that is not the C or C++ runtime's, which only do as they are told.
  const Frame* acting_frame() const {
    return find_frame(stack_, [](const Frame& frame) {
      const std::string stem = compat::library_stem(frame.object);
      return !stem.empty() && stem != "libc" && stem != "libstdc++" && stem != "libgcc_s" &&
             stem != "libpthread";
    });
  }

  bool judge_abort() {
    if (find_function(stack_, {"std::terminate"}) != nullptr) return decide("uncaught_in", culprit());
    return judge_exit() || judge_openmp() || decide("aborted_in", culprit());
  }

  bool judge_fault() {
    if (fault_.code <= 0) return fault_.signal == SIGSEGV && decide("sent", "1");
    const Frame* acting = acting_frame();
    const bool in_library = acting != nullptr && detail::is_library_object(acting->object);
    if (fault_.signal == SIGFPE)
      return decide(fault_.code != FPE_INTDIV ? "trapped_in"
                    : in_library              ? "called_from"
                                              : "crashed_in",
                    culprit());
    constexpr std::uint16_t ud2 = 0x0B0F;  // What an x86 compiler puts where the program must not get.
    if (std::uint16_t instruction = 0; fault_.signal == SIGILL)
      return image_.read(fault_.registers.pc, instruction) && instruction == ud2 &&
             decide("trapped_in", culprit());
    if (fault_.signal != SIGSEGV) return fault_.signal == SIGBUS;
    if (judge_overflow() || judge_device_memory() || judge_shadowed() || judge_exit() || judge_holder() ||
        judge_openmp())
      return true;
    if (is_near_null()) return decide("null_in", culprit());
    return decide(in_library ? "called_from" : "crashed_in", culprit());
  }

  bool is_near_null() const { return has_address() && fault_.address < 4 * kibibyte; }

  bool judge_overflow() {
    const std::uint64_t top = fault_.registers.values[watch::Registers::stack_pointer];
    const Mapping* stack = image_.mapping_at(top);
    const bool is_off_stack = stack == nullptr || stack->access[1] != 'w';
    if (!has_address() || (!is_off_stack && top - fault_.address > 4 * kibibyte)) return false;
    std::map<std::string, int> calls;
    for (const Frame& frame : stack_) ++calls[frame.name];
    const auto repeats = [&](const Frame& frame) { return !frame.name.empty() && calls[frame.name] >= 8; };
    const Frame* own =
        find_frame(stack_, [&](const Frame& frame) { return repeats(frame) && frame.is_users(); });
    const Frame* recursive = own != nullptr ? own : find_frame(stack_, repeats);
    if (recursive != nullptr) values_["recursive"] = recursive->location.function;
    return decide("overflowed_in", recursive != nullptr ? recursive->location.function : culprit());
  }

  /// CUDA gives each allocation an address in a large range that it reserves and the host may not touch. The
  /// reserve behind one of malloc's arenas looks the same, but ends on a multiple of its size.
  bool judge_device_memory() {
    constexpr std::uint64_t arena = 64 * mebibyte;
    const Mapping* range = has_address() ? image_.mapping_at(fault_.address) : nullptr;
    if (range == nullptr || !detail::starts_with(range->access, "---") ||
        range->end - range->start < 2 * mebibyte)
      return false;
    const bool is_arena =
        range->end % arena == 0 && range->end - range->start < arena && range->start % (2 * mebibyte) != 0;
    const bool is_anonymous = range->path.empty() || detail::starts_with(range->path, "/dev/nvidia");
    return is_anonymous && !is_arena &&
           !loaded([](std::string_view stem) { return stem == "libcuda"; }).empty() &&
           decide("device_read_in", culprit());
  }

  /// Some builds of LibTorch export their own copy of std::filesystem, which the program then gets.
  bool judge_shadowed() {
    const auto is_libtorch = [](const Frame& frame) {
      const std::string stem = compat::library_stem(frame.object);
      return detail::starts_with(stem, "libtorch") || detail::starts_with(stem, "libc10");
    };
    const Frame* entered = acting_frame();
    if (entered == nullptr || !is_libtorch(*entered)) return false;
    while (entered != &stack_.back() && is_libtorch(entered[1])) ++entered;
    return detail::starts_with(entered->location.function, "std::filesystem::") &&
           decide("shadowed", entered->location.function);
  }

  bool judge_exit() {
    const auto is_exit = [](const Frame& frame) {
      return frame.name == "exit" || frame.name == "__cxa_finalize";
    };
    if (find_frame(stack_, is_exit) != nullptr) {
      const Frame* destructor =
          find_frame(stack_, [](const Frame& frame) { return frame.is_users() && frame.names({"::~"}); });
      return decide("destroyed_in", destructor != nullptr ? destructor->location.function : culprit());
    }
    return crash_.is_exiting && &fault_ == &crash_.now && crash_.thread_id != image_.process() &&
           decide("left_running", culprit());
  }

  /// A `forward` that reads a member of a null `this`, before any kernel runs. The user's own may follow any
  /// pointer, so there it must be a tensor or a layer, beyond the base class. For a virtual `forward` the
  /// holder itself reads the table at 0.
  bool judge_holder() {
    constexpr std::uint64_t smallest_base = 128;
    if (!is_near_null() || stack_.empty()) return false;
    if (fault_.address == 0 && stack_[0].names({"ModuleHolder<"})) return decide("empty_holder", "a module");
    const auto is_forward = [](const Frame& frame) {
      return detail::ends_with(frame.location.function, "::forward");
    };
    const Frame* callee = find_frame(stack_, [&](const Frame& frame) {
      return frame.is_users() || is_forward(frame) || frame.names({"at::native::"});
    });
    if (callee == nullptr || !is_forward(*callee) ||
        (callee->is_users() ? fault_.address < smallest_base || callee == stack_.data()
                            : !detail::starts_with(callee->location.function, "torch::nn::")))
      return false;
    marked_ = user_frame(stack_, static_cast<std::size_t>(callee - stack_.data()) + 1);
    std::string type = callee->location.function.substr(0, callee->location.function.rfind("::"));
    if (detail::ends_with(type, "Impl")) type.resize(type.size() - 4);
    return decide("empty_holder", type);
  }

  /// Two runtimes are common and mostly harmless, so the crash must be in one of them.
  bool judge_openmp() {
    const std::vector<std::string> runtimes = loaded(compat::is_openmp_library);
    if (runtimes.size() < 2) return false;
    const Frame* acting = acting_frame();
    if (acting != nullptr && acting->is_openmp()) return decide("runtimes", detail::join(runtimes, " and "));
    if (has_openmp(stack_)) evidence_.notes.push_back("OpenMP runtimes: " + detail::join(runtimes, " and "));
    return false;
  }

  std::vector<std::string> loaded(bool (*is_wanted)(std::string_view stem)) const {
    std::vector<std::string> files = files_;
    const auto is_other = [&](const std::string& file) { return !is_wanted(compat::library_stem(file)); };
    files.erase(std::remove_if(files.begin(), files.end(), is_other), files.end());
    return files;
  }

  const watch::Crash& crash_;
  const watch::Fault& fault_;
  ProcessImage& image_;
  std::vector<std::string> files_ = files_in(image_.mappings());
  Frames stack_;
  const Frame* marked_ = nullptr;
  Values values_;
  Evidence evidence_;
};

}  // namespace

std::optional<SeenCrash> examine_crash(const watch::Crash& crash, ProcessImage& image) {
  const watch::Fault& fault = is_in_handler(crash, image) ? crash.handled : crash.now;
  if (!death_of({0, fault.signal})) return {};
  return Examination(crash, fault, image).conclude();
}

}  // namespace torchdx::cli
