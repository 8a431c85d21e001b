#pragma once

#include <ATen/SequenceNumber.h>

#include <torchdx/detail/libtorch/node_origins.hpp>
#include <torchdx/detail/libtorch/record_inputs.hpp>
#include <torchdx/detail/text.hpp>

namespace torchdx::detail {

/// What the hub publishes to the threads.
struct Audience {
  std::uint64_t version = 0;
  std::vector<std::shared_ptr<Observer>> observers;
  std::shared_ptr<const NameTable> names;  ///< Null when nothing is watched.
};

/// Turns one thread's RecordFunction events into `Call`s, and gives them to the observers.
class ThreadCalls {
 public:
  explicit ThreadCalls(NodeOrigins& origins) : origins_(origins) {}

  int own_operators = 0;  ///< While it is not 0, nothing is observed.

  bool idle() const { return depth_ == 0 && own_operators == 0; }
  bool hidden(const at::RecordFunction& record) const {
    return own_operators != 0 || (in_operator_ && record.scope() != at::RecordScope::BACKWARD_FUNCTION);
  }
  const Call* current() const { return depth_ == 0 ? nullptr : &frames_[depth_ - 1].call; }
  std::uint64_t version() const { return version_; }
  ParameterFinder& parameters() { return parameters_; }

  ThreadObserver* observer_for(const Observer& observer) const {
    for (const Listener& listener : listeners_) {
      if (listener.observer.get() == &observer) return listener.on_thread.get();
    }
    return nullptr;
  }

  /// Only while `idle()`, so that each observer sees whole calls.
  void adopt(const Audience& audience) {
    const Hide hide(*this);
    std::vector<Listener> listeners;
    for (const std::shared_ptr<Observer>& observer : audience.observers) {
      const auto known = std::find_if(listeners_.begin(), listeners_.end(), [&](const Listener& listener) {
        return listener.observer == observer;
      });
      Listener listener{observer,
                        known == listeners_.end() ? observer->for_thread() : std::move(known->on_thread)};
      if (listener.on_thread) listeners.push_back(std::move(listener));
    }
    listeners_.swap(listeners);
    parameters_.reset(audience.names);
    if (!audience.names) last_layer_ = nullptr;
    version_ = audience.version;
  }

  void enter(const at::RecordFunction& record) {
    const std::string_view name = record.name();
    const bool is_node = record.scope() == at::RecordScope::BACKWARD_FUNCTION;
    if (!is_node && !is_operator(name)) {
      if (engine_task_ == nullptr && is_engine(name)) engine_task_ = &record;
      return;
    }
    if (depth_ == frames_.size() || record.isAsync()) return;
    Frame& frame = frames_[depth_];
    Call& call = frame.call;
    if (!is_node && depth_ != 0) {
      call = frames_[depth_ - 1].call;
    } else {
      call = {};
    }
    call.name = name;
    call.is_node = is_node;
    call.in_backward = call.in_backward || is_node || engine_task_ != nullptr;
    call.inputs = arguments_of(record);
    if (is_node) {
      call.node = name;
      call.forward_thread = record.forwardThreadId();
      call.first_sequence = static_cast<std::uint64_t>(record.seqNr());
      origins_.name(call);
    } else if (call.node.empty()) {
      call.forward_thread = thread_;
      call.first_sequence =
          record.seqNr() >= 0 ? static_cast<std::uint64_t>(record.seqNr()) : at::sequence_number::peek();
      name_layer(call);
    }
    frame.record = &record;
    frame.exceptions = std::uncaught_exceptions();
    ++depth_;
    in_operator_ = !is_node;
    notify(&ThreadObserver::on_enter, call);
    call.inputs = {};
  }

  void exit(const at::RecordFunction& record) {
    if (&record == engine_task_) engine_task_ = nullptr;
    if (depth_ == 0 || frames_[depth_ - 1].record != &record) return;
    Frame& frame = frames_[depth_ - 1];
    Call& call = frame.call;
    call.outputs = results_of(record);
    call.failed = call.outputs.empty() && std::uncaught_exceptions() > frame.exceptions;
    if (call.node.empty()) {
      call.end_sequence = at::sequence_number::peek();
      if (!parameters_.empty()) origins_.remember(call);
    }
    notify(&ThreadObserver::on_exit, call);
    --depth_;
    in_operator_ = depth_ != 0 && !frames_[depth_ - 1].call.is_node;
  }

 private:
  struct Frame {
    const at::RecordFunction* record = nullptr;
    int exceptions = 0;
    Call call;
  };

  struct Listener {
    std::shared_ptr<Observer> observer;
    std::unique_ptr<ThreadObserver> on_thread;
  };

  struct Hide {
    explicit Hide(ThreadCalls& calls) : count(++calls.own_operators) {}
    ~Hide() { --count; }
    int& count;
  };

  static bool is_engine(std::string_view name) { return starts_with(name, "autograd::engine"); }

  /// Other records are mere labels, or the engine's; counted as operators, they would hide all inside them.
  static bool is_operator(std::string_view name) {
    if (starts_with(name, "aten::")) return name != "aten::_backward";
    return contains(name, "::") && !is_engine(name);
  }

  void name_layer(Call& call) {
    if (parameters_.empty()) return;
    call.previous_layer = last_layer_;
    int tensors_left = 16;
    for_each_tensor(call.inputs, [&](const at::Tensor& tensor) {
      const NameTable::Slot* slot = parameters_.find(tensor);
      if (slot == nullptr) return --tensors_left != 0;
      call.parameter = call.name == "aten::embedding" ? slot->as_embedding : slot->parameter;
      last_layer_ = call.layer = call.parameter->layer;
      return false;
    });
  }

  void notify(void (ThreadObserver::*event)(const Call&), const Call& call) noexcept {
    const Hide hide(*this);
    for (const Listener& listener : listeners_) {
      if (!listener.observer->subscribed_.load(std::memory_order_relaxed)) continue;
      try {
        (listener.on_thread.get()->*event)(call);
      } catch (...) {  // NOLINT(bugprone-empty-catch): a tool's failure must not reach the host.
      }
    }
  }

  bool in_operator_ = false;
  std::size_t depth_ = 0;
  std::uint64_t version_ = 0;
  std::uint64_t thread_ = at::RecordFunction::currentThreadId();
  const at::RecordFunction* engine_task_ = nullptr;  ///< Spans a node, its hooks and the sums of its results.
  const Layer* last_layer_ = nullptr;
  NodeOrigins& origins_;
  std::vector<Listener> listeners_;
  ParameterFinder parameters_;
  std::array<Frame, 16> frames_;  ///< Only a backward pass inside a backward pass goes deeper than two.
};

}  // namespace torchdx::detail
