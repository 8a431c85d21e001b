#pragma once

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include <torchdx/detail/evidence_slot.hpp>
#include <torchdx/detail/libtorch/thread_calls.hpp>
#include <torchdx/detail/os/fork.hpp>
#include <torchdx/detail/os/pin_library.hpp>
#include <torchdx/detail/sequences.hpp>

namespace torchdx::detail {

/// Whether `TORCHDX_DISABLE` was set, to anything but 0, when first asked. Nothing is installed then.
inline bool disabled() {
  static const bool off = [] {
    const char* value = std::getenv("TORCHDX_DISABLE");
    return value != nullptr && *value != '\0' && std::string_view(value) != "0";
  }();
  return off;
}

/// Owns the process's one operator callback. LibTorch forbids removing a callback while other threads run, so
/// the hub is never destroyed, and only disables it when no tool is left.
class Hub {
 public:
  TORCHDX_SHARED static Hub& instance() {
    static Hub* const hub = new Hub;
    return *hub;
  }

  void subscribe(const std::shared_ptr<Observer>& observer) {
    if (disabled()) return;
    pin_this_library();
    make_this_thread();
    update([&] {
      observer->subscribed_ = true;
      audience_.observers.push_back(observer);
      if (callback_ == 0) install();
      at::reenableCallback(callback_);
    });
  }

  void unsubscribe(const std::shared_ptr<Observer>& observer) {
    if (!observer->subscribed_.exchange(false)) return;
    update([&] {
      auto& observers = audience_.observers;
      observers.erase(std::find(observers.begin(), observers.end(), observer));
      // A static tool can outlive LibTorch's own lists of callbacks.
      if (observers.empty() && !exiting_ && !thread_slot().exited) at::disableCallback(callback_);
    });
  }

  /// Adds to the tensors that `owner` names, or renames them. Those that have died are dropped.
  void add_names(const void* owner, const std::vector<NamedTensor>& tensors) {
    update([&] {
      const NameTable added(tensors);
      const auto replaced = [&](const NamedTensor& known) {
        return known.tensor.expired() || added.find(known.tensor._unsafe_get_target()) != nullptr;
      };
      std::vector<NamedTensor>& named = names_[owner];
      named.erase(std::remove_if(named.begin(), named.end(), replaced), named.end());
      append(named, tensors);
      publish_names();
    });
  }

  void remove_names(const void* owner) {
    update([&] {
      if (names_.erase(owner) != 0) publish_names();
    });
  }

  const Parameter* intern(const Layer& layer, const std::string& name) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const Layer* interned = &layers_.try_emplace({layer.name, layer.type, layer.root}, layer).first->second;
    return &parameters_.try_emplace({interned, name}, Parameter{interned, name}).first->second;
  }

