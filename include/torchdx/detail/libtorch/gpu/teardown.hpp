#pragma once

#include <atomic>
#include <cstdlib>

#include <torchdx/detail/os/pin_library.hpp>

TORCHDX_BEGIN_NAMESPACE
namespace detail {

/// `exit` frees LibTorch's record of the thread's current streams, and later shuts CUDA down. A static
/// destructor or an exit handler that then asks for a stream gets a dangling one, on which the driver
/// crashes.
class GpuTeardown {
 public:
  static bool has_begun() { return on_this_thread() || in_process(); }

  /// Once LibTorch has made that record, so that ours is destroyed first.
  TORCHDX_SHARED static void look_out() {
    struct Lookout {
      ~Lookout() { on_this_thread() = true; }
    };
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wexit-time-destructors"
#endif
    static thread_local const Lookout lookout;
#ifdef __clang__
#pragma clang diagnostic pop
#endif
    [[maybe_unused]] static const int registered =
        (pin_this_library(), std::atexit([] { in_process() = true; }));
  }

 private:
  TORCHDX_SHARED static bool& on_this_thread() {
    static thread_local bool begun = false;
    return begun;
  }

  TORCHDX_SHARED static std::atomic<bool>& in_process() {
    static std::atomic<bool> begun{false};
    return begun;
  }
};

}  // namespace detail
TORCHDX_END_NAMESPACE
