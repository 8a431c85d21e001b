#pragma once

// Registers the CUDA adapter in each unit that can compile it. A CPU build of LibTorch has c10/cuda's headers
// too, but not the generated one. The allocator is reached through virtual calls alone, so nothing more is
// linked.

#include <torchdx/detail/libtorch/memory/allocator_hooks.hpp>

#if !defined(TORCHDX_NO_CUDA) && TORCHDX_TORCH_AT_LEAST(2, 1) && \
    __has_include(<c10/cuda/impl/cuda_cmake_macros.h>) && \
    __has_include(<cuda.h>) && __has_include(<cuda_runtime.h>) && __has_include(<crt/host_config.h>)

#include <ATen/Context.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include <torchdx/detail/os/nvml.hpp>

TORCHDX_BEGIN_NAMESPACE
namespace detail {

class CudaAdapter final : public GpuAdapter {
 public:
  /// Never starts CUDA itself: that would cost a CPU program memory, and the use of `fork`.
  void attach() override {
    if (attached_.load(std::memory_order_relaxed) || !has_cuda()) return;
    if (allocator_ == nullptr) allocator_ = find_allocator();
    if (allocator_ == nullptr || !allocator_.load()->initialized() || attached_.exchange(true)) return;
    try {
      wait_for_start();
      device_count_ = at::detail::getCUDAHooks().getNumGPUs();
#if TORCHDX_TORCH_AT_LEAST(2, 2)
      allocator_.load()->attachAllocatorTraceTracker([](const auto& entry) { forward(entry); });
#else
      traces_ = false;
#endif
    } catch (const std::exception&) {  // cudaMallocAsync and plugged-in allocators have no trace.
      traces_ = false;
    }
  }

  bool traces() const override { return traces_; }

  bool is_bypassed() override {
    if (!attached_) return false;
#if TORCHDX_TORCH_AT_LEAST(2, 6)
    if (!allocator_.load()->isEnabled()) return true;
#endif
    // Releases differ in which values switch it off, so its figures decide.
    return std::getenv("PYTORCH_NO_CUDA_MEMORY_CACHING") != nullptr && statistics().empty();
  }

  std::vector<DeviceMemory> statistics() override {
    std::vector<DeviceMemory> devices;
    try {
      for (int i = 0; i < device_count_; ++i) {
        const auto index = static_cast<c10::DeviceIndex>(i);
        const auto stats = allocator_.load()->getDeviceStats(index);
        if (stats.reserved_bytes[all_pools].peak == 0) continue;
        devices.push_back({{c10::kCUDA, index},
                           stats.allocated_bytes[all_pools].current,
                           stats.allocation[all_pools].current,
                           stats.allocated_bytes[all_pools].peak,
                           stats.reserved_bytes[all_pools].current});
      }
    } catch (const std::exception&) {  // A plugged-in allocator may have no statistics either.
      device_count_ = 0;
    }
    return devices;
  }

  void ask_driver(DeviceMemory& memory) override {
    if (GpuTeardown::has_begun()) return;
    static const auto* const nvml = new Nvml;
    const DriverMemory driver = nvml->memory(cuda_pci_address(memory.device.index()));
    memory.process = driver.process;
    memory.free = driver.free;
    memory.total = driver.total;
#if TORCHDX_TORCH_AT_LEAST(2, 10)
    try {
      // CUDA's own figures need no NVML, and are right for a MIG slice too.
      const GpuAccess access(memory.device);
      const auto [free, total] = allocator_.load()->getMemoryInfo(memory.device.index());
      memory.free = static_cast<std::int64_t>(free);
      memory.total = static_cast<std::int64_t>(total);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): NVML's figures stand.
    }
#endif
  }

 private:
  using Allocator = c10::cuda::CUDACachingAllocator::CUDAAllocator;
  static constexpr std::size_t all_pools = 0;

  /// Null until libtorch_cuda is loaded.
  static Allocator* find_allocator() {
    if (!at::CUDAHooksRegistry()->Has("CUDAHooks")) return nullptr;
    try {
      return static_cast<Allocator*>(at::detail::getCUDAHooks().getCUDADeviceAllocator());
    } catch (const std::exception&) {
      return nullptr;
    }
  }

  /// The allocator calls itself initialized while another thread may still be filling it in.
  static void wait_for_start() {
#if TORCHDX_TORCH_AT_LEAST(2, 6)
    at::globalContext().lazyInitDevice(c10::kCUDA);
#else
    at::globalContext().lazyInitCUDA();
#endif
  }

  /// A template because releases keep `TraceEntry` in different namespaces.
  template <class TraceEntry>
  static void forward(const TraceEntry& entry) {
    const c10::Device device(c10::kCUDA, static_cast<c10::DeviceIndex>(entry.device_));
    const auto* address = reinterpret_cast<const void*>(entry.addr_);  // NOLINT(performance-no-int-to-ptr)
    const auto bytes = static_cast<std::size_t>(entry.size_);
    if (entry.action_ == TraceEntry::ALLOC) AllocatorHooks::instance().allocated(device, address, bytes);
    if (entry.action_ == TraceEntry::FREE_REQUESTED) AllocatorHooks::instance().freed(address);
    if (entry.action_ == TraceEntry::OOM) AllocatorHooks::instance().out_of_memory(device, bytes);
  }

  std::atomic<Allocator*> allocator_{nullptr};
  std::atomic<bool> attached_{false};
  std::atomic<bool> traces_{true};
  std::atomic<int> device_count_{0};
};

inline GpuAdapter* make_cuda_adapter() { return new CudaAdapter; }

/// LibTorch's CUDA hooks may not be registered yet when this runs, so the adapter is made later.
inline const bool cuda_adapter_offered = offer_gpu_adapter(make_cuda_adapter);

}  // namespace detail
TORCHDX_END_NAMESPACE

#endif
