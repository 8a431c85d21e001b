#pragma once

#include <ATen/core/ivalue.h>

#include <atomic>
#include <exception>
#include <memory>
#include <string_view>

#include <torchdx/detail/libtorch/name_table.hpp>
#include <torchdx/report/finding.hpp>

namespace torchdx::detail {

/// An operator that the program called, or a backward node. The operators inside an operator are not seen;
/// those that a node calls are. Its views of text and values end with the callback.
struct Call {
  std::string_view name;  ///< `aten::linear`, or `AddmmBackward0`.
  bool is_node = false;
  bool failed = false;       ///< On exit: an exception is leaving it.
  std::string_view node;     ///< The backward node that this is or runs in.
  bool in_backward = false;  ///< Also between nodes, where the engine sums gradients and runs hooks.

  const Parameter* parameter = nullptr;  ///< The first watched tensor among the inputs.
  const Layer* layer = nullptr;  ///< Its layer. In backward, the layer whose forward pass made the node.
  const Layer* previous_layer = nullptr;  ///< The last layer that ran before it, in the forward pass.

  c10::ArrayRef<const c10::IValue> inputs;  ///< On enter only.
  c10::ArrayRef<c10::IValue> outputs;       ///< On exit only. Nodes and some in-place operators have none.

  /// An operator makes the nodes `[first_sequence, end_sequence)`, whose end is known on exit. In backward,
  /// `first_sequence` is the node's own number. Each thread counts alone.
  std::uint64_t first_sequence = 0;
  std::uint64_t end_sequence = 0;
  std::uint64_t forward_thread = 0;  ///< As `at::RecordFunction::currentThreadId()`.
};

/// A tool's state on one thread. Tensor operations inside its callbacks are not observed, and what they throw
/// is dropped. An `on_exit` always follows its `on_enter`, unless the subscription ends between them.
class ThreadObserver {
 public:
  virtual ~ThreadObserver() = default;
  virtual void on_enter(const Call& /*call*/) {}
  virtual void on_exit(const Call& /*call*/) {}
};

/// The part of a tool that the hub shares. It outlives its `ThreadObserver`s, and can outlive the tool, since
/// another thread may still be in a callback: so it must own all that it uses, and no tensor.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Called on each thread before its first call. Null leaves that thread alone.
  virtual std::unique_ptr<ThreadObserver> for_thread() = 0;

  /// Called by `explain` with its report on an exception.
  virtual void add_evidence(const std::exception& /*error*/, Report& /*report*/) {}

 private:
  friend class Hub;
  friend class ThreadCalls;
  std::atomic<bool> subscribed_{false};
};

/// `linear`, from `aten::linear`. Other namespaces are kept.
inline std::string_view operator_name(std::string_view name) {
  return name.substr(0, 6) == "aten::" ? name.substr(6) : name;
}

/// Calls `visit(const at::Tensor&)` on the defined tensors among `values`, those in lists too, until it
/// returns false.
template <class Values, class Visit>
void for_each_tensor(const Values& values, const Visit& visit) {
  for (const c10::IValue& value : values) {
    if (value.isTensor()) {
      if (value.toTensor().defined() && !visit(value.toTensor())) return;
    } else if (value.isList()) {
      for (const c10::IValue& item : value.toListRef()) {
        if (!item.isTensor() && !item.isNone()) break;
        if (item.isTensor() && item.toTensor().defined() && !visit(item.toTensor())) return;
      }
    }
  }
}

}  // namespace torchdx::detail
