#pragma once

// One call of a CUDA operator, computed by the CPU's kernel.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>

#include "host_values.hpp"

namespace torchdx::mock {

using Values = torch::jit::Stack;

class CpuRun {
 public:
  CpuRun(c10::OperatorHandle op, const Values& arguments, bool capturing) : op_(std::move(op)) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const std::string& name = op_.schema().arguments()[i].name();
      arguments_.push_back(name == "generator" ? generator_like(arguments[i], capturing)
                                               : on_host(arguments[i]));
    }
  }

  /// Leaves the device's values as they are. Throws what the CPU's kernel throws.
  void compute() {
    written_ = arguments_;
    for (std::size_t i = 0; i < written_.size(); ++i) {
      if (writes(i))
        written_[i] = map_tensors(written_[i], [](const at::Tensor& old) { return old.clone(); });
    }
    results_ = written_;
    run_kernel(results_);
  }

  const Values& results() const { return results_; }

  /// Host views of the arguments that are written, and then of the results. CUDA's kernel may have resized
  /// them.
  Values targets(const Values& arguments, c10::ArrayRef<c10::IValue> results) const {
    Values views;
    const auto view = [](const at::Tensor& tensor) {
      return tensor.is_cuda() ? host_view(tensor) : at::Tensor();
    };
    for (std::size_t i = 0; i < arguments.size(); ++i)
      views.push_back(writes(i) ? map_tensors(arguments[i], view) : c10::IValue());
    for (const c10::IValue& result : results) views.push_back(map_tensors(result, view));
    return views;
  }

  void store_into(const Values& targets) const {
    for (std::size_t i = 0; i < targets.size(); ++i)
      store(targets[i], i < written_.size() ? written_[i] : results_[i - written_.size()]);
  }

 private:
  /// Follows the CUDA generator, which the real kernel advances and a capture does not show.
  static at::Generator generator_like(const c10::IValue& given, bool capturing) {
    if (capturing) return at::detail::createCPUGenerator();
    const at::Generator cuda =
        given.isNone() ? at::cuda::detail::getDefaultCUDAGenerator() : given.toGenerator();
    return cuda.device().is_cpu()
               ? cuda.clone()
               : at::detail::createCPUGenerator(cuda.current_seed() * 1000003 + cuda.get_offset());
  }

  bool writes(std::size_t argument) const {
    const c10::AliasInfo* alias = op_.schema().arguments()[argument].alias_info();
    return alias != nullptr && alias->isWrite();
  }

  void run_kernel(Values& stack) const {
    const std::string& name = op_.schema().name();
    if (name == "aten::_thnn_fused_lstm_cell") return lstm_cell(stack);
    if (name == "aten::copy_") {
      stack = {stack[0].toTensor().copy_(stack[1].toTensor())};
      return;
    }
    // CUDA's kernel judges a float64 gradient as a float32.
    if (name == "aten::_amp_foreach_non_finite_check_and_unscale_") {
      for (const at::Tensor& gradient : stack[0].toTensorVector())
        stack[1].toTensor().masked_fill_(gradient.to(at::kFloat).isinf().any(), 1);
    }
    // Only CUDA's softmax changes the dtype itself.
    if (const auto flag = op_.schema().argumentIndexWithName("half_to_float");
        flag && stack[*flag].toBool()) {
      stack[0] = stack[0].toTensor().to(at::kFloat);
      stack[*flag] = false;
    }
    if (const auto type = op_.schema().argumentIndexWithName("input_dtype"))
      stack[*type] = stack[0].toTensor().scalar_type();
    const auto is_sparse = [](const c10::IValue& value) {
      return value.isTensor() && value.toTensor().is_sparse();
    };
    const bool sparse = std::any_of(stack.begin(), stack.end(), is_sparse);
    op_.redispatchBoxed(c10::DispatchKeySet(sparse ? c10::DispatchKey::SparseCPU : c10::DispatchKey::CPU),
                        &stack);
  }

  /// The CPU has no fused cell.
  static void lstm_cell(Values& stack) {
    at::Tensor sum = stack[0].toTensor() + stack[1].toTensor();
    if (stack[3].isTensor() && stack[3].toTensor().defined())
      sum = sum + stack[3].toTensor() + stack[4].toTensor();
    std::vector<at::Tensor> gates = sum.chunk(4, 1);
    gates = {gates[0].sigmoid(), gates[1].sigmoid(), gates[2].tanh(), gates[3].sigmoid()};
    const at::Tensor cell = gates[1] * stack[2].toTensor() + gates[0] * gates[2];
    stack = {gates[3] * cell.tanh(), cell, at::cat(gates, 1)};
  }

  c10::OperatorHandle op_;
  Values arguments_;
  Values written_;  ///< The arguments, with copies in the place of those that the operator writes.
  Values results_;
};

}  // namespace torchdx::mock
