#pragma once

#include <chrono>

#include <torchdx/detail/base/duration.hpp>
#include <torchdx/detail/libtorch/memory/cuda_memory.hpp>
#include <torchdx/detail/libtorch/memory/state.hpp>
#include <torchdx/detail/libtorch/meter.hpp>
#include <torchdx/detail/os/process_memory.hpp>

TORCHDX_BEGIN_NAMESPACE
namespace detail::memory {

/// What it takes to say when memory runs out.
struct Outlook {
  std::map<std::string, std::int64_t> room;  ///< By device: how much more fits beside a step's own needs.
  double seconds_per_step = 0;

  /// With no forecast where the room is not known.
  Values values(c10::Device device, double bytes_per_step) const {
    Values values{{"device", device.str()}, {"bytes_per_step", std::to_string(std::llround(bytes_per_step))}};
    const auto found = room.find(device.str());
    if (found == room.end() || bytes_per_step <= 0) return values;
    const double steps = static_cast<double>(found->second) / bytes_per_step;
    values["steps_left"] = std::to_string(std::llround(steps));
    values["time_left"] = format_duration(steps * seconds_per_step);
    return values;
  }
};

inline std::vector<DeviceMemory> gpu_statistics() {
  GpuAdapter* gpu = gpu_adapter();
  if (gpu == nullptr) return {};
  gpu->attach();
  return gpu->statistics();
}

/// Follows tensor memory by origin, and the size of the process.
class MemoryMeter final : public Meter {
 public:
  explicit MemoryMeter(Meters& meters)
      : meters_(meters),
        state_(std::make_shared<MemoryState>(meters.settings.leak_patience)),
        allocations_(*state_) {}

  std::shared_ptr<Observer> observer() override { return state_; }

  /// Under the `SinkLock`.
  const std::shared_ptr<MemoryState>& state() const { return state_; }

  /// Whether something new began to grow a moment ago.
  bool has_news() const { return announce_at_ == state_->step; }

  /// The fastest first. Growth that has levelled off is left out. Slow when there are any.
  std::vector<Leak> leaks() const {
    std::vector<Leak> leaks;
    {
      const SinkLock lock;
      leaks = find_leaks(state_->ledger, state_->growth, /*suspects_too=*/false);
    }
    if (inferred_) leaks.erase(std::remove_if(leaks.begin(), leaks.end(), may_be_one_request), leaks.end());
    return by_line(std::move(leaks), meters_.settings.min_leak_rate);
  }

  MemoryStatus status() const {
    DeviceMemory host;
    host.process = private_resident_bytes();
    host.free = available_host_bytes();
    {
      const SinkLock lock;
      const DeviceTotals& totals = state_->ledger.totals_for(c10::kCPU);
      host.allocated = totals.live.bytes;
      host.blocks = totals.live.blocks;
      host.peak = totals.peak;
    }
    MemoryStatus status{{host}};
    for (DeviceMemory& gpu : gpu_statistics()) {
      gpu_adapter()->ask_driver(gpu);
      status.devices.push_back(gpu);
    }
    return status;
  }

  Outlook outlook() const {
    const MemoryStatus now = status();
    Outlook outlook;
    const SinkLock lock;
    for (const DeviceMemory& memory : now.devices) {
      if (memory.free < 0) continue;
      const DeviceTotals& totals = state_->ledger.totals_for(memory.device);
      const std::int64_t cached = memory.reserved < 0 ? 0 : memory.reserved - memory.allocated;
      const std::int64_t step_needs = (std::max)(totals.last_step_peak - totals.live.bytes, std::int64_t{0});
      outlook.room[memory.device.str()] = (std::max)(memory.free + cached - step_needs, std::int64_t{0});
    }
    const std::chrono::duration<double> elapsed = last_step_end_ - first_step_end_;
    outlook.seconds_per_step =
        elapsed.count() / static_cast<double>((std::max)(state_->ledger.step() - 1, std::int64_t{1}));
    return outlook;
  }

  void watch(const ModelLayers& layers) override {
    const SinkLock lock;
    for (const ModelLayer& layer : layers) {
      for (const auto& parameter : layer.parameters) state_->parameters.add(parameter.second, nullptr);
      for (const auto& buffer : layer.buffers) state_->parameters.add(buffer.second, nullptr);
    }
  }

  void end_step(const Step& ended) override {
    MemoryState& state = *state_;
    AllocatorHooks::instance().refresh();
    const GpuAdapter* gpu = gpu_adapter();
    const std::vector<DeviceMemory> untraced =
        gpu != nullptr && !gpu->traces() ? gpu_statistics() : std::vector<DeviceMemory>();
    const std::int64_t resident =
        state.process.wants(state.step + 1) && !has_thread_sanitizer() ? private_resident_bytes() : -1;

    const SinkLock lock;
    if (std::exchange(inferred_, ended.inferred) && !ended.inferred) state.growth.start_anew();
    for (const DeviceMemory& memory : untraced) state.growth.observe_statistics(memory);
    bool news = state.growth.end_step();
    const std::int64_t step = state.step = state.ledger.step();
    state.sampling = state.growth.sampling();
    state.history.record(state.ledger);
    if (meters_.sampler.close()) state.parameters.purge();
    if (resident >= 0) {
      constexpr std::int64_t bytes_beside_block = 512;  // Its tensor, its storage and our record.
      const auto overhead = static_cast<std::int64_t>(state.ledger.blocks.size()) * bytes_beside_block;
      const bool was_found = state.process.found();
      const DeviceTotals& host = state.ledger.totals_for(c10::kCPU);
      state.process.observe(step, resident, host.peak + overhead, host.peak - host.live.bytes);
      news = news || (state.process.found() && !was_found);
    }
    last_step_end_ = Clock::now();
    if (step == 1) first_step_end_ = last_step_end_;
    // The origins of one leak can be decided a step or two apart.
    if (news && announce_at_ < step) announce_at_ = step + 2;
  }

  void begin_step() override { state_->surveying = meters_.sampler.close(); }

  void add_notes(std::vector<std::string>& notes) const override {
    note_bypassed_allocator(notes);
    const c10::DeviceType type = state_->untracked_device;
    if (type == c10::kCPU) return;
    const char* reason = type == c10::kCUDA
                             ? "that needs LibTorch 2.1 or later, and CUDA's headers on the include path."
                             : "only the CPU and CUDA are.";
    notes.push_back("Memory on " + c10::Device(type).str() + " is not tracked: " + reason);
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// An inferred step may be one token of a request. Its cache and its recurrent state grow on purpose, and
  /// what it collects is freed at its end.
  static bool may_be_one_request(const Leak& leak) {
    return leak.cause == LeakCause::concatenation || leak.cause == LeakCause::carried ||
           (leak.blocks_held < 4 && leak.cause != LeakCause::summed);
  }

  const Meters& meters_;
  std::shared_ptr<MemoryState> state_;
  AllocationSubscription allocations_;
  bool inferred_ = false;
  Clock::time_point first_step_end_;
  Clock::time_point last_step_end_;
  std::int64_t announce_at_ = -1;
};

}  // namespace detail::memory
TORCHDX_END_NAMESPACE
