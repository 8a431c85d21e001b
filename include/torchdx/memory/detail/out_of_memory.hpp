#pragma once

#include <torchdx/detail/libtorch/failure_log.hpp>
#include <torchdx/detectors/leaks.hpp>
#include <torchdx/detectors/ranking.hpp>
#include <torchdx/kb/make_finding.hpp>
#include <torchdx/memory/detail/roles.hpp>
#include <torchdx/report/text.hpp>

TORCHDX_BEGIN_NAMESPACE
namespace detail::memory {

/// Memory as it was when an allocation failed. By the time the exception is caught, the activations are gone.
struct MemoryAtFailure : FailedCall {
  c10::Device device{c10::kCPU};
  std::int64_t requested = -1;  ///< -1 if this is a later state.
  std::string origin;
  MemorySnapshot snapshot;
  std::vector<Leak> growth;
  bool uncertain = false;  ///< For a later state: several failures fit the message.

  static bool repeats(const MemoryAtFailure& /*other*/) { return false; }
};

inline double figure_of(const Finding& finding, std::string_view name) {
  const auto found = finding.values.find(name);
  return found == finding.values.end() ? kb::not_a_number : kb::to_number(found->second);
}

/// The device that ran out, if that is what the finding says. A GPU's index may be unknown.
inline std::optional<c10::Device> exhausted_device(const Finding& finding) {
  if (finding.id == kb::entry_host_out_of_memory.id) return c10::Device(c10::kCPU);
  if (finding.id != kb::entry_cuda_out_of_memory.id) return std::nullopt;
  const double index = figure_of(finding, "gpu");
  return c10::Device(c10::kCUDA, static_cast<c10::DeviceIndex>(index >= 0 && index < 128 ? index : -1));
}

inline bool is_same_failure(const MemoryAtFailure& failure, const Finding& finding, c10::Device device) {
  if (failure.device.type() != device.type() || (device.has_index() && failure.device != device))
    return false;
  // CUDA's message gives the size of the segment that it wanted, to two decimals.
  const double segment = device.is_cpu() ? 0 : 20 * 0x1p20;
  const double said = figure_of(finding, "requested");
  const auto asked = static_cast<double>(failure.requested);
  return said >= 0.99 * asked && said <= 1.01 * asked + segment;
}

/// `activations: 3.00 GiB, of which fc1 (linear) 2.00 GiB, ...`
inline std::string role_line(const MemorySnapshot& snapshot, c10::Device device, MemoryRole role) {
  const std::size_t shown = role == MemoryRole::activations ? 5 : 2;
  std::int64_t total = 0;
  std::vector<std::string> largest;
  for (const MemoryHolding& holding : snapshot.holdings) {
    if (holding.role != role || holding.device != device) continue;
    total += holding.bytes;
    if (largest.size() < shown) largest.push_back(format_size(holding.bytes) + " " + holding.origin);
  }
  if (total == 0) return {};
  return std::string(to_string(role)) + ": " + format_size(total) + ", led by " + join(largest, ", ");
}

/// Whether a note is the first that `add_memory_evidence` writes, for when several trackers live.
inline bool is_memory_note(const std::string& note) { return contains(note, ", tensors on "); }

template <class... Kinds>
Finding leak_finding(const Leak& leak, DetectorList<Kinds...> /*kinds*/) {
  Finding finding;
  const auto judge = [&](const kb::Entry& entry, std::optional<Values> own) {
    if (own) finding = ranked(entry, describe_leak(leak, {}, std::move(*own))).finding;
  };
  (judge(Kinds::entry, Kinds::judge(leak)), ...);
  return finding;
}

/// Makes a leak the cause, if what it has taken is a good part of all that is held.
inline void blame_leak(const std::vector<Leak>& leaks, std::int64_t held, std::int64_t step,
                       Finding& finding) {
  const Leak& leak = leaks[0];
  const double leaked = leak.verdict.bytes_per_step * static_cast<double>(step - leak.verdict.since + 1);
  // What does not fit beside the rest alone is too large, whatever leaks.
  const double requested = figure_of(finding, "requested");
  if (leaked < 0.2 * static_cast<double>(held) || requested > figure_of(finding, "total") ||
      requested > 8 * leaked)
    return;
  const Finding cause = leak_finding(leak, LeakDetectors());
  Values values{{"leak", cause.headline}, {"leak_id", cause.id}};
  if (!leak.location.empty()) values["leak_place"] = leak.location.str();
  advise_again(finding, std::move(values));
  finding.causes.resize(1);
  if (!cause.causes.empty()) finding.causes[0] += " " + cause.causes[0];
  finding.checks.resize(1);
  finding.fixes = cause.fixes;
  finding.fix_causes.clear();
}

/// Adds what held the memory, and whether it had been growing.
inline void add_memory_evidence(MemoryAtFailure failure, Finding& finding) {
  std::vector<std::string>& notes = finding.evidence.notes;
  const c10::Device device = failure.device;
  MemorySnapshot& snapshot = failure.snapshot;
  const std::string step = "step " + std::to_string(snapshot.step + 1);
  if (failure.requested >= 0) {
    const double allocated = figure_of(finding, "allocated");  // Rounded: a remainder of 1% means nothing.
    if (allocated > 1.01 * static_cast<double>(snapshot.bytes(device)) && allocated < 0x1p62) {
      add_untracked(snapshot, device, std::llround(allocated));
    }
    notes.push_back("When " + failure.origin + " asked for " + format_size(failure.requested) + " in " +
                    step + ", tensors on " + device.str() + " held " + format_size(snapshot.bytes(device)) +
                    ".");
  } else {
    notes.push_back(
        (failure.uncertain ? "Several failures fit this message." : "The failure itself was not seen.") +
        (" Now, in " + step) + ", tensors on " + device.str() + " hold " +
        format_size(snapshot.bytes(device)) + ".");
  }
  for (int role = 0; role <= static_cast<int>(MemoryRole::workspaces); ++role) {
    std::string line = role_line(snapshot, device, static_cast<MemoryRole>(role));
    if (!line.empty()) notes.push_back(std::move(line));
  }

  const auto elsewhere = [&](const Leak& leak) {
    return leak.key.device != device || leak.verdict.until != 0;
  };
  failure.growth.erase(std::remove_if(failure.growth.begin(), failure.growth.end(), elsewhere),
                       failure.growth.end());
  const std::vector<Leak> leaks = by_line(failure.growth, 64);
  for (const Leak& leak : leaks)
    notes.push_back("It had been growing: " + one_line(leak_finding(leak, LeakDetectors())));
  if (!leaks.empty()) return blame_leak(leaks, snapshot.bytes(device), snapshot.step, finding);
  notes.emplace_back(snapshot.step < 5 ? "Too few steps had ended to tell whether it was growing."
                                       : "It had not been growing from step to step.");
}

/// Keeps the state of memory at each failed allocation, for `explain`.
class OutOfMemoryMeter final : public Meter {
 public:
  explicit OutOfMemoryMeter(Meters& meters)
      : failures_(std::make_shared<Failures>(meters.get<MemoryMeter>().state())), allocations_(*failures_) {}