  Audience audience() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return audience_;
  }

  /// This thread's state; null before its first call, and while it exits.
  static ThreadCalls* this_thread() { return thread_slot().calls; }

  /// The same, made if need be; null only while the thread exits.
  static ThreadCalls* make_this_thread() {
    ThreadSlot& slot = thread_slot();
    if (slot.calls == nullptr && !slot.exited) start_thread();
    return slot.calls;
  }

 private:
  struct ThreadSlot {
    ThreadCalls* calls;
    bool exited;
  };

  Hub() {
    pin_this_library();
    hold_across_fork<&Hub::mutex>();
  }

  static std::mutex& mutex() { return instance().mutex_; }

  /// Trivial, so that it is cheap to reach and good while the thread's other objects are destroyed.
  TORCHDX_SHARED static ThreadSlot& thread_slot() {
    static thread_local ThreadSlot slot{nullptr, false};
    return slot;
  }

  TORCHDX_COLD static void start_thread() {
    struct Owner {
      ThreadCalls calls{instance().origins_};
      ~Owner() { thread_slot() = {nullptr, true}; }
    };
    static thread_local const std::unique_ptr<Owner> owner = std::make_unique<Owner>();
    thread_slot().calls = &owner->calls;
  }

  template <class Change>
  void update(const Change& change) {
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      change();
      version_.store(++audience_.version, std::memory_order_release);
    }
    // Other threads catch up at their next call. This one lets go of a dead tool's memory now.
    if (ThreadCalls* calls = this_thread(); calls != nullptr && calls->idle()) calls->adopt(audience());
  }

  void publish_names() {
    std::vector<NamedTensor> all;
    for (const auto& owned : names_) append(all, owned.second);
    audience_.names = all.empty() ? nullptr : std::make_shared<const NameTable>(std::move(all));
  }

  void install() {
    callback_ =
        at::addGlobalCallback(at::RecordFunctionCallback(on_start, on_end)
                                  .needsInputs(true)
                                  .needsOutputs(true)
                                  .scopes({at::RecordScope::FUNCTION, at::RecordScope::BACKWARD_FUNCTION}));
    evidence_slot() = provide_evidence;
    std::atexit([] { instance().exiting_ = true; });
  }

  static std::unique_ptr<at::ObserverContext> on_start(const at::RecordFunction& record) {
    try {
      ThreadCalls* calls = make_this_thread();
      if (calls == nullptr || calls->hidden(record)) return nullptr;
      Hub& hub = instance();
      if (calls->version() != hub.version_.load(std::memory_order_acquire) && calls->idle())
        calls->adopt(hub.audience());
      calls->enter(record);
    } catch (...) {  // NOLINT(bugprone-empty-catch): out of memory. LibTorch would print a warning.
    }
    return nullptr;
  }

  static void on_end(const at::RecordFunction& record, at::ObserverContext* /*context*/) {
    if (ThreadCalls* calls = this_thread()) calls->exit(record);
  }

  static void provide_evidence(const std::exception& error, Report& report) {
    for (const std::shared_ptr<Observer>& observer : instance().audience().observers) {
      try {
        observer->add_evidence(error, report);
      } catch (...) {  // NOLINT(bugprone-empty-catch): the report stands without this tool's evidence.
      }
    }
  }

  std::atomic<std::uint64_t> version_{0};
  std::atomic<bool> exiting_{false};
  std::mutex mutex_;
  Audience audience_;
  at::CallbackHandle callback_ = 0;
  std::map<const void*, std::vector<NamedTensor>> names_;
  std::map<std::tuple<std::string, std::string, bool>, Layer> layers_;
  std::map<std::pair<const Layer*, std::string>, Parameter> parameters_;
  NodeOrigins origins_;
};

/// Keeps an observer subscribed. One made inside a call, as in a backward hook, starts after that call.
class Subscription {
 public:
  explicit Subscription(std::shared_ptr<Observer> observer) : observer_(std::move(observer)) {
    Hub::instance().subscribe(observer_);
  }
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription() {
    try {
      Hub::instance().unsubscribe(observer_);
    } catch (...) {  // NOLINT(bugprone-empty-catch): out of memory; the observer already gets no calls.
    }
  }

 private:
  std::shared_ptr<Observer> observer_;
};

/// The innermost call that is open on this thread, or null. It allocates nothing.
inline const Call* current_call() {
  const ThreadCalls* calls = Hub::this_thread();
  return calls == nullptr ? nullptr : calls->current();
}

/// Whether this thread is in torchdx's own code: a callback or an `OwnOperatorsGuard`.
inline bool in_own_operators() {
  const ThreadCalls* calls = Hub::this_thread();
  return calls != nullptr && calls->own_operators != 0;
}

/// Inside a callback: the watched parameter that a tensor is, or is a fresh view of; else null.
inline const Parameter* find_parameter(const at::Tensor& tensor) {
  ThreadCalls* calls = Hub::this_thread();
  const NameTable::Slot* slot = calls == nullptr ? nullptr : calls->parameters().find(tensor);
  return slot == nullptr ? nullptr : slot->parameter;
}

/// Hides this thread's tensor operations from all tools.
class OwnOperatorsGuard {
 public:
  OwnOperatorsGuard() : calls_(Hub::make_this_thread()) {
    if (calls_ != nullptr) ++calls_->own_operators;
  }
  OwnOperatorsGuard(const OwnOperatorsGuard&) = delete;
  OwnOperatorsGuard& operator=(const OwnOperatorsGuard&) = delete;
  ~OwnOperatorsGuard() {
    if (calls_ != nullptr) --calls_->own_operators;
  }

 private:
  ThreadCalls* calls_;
};

}  // namespace torchdx::detail
