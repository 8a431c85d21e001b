#pragma once

// Puts back what a forward pass changes.

#include <ATen/Context.h>
#include <c10/core/InferenceMode.h>

#include <torchdx/check/detail/tensor_values.hpp>
#include <torchdx/check/detail/walk.hpp>
#include <torchdx/detail/libtorch/module_members.hpp>
#include <torchdx/detail/libtorch/version.hpp>

TORCHDX_BEGIN_NAMESPACE
namespace detail::summaries {

class SavedState {
 public:
  SavedState() { save_generator(at::kCPU); }
  SavedState(const SavedState&) = delete;
  SavedState& operator=(const SavedState&) = delete;

  ~SavedState() {
    for (const auto& [flag, was] : modes_) *flag = was;
    for (const auto& saved : tensors_) attempt([&] { restore(saved.second.first, saved.second.second); });
    for (auto& saved : generators_) {
      const std::lock_guard<std::mutex> lock(saved.first.mutex());
      attempt(saved.second);
    }
  }

  /// Each module gets its own mode back, and no override of `train` runs.
  void switch_to_eval(torch::nn::Module& module) {
    bool& training = ModuleMembers::training(module);
    modes_.try_emplace(&training, training);
    training = false;
    for (const auto& child : ModuleMembers::children(module)) {
      if (child.value()) switch_to_eval(*child.value());
    }
  }

  void save_values(const at::Tensor& tensor) {
    if (!tensor.defined() || tensor.is_meta() || tensors_.count(tensor.unsafeGetTensorImpl()) != 0) return;
    const checks::ReadingGuard guard;
    tensors_.try_emplace(tensor.unsafeGetTensorImpl(), tensor, tensor.clone());
  }

  void save_generator(c10::Device device) {
    if (std::find(devices_.begin(), devices_.end(), device) != devices_.end()) return;
    devices_.push_back(device);
    attempt([&] {  // Not every kind of device has one.
      const OwnOperatorsGuard unobserved;
      at::Generator generator = at::globalContext().defaultGenerator(device);
      const std::lock_guard<std::mutex> lock(generator.mutex());
      generators_.emplace_back(generator, restorer_of(generator));
    });
  }

 private:
  template <class Action>
  static void attempt(const Action& action) noexcept {
    try {
      action();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the rest must still be saved or restored.
    }
  }

  /// Setting a CUDA generator's state also reseeds cuDNN's dropout, so there the pass draws from a copy.
  static std::function<void()> restorer_of(at::Generator generator) {
#if TORCHDX_TORCH_AT_LEAST(2, 5)
    if (generator.device().is_cuda()) {
      const at::Generator original = generator.graphsafe_get_state();
      generator.graphsafe_set_state(generator.clone());
      return [generator, original] { at::Generator(generator).graphsafe_set_state(original); };
    }
#endif
    return [generator, state = generator.get_state()] {
      const OwnOperatorsGuard unobserved;
      if (!generator.get_state().equal(state)) at::Generator(generator).set_state(state);
    };
  }

  static void restore(const at::Tensor& tensor, const at::Tensor& saved) {
    const c10::InferenceMode mode(tensor.is_inference());
    const checks::ReadingGuard guard;
    if (tensor.layout() != at::kStrided || tensor.sizes() != saved.sizes() ||
        !tensor.options().type_equal(saved.options())) {
      tensor.set_data(saved);
    } else if (!tensor.equal(saved)) {
      tensor.variable_data().copy_(saved);
    }
  }

  std::map<bool*, bool> modes_;
  std::map<const void*, std::pair<at::Tensor, at::Tensor>> tensors_;
  std::vector<c10::Device> devices_;
  std::vector<std::pair<at::Generator, std::function<void()>>> generators_;
};

}  // namespace detail::summaries
TORCHDX_END_NAMESPACE