  std::shared_ptr<Observer> observer() override { return failures_; }

 private:
  class Failures final : public Observer, public AllocationSink {
   public:
    explicit Failures(std::shared_ptr<MemoryState> state) : state_(std::move(state)) {}

    std::unique_ptr<ThreadObserver> for_thread() override { return nullptr; }

    void on_out_of_memory(c10::Device device, std::int64_t bytes) override {
      MemoryAtFailure failure = present_state(device);
      failure.requested = bytes;
      failure.origin = state_->ledger.key_for(current_call(), device).label();
      log_.add(std::move(failure), Hub::this_thread() == nullptr ? 0 : Hub::this_thread()->calls());
    }

    void add_evidence(const Thrown& thrown, Report& report) override {
      for (Finding& finding : report.findings) {
        const std::optional<c10::Device> device = exhausted_device(finding);
        const std::vector<std::string>& notes = finding.evidence.notes;
        if (device && std::none_of(notes.begin(), notes.end(), is_memory_note))
          add_memory_evidence(state_for(thrown, finding, *device), finding);
      }
    }

   private:
    MemoryAtFailure present_state(c10::Device device) const {
      return {{},
              device,
              -1,
              "",
              take_snapshot(state_->ledger, state_->parameters),
              find_leaks(state_->ledger, state_->growth, /*suspects_too=*/true)};
    }

    MemoryAtFailure state_for(const Thrown& thrown, const Finding& finding, c10::Device device) {
      const auto failures = log_.candidates(thrown, [&](const MemoryAtFailure& failure) {
        return is_same_failure(failure, finding, device) ? Fit::yes : Fit::no;
      });
      if (failures.size() == 1) return *failures[0];
      const SinkLock lock;
      if (device.is_cuda() && !device.has_index()) {
        const std::deque<DeviceTotals>& devices = state_->ledger.devices;
        const auto used = std::find_if(devices.begin(), devices.end(),
                                       [](const DeviceTotals& totals) { return totals.device.is_cuda(); });
        device = used == devices.end() ? c10::Device(c10::kCUDA, 0) : used->device;
      }
      MemoryAtFailure now = present_state(device);
      now.uncertain = !failures.empty();
      // watch asks at the throw itself, before the allocator has returned.
      if (const double said = figure_of(finding, "requested");
          failures.empty() && current_call() != nullptr && said >= 0 && said < 0x1p62) {
        now.requested = std::llround(said);
        now.origin = state_->ledger.key_for(current_call(), device).label();
      }
      return now;
    }

    std::shared_ptr<MemoryState> state_;
    FailureLog<MemoryAtFailure> log_{8};
  };

  std::shared_ptr<Failures> failures_;
  AllocationSubscription allocations_;
};

}  // namespace detail::memory
TORCHDX_END_NAMESPACE
