#pragma once

// The one door to a GPU: every tool goes through `GpuAccess` before it launches, records or asks anything.

#include <c10/core/DeviceGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <atomic>
#include <optional>
#include <torchdx/detail/base/text.hpp>
#include <torchdx/detail/libtorch/gpu/teardown.hpp>
#include <torchdx/detail/os/cuda_runtime.hpp>

TORCHDX_BEGIN_NAMESPACE
namespace detail {

/// Whether LibTorch's CUDA libraries are loaded by now. Asking LibTorch's own hooks earlier would leave it
/// without CUDA for good.
inline bool has_cuda() { return c10::impl::hasDeviceGuardImpl(c10::kCUDA); }

/// It starts the driver, after which a forked child cannot use CUDA.
inline bool has_gpu() { return has_cuda() && c10::impl::VirtualGuardImpl(c10::kCUDA).deviceCount() > 0; }

inline c10::Stream current_stream(c10::Device device) {
  if (GpuTeardown::has_begun()) return c10::Stream(c10::Stream::DEFAULT, device);
  const c10::Stream stream = c10::impl::VirtualGuardImpl(device.type()).getStream(device);
  GpuTeardown::look_out();
  return stream;
}

/// How often a tool has had to keep out of a CUDA graph.
TORCHDX_SHARED inline std::atomic<std::uint64_t>& captures_met() {
  static std::atomic<std::uint64_t> count{0};
  return count;
}

/// Runs `action`, and tells whether it ended. A fault of the GPU is the host's, which will meet it too.
template <class Action>
bool unless_gpu_fails(const Action& action) {
  try {
    action();
    return true;
  } catch (const c10::Error& error) {
    if (!starts_with(error.what_without_backtrace(), "CUDA error")) throw;
    return false;
  }
}

/// The scope of a tool's own work on a GPU, and whether it may do any. Meanwhile that GPU is the current one,
/// or CUDA would make a context on another, and no call invalidates another thread's capture. For any other
/// kind of device it does nothing.
class GpuAccess {
 public:
  explicit GpuAccess(c10::Device device)
      : GpuAccess(device.is_cuda() ? std::optional(current_stream(device)) : std::nullopt) {}

  explicit GpuAccess(std::optional<c10::Stream> stream) {
    if (!stream) return;
    usable_ = !GpuTeardown::has_begun() && unless_gpu_fails([&] { current_.reset_device(stream->device()); });
    if (!usable_) return;
    const CudaRuntime& cuda = CudaRuntime::get();
    relaxed_ = cuda.exchange_capture_mode != nullptr && cuda.exchange_capture_mode(&outer_mode_) == 0;
    capturing_ = stream->id() != 0 && is_captured(*stream);
    if (capturing_) ++captures_met();
    // Our own launch would take away an error that the host has yet to see.
    usable_ = !capturing_ && (cuda.peek_at_last_error == nullptr || cuda.peek_at_last_error() == 0);
  }

  GpuAccess(const GpuAccess&) = delete;
  GpuAccess& operator=(const GpuAccess&) = delete;
  ~GpuAccess() {
    if (relaxed_) CudaRuntime::get().exchange_capture_mode(&outer_mode_);
  }

  explicit operator bool() const { return usable_; }
  bool capturing() const { return capturing_; }

 private:
  /// Where CUDA cannot be asked, any stream but the default one may be.
  static bool is_captured(const c10::Stream& stream) {
    const CudaRuntime& cuda = CudaRuntime::get();
    if (cuda.handle_of == nullptr || cuda.stream_is_capturing == nullptr) return true;
    int status = 0;
    return cuda.stream_is_capturing(cuda.handle_of(&stream), &status) == 0 && status != 0;
  }

  c10::OptionalDeviceGuard current_;
  int outer_mode_ = CudaRuntime::relaxed_capture;
  bool relaxed_ = false;
  bool capturing_ = false;
  bool usable_ = true;
};

/// Whether work on this device is being recorded into a CUDA graph, so that its values do not exist yet.
inline bool is_capturing(c10::Device device) { return device.is_cuda() && GpuAccess(device).capturing(); }

/// Whether a kernel's fault has ended the use of the GPU. It does not wait.
inline bool has_failed(c10::Stream stream) {
  const GpuAccess access(stream);
  return !access.capturing() && (!access || !unless_gpu_fails([&] { stream.query(); }));
}

/// Whether that fault is a kernel's assertion.
inline bool has_asserted(c10::Stream stream) {
  try {
    if (const GpuAccess access(stream); !access.capturing() && !GpuTeardown::has_begun()) stream.query();
    return false;
  } catch (const c10::Error& error) {
    return contains(error.what_without_backtrace(), "device-side assert triggered");
  }
}

/// The first figure of a GPU's compute capability; 0 if it is not known. It makes no context.
inline int compute_major(c10::Device gpu) {
  const int index =
      gpu.has_index() ? gpu.index() : c10::impl::VirtualGuardImpl(c10::kCUDA).getDevice().index();
  const auto ask = CudaRuntime::get().device_attribute;
  int major = 0;
  return ask != nullptr && ask(&major, CudaRuntime::compute_capability_major, index) == 0 ? major : 0;
}

}  // namespace detail
TORCHDX_END_NAMESPACE
