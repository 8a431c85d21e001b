#pragma once

#include <torch/arg.h>

#include <torchdx/detail/finding_log.hpp>
#include <torchdx/detail/libtorch/cuda_memory.hpp>
#include <torchdx/detail/libtorch/error.hpp>
#include <torchdx/detail/sequences.hpp>
#include <torchdx/kb/make_finding.hpp>
#include <torchdx/memory/detail/ledger.hpp>
#include <torchdx/memory/status.hpp>

namespace torchdx {

struct MemoryLeakGuardOptions {
  /// How many bytes may stay on each device.
  TORCH_ARG(std::int64_t, tolerance) = 0;
  /// If there is one, the destructor checks too, and gives it the findings.
  TORCH_ARG(FindingHandler, on_finding);
};

/// Checks that a block of code gives back the tensor memory that it takes, on all threads. It takes a stack
/// for every allocation, so it is for tests.
///
///     torchdx::MemoryLeakGuard guard;
///     serve(request);
///     guard.check();
class MemoryLeakGuard {
 public:
  explicit MemoryLeakGuard(const MemoryLeakGuardOptions& options = {})
      : options_(options), state_(std::make_shared<State>()), calls_(state_), allocations_(*state_) {
    TORCH_CHECK(options.tolerance() >= 0, "MemoryLeakGuard: tolerance must be 0 or more, but is ",
                options.tolerance());
  }

  /// Does not check while an exception unwinds.
  ~MemoryLeakGuard() {
    if (!options_.on_finding() || std::uncaught_exceptions() > exceptions_) return;
    try {
      for (const Finding& finding : report().findings) options_.on_finding()(finding);
    } catch (...) {  // NOLINT(bugprone-empty-catch): a destructor must not throw.
    }
  }

  /// Accepts what is held now. From here on, the block may replace it with as much again.
  void restart() {
    const detail::SinkLock lock;
    for (const detail::memory::Origin& origin : state_->ledger.origins)
      accepted_[&origin] = origin.live.bytes;
  }

  /// A finding for each device on which memory has stayed.
  Report report() const {
    Report report;
    for (const auto& [device, origins] : kept_by_device()) {
      std::int64_t total = 0;
      for (const Kept& kept : origins) total += kept.bytes;
      if (total <= options_.tolerance()) continue;
      Evidence evidence{detail::user_location(origins[0].stack), {}, {}};
      for (const Kept& kept : origins) {
        if (kept.bytes <= 0 || evidence.table.size() == 6) break;
        evidence.table.push_back(
            {kept.origin, detail::format_size(kept.bytes), detail::user_location(kept.stack).str()});
      }
      Values values{{"kept_bytes", std::to_string(total)}, {"device", device}, {"origin", origins[0].origin}};
      report.findings.push_back(make_finding("memory-not-returned", std::move(values), std::move(evidence)));
    }
    return report;
  }

  /// Throws the report as a `torchdx::Error` if it has a finding.
  void check() const {
    Report found = report();
    if (!found.findings.empty()) detail::throw_report(std::move(found));
  }

 private:
  struct Kept {
    std::string origin;
    std::int64_t bytes;
    detail::Stack stack;
  };

  /// As an observer it only keeps the hub naming calls, and notices when a GPU comes into use.
  struct State final : detail::Observer, detail::AllocationSink {
    struct OnThread final : detail::ThreadObserver {
      detail::GpuAdapter* gpu = detail::gpu_adapter();
      void on_enter(const detail::Call& /*call*/) override {
        if (gpu != nullptr) gpu->attach();
      }
    };

    detail::memory::Ledger ledger;

    State() { ledger.sample_all = true; }
    std::unique_ptr<detail::ThreadObserver> for_thread() override { return std::make_unique<OnThread>(); }
    void on_allocate(c10::Device device, const void* address, std::int64_t bytes) override {
      ledger.add(device, address, bytes);
    }
    void on_free(const void* address) override { ledger.remove(address); }
  };

  /// Each origin's change, largest first, with the stack of its largest block.
  std::map<std::string, std::vector<Kept>> kept_by_device() const {
    const detail::SinkLock lock;
    const detail::memory::Ledger& ledger = state_->ledger;
    std::map<const detail::memory::Origin*, std::pair<std::pair<std::int64_t, std::uint64_t>, detail::Stack>>
        largest;
    for (const auto& [address, sample] : ledger.samples) {
      const detail::memory::Ledger::Block& block = *ledger.find(address);
      auto& known = largest[block.origin];
      if (std::pair(block.bytes, block.serial) > known.first)
        known = {{block.bytes, block.serial}, sample.stack};
    }
    std::map<std::string, std::vector<Kept>> devices;
    for (const detail::memory::Origin& origin : ledger.origins) {
      if (origin.key.marking == detail::memory::Marking::expected) continue;
      const auto before = accepted_.find(&origin);
      const std::int64_t change = origin.live.bytes - (before == accepted_.end() ? 0 : before->second);
      devices[origin.key.device.str()].push_back({origin.key.label(), change, largest[&origin].second});
    }
    for (auto& device : devices) {
      detail::sort_stably(device.second, [](const Kept& a, const Kept& b) { return a.bytes > b.bytes; });
    }
    return devices;
  }

  MemoryLeakGuardOptions options_;
  int exceptions_ = std::uncaught_exceptions();
  std::shared_ptr<State> state_;
  std::map<const detail::memory::Origin*, std::int64_t> accepted_;
  detail::Subscription calls_;
  detail::AllocationSubscription allocations_;
};

}  // namespace torchdx
