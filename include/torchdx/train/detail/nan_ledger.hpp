#pragma once

#include <optional>

#include <torchdx/detail/finding_log.hpp>
#include <torchdx/train/detail/nan_fault.hpp>
#include <torchdx/train/detail/scaler_activity.hpp>

namespace torchdx::detail {

/// What a NanTrap's threads share: the first fault, and the one in backward that is not yet proved.
///
/// Derivative formulas make NaN and mask it afterwards (`norm` at zero), and so do programs (`relu` before
/// `sqrt`). So a fault in backward counts only if its values reach a leaf, or are still alive when backward
/// is over.
class NanLedger {
 public:
  explicit NanLedger(FindingHandler handler) : handler_(std::move(handler)) {}

  std::atomic<bool> sprung{false};
  std::atomic<bool> following{false};

  void add(NanFault fault, const at::Tensor& result) {
    std::unique_lock<std::mutex> lock(mutex_);
    const bool in_backward = fault.in_backward;
    if (sprung || excused(fault, in_backward || !at::GradMode::is_enabled())) return;
    if (following && (in_backward || !fault.inputs_finite())) return;
    fault_ = std::move(fault);
    if (!in_backward) return spring(lock);
    carriers_.clear();
    following = true;
    add_carrier(result);
  }

  /// While following: an operator wrote `result`.
  void track(const at::Tensor& result, bool finite) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const void* storage = storage_of(result.unsafeGetTensorImpl());
    const auto stale = [&](const Carrier& carrier) {
      return carrier.expired() || carrier._unsafe_get_target() == storage;
    };
    carriers_.erase(std::remove_if(carriers_.begin(), carriers_.end(), stale), carriers_.end());
    if (!finite) add_carrier(result);
  }

  /// Drops the fault that is being followed if nothing carries it any more. If something does, `last_word`
  /// proves it.
  void review(bool last_word) {
    std::unique_lock<std::mutex> lock(mutex_);
    if (!following) return;
    following = std::any_of(carriers_.begin(), carriers_.end(),
                            [](const Carrier& carrier) { return !carrier.expired(); });
    if (following && last_word) spring(lock);
  }

  /// Backward can then name the line in forward.
  void remember_origin(const Call& call) {
    Origin origin{call.forward_thread, call.first_sequence, call.end_sequence, capture_stack()};
    const std::lock_guard<std::mutex> lock(mutex_);
    if (origins_.size() < origin_capacity) origins_.emplace_back();
    origins_[next_origin_++ % origin_capacity] = std::move(origin);
  }

  Stack origin_of(const Call& call) {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (const Origin& origin : origins_) {
      if (origin.thread == call.forward_thread && origin.first <= call.first_sequence &&
          call.first_sequence < origin.end)
        return origin.stack;
    }
    return {};
  }

  Report report() {
    review(/*last_word=*/true);
    std::unique_lock<std::mutex> lock(mutex_);
    if (!sprung) return {};
    const NanFault fault = fault_;
    lock.unlock();
    return {{fault.finding()}, {}, {}};
  }

  void reset() {
    const std::lock_guard<std::mutex> lock(mutex_);
    sprung = false;
    following = false;
  }

 private:
  using Carrier = c10::weak_intrusive_ptr<c10::StorageImpl>;
  static constexpr std::size_t origin_capacity = 1024;

  struct Origin {
    std::uint64_t thread = 0, first = 0, end = 0;
    Stack stack;
  };

  void add_carrier(const at::Tensor& tensor) {
    const MeasuringGuard measuring;
    carriers_.emplace_back(c10::intrusive_ptr<c10::StorageImpl>::reclaim_copy(
        stored_values(tensor).storage().unsafeGetStorageImpl()));
  }

  /// A GradScaler overflows gradients on purpose, and until its `update()` the program works on them.
  bool excused(const NanFault& fault, bool on_gradients) {
    const ScalerActivity& scalers = scaler_activity();
    if (scalers.open == 0) return false;
    const std::uint64_t iteration = scalers.updates;
    if (on_gradients && fault.is_overflow()) overflowed_in_ = iteration;
    return overflowed_in_ == iteration && (on_gradients || !fault.inputs_finite());
  }

  void spring(std::unique_lock<std::mutex>& lock) {
    sprung = true;
    following = false;
    if (!handler_) return;
    const NanFault fault = fault_;
    lock.unlock();
    FindingLog(handler_).add(fault.finding());
  }

  FindingHandler handler_;
  std::mutex mutex_;
  NanFault fault_;
  std::vector<Carrier> carriers_;
  std::optional<std::uint64_t> overflowed_in_;
  std::vector<Origin> origins_;
  std::size_t next_origin_ = 0;
};

}  // namespace torchdx::detail
