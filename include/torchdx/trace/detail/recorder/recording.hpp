#pragma once

#include <torchdx/detail/libtorch/layer_names.hpp>
#include <torchdx/trace/detail/recorder/failure_report.hpp>
#include <torchdx/trace/detail/recorder/thread_recorder.hpp>

TORCHDX_BEGIN_NAMESPACE
namespace detail {

/// Finds the failure that an exception tells of, and puts it into the report.
class FailureObserver final : public Observer {
 public:
  std::unique_ptr<ThreadObserver> for_thread() override {
    return std::make_unique<ThreadRecorder>(log_, ended_elsewhere_);
  }

  void add_evidence(const Thrown& thrown, Report& report) override {
    const ThrowSite& site = thrown.site();
    const std::optional<Failure> failure = find_failure(thrown);
    Location& location = main_evidence(report).location;
    location = user_location(site.stack);
    if (location.empty() && failure) location = user_location(failure->stack);
    if (report_assert(failure, report)) return;
    if (failure) {
      report_failure(*failure, site.module_class, report);
    } else if (!site.module_class.empty()) {
      report_module(site.module_class, report);
    }
  }

 private:
  std::optional<Failure> find_failure(const Thrown& thrown) {
    const auto* here = on_this_thread<ThreadRecorder>(*this);

    // An uncaught exception unwinds nothing: the terminate handler finds its operator still open.
    const Call* open = current_call();
    if (here != nullptr && open != nullptr && !open->is_node && !in_own_operators() && thrown.from_libtorch())
      return here->describe(*open);

    std::optional<Failure> common;
    for (const std::shared_ptr<const Failure>& candidate : log_.candidates(thrown)) {
      Failure failure = *candidate;
      if (here != nullptr) ThreadRecorder::add_overwrites(failure);
      if (!common) {
        common = std::move(failure);
      } else if (!common->keep_common(failure)) {
        return std::nullopt;
      }
    }
    return common || here == nullptr ? common : here->node_just_ended(thrown);
  }

  FailureLog<Failure> log_;
  EndedNodes ended_elsewhere_;
};

/// A recorder's names, and its share in the one subscription of all recorders: a second costs nothing.
class Recording {
 public:
  Recording() {
    const Lock lock(shared().mutex);
    if (!shared().subscription) shared().subscription.emplace(std::make_shared<FailureObserver>());
    ++shared().recorders;
  }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() {
    const Lock lock(shared().mutex);
    if (--shared().recorders == 0) shared().subscription.reset();
  }

  LayerNames names;

 private:
  struct Shared {
    Mutex mutex;
    int recorders = 0;
    std::optional<Subscription> subscription;
  };

  TORCHDX_SHARED static Shared& shared() {
    static auto* const state = new Shared;
    return *state;
  }
};

}  // namespace detail
TORCHDX_END_NAMESPACE
