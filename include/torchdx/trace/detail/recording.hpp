#pragma once

#include <torchdx/trace/detail/agreement.hpp>
#include <torchdx/trace/detail/failure_report.hpp>
#include <torchdx/trace/detail/thread_recorder.hpp>

namespace torchdx::detail {

/// Finds the failure that an exception tells of, and puts it into the report.
class FailureObserver final : public Observer {
 public:
  std::unique_ptr<ThreadObserver> for_thread() override { return std::make_unique<ThreadRecorder>(log_); }

  void add_evidence(const std::exception& error, Report& report) override {
    const std::string sentence = error_sentence(error.what());
    const Claim claim(error, sentence, main_finding(report) != nullptr);
    const ThrowSite& site = claim.site();
    const std::shared_ptr<const NameTable> names = Hub::instance().audience().names;
    const std::optional<Failure> failure = find_failure(claim, sentence);

    Location& location = main_evidence(report).location;
    location = user_location(site.stack);
    if (location.empty() && failure) location = user_location(failure->stack);
    if (failure) {
      report_failure(*failure, site.module_class, names.get(), report);
    } else if (!site.module_class.empty()) {
      report_module(site.module_class, names.get(), report);
    }
  }

 private:
  std::optional<Failure> find_failure(const Claim& claim, std::string_view sentence) const {
    const ThreadCalls* calls = Hub::this_thread();
    const auto* here =
        static_cast<const ThreadRecorder*>(calls == nullptr ? nullptr : calls->observer_for(*this));

    // An uncaught exception unwinds nothing: the terminate handler finds its operator still open.
    const Call* open = current_call();
    if (here != nullptr && open != nullptr && !open->is_node && claim.from_libtorch())
      return here->describe(*open);

    std::shared_ptr<const Failure> best;
    std::pair<std::size_t, bool> best_fit{1, false};
    auto failures = log_.newest_first();
    // In a storm of errors the other threads can push this one's out of the log.
    if (here != nullptr && here->last_failure()) failures.push_front(here->last_failure());
    for (const std::shared_ptr<const Failure>& failure : failures) {
      const std::pair<std::size_t, bool> fit{
          claim.fit(*failure, here != nullptr && here->was_last_call(*failure)),
          failure->thread == at::RecordFunction::currentThreadId()};
      if (best ? fit <= best_fit : fit < best_fit) continue;
      best = failure;
      best_fit = fit;
    }
    if (!best) return here == nullptr ? std::nullopt : here->node_just_ended(sentence);
    Failure failure = *best;
    if (here != nullptr) here->add_overwrites(failure);
    return failure;
  }

  FailureLog log_;
};

/// A share in the one subscription of all recorders, so that a second recorder costs nothing.
class Recording {
 public:
  Recording() {
    const std::lock_guard<std::mutex> lock(FailureLog::mutex());
    if (!shared().subscription) shared().subscription.emplace(std::make_shared<FailureObserver>());
    ++shared().recorders;
  }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() {
    const std::lock_guard<std::mutex> lock(FailureLog::mutex());
    if (--shared().recorders == 0) shared().subscription.reset();
  }

 private:
  struct Shared {
    int recorders = 0;
    std::optional<Subscription> subscription;
  };

  TORCHDX_SHARED static Shared& shared() {
    static auto* const state = new Shared;
    return *state;
  }
};

}  // namespace torchdx::detail
