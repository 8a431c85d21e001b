#pragma once

#include <torch/csrc/autograd/function.h>

#include <optional>
#include <unordered_set>

#include <torchdx/detail/os/stack.hpp>
#include <torchdx/train/detail/reading.hpp>
#include <torchdx/train/detail/tensor_values.hpp>

namespace torchdx::detail {

using TensorSet = std::unordered_set<const c10::TensorImpl*>;

/// Sees the forward pass: weights that no known model owns, and probabilities given to a loss that wants
/// logits.
class WiringObserver : public Observer {
 public:
  struct Stranger {
    WeakTensor weight;
    std::string type;
    std::string after;  ///< The layer that ran before it.
    Stack stack;
  };

  struct SoftmaxUse {
    std::string loss;
    std::string after;
    Stack stack;
  };

  struct Sightings {
    std::vector<Stranger> strangers;
    std::optional<SoftmaxUse> softmax;
  };

  std::unique_ptr<ThreadObserver> for_thread() override { return std::make_unique<OnThread>(*this); }

  /// Starts a look, in which the weights in `known` are no strangers.
  void reset(TensorSet known) {
    const std::lock_guard<std::mutex> lock(mutex_);
    known_ = std::move(known);
  }

  Sightings take() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return std::exchange(sightings_, {});
  }

 private:
  struct OnThread : ThreadObserver {
    explicit OnThread(WiringObserver& owner) : observer(owner) {}
    void on_enter(const Call& call) override {
      if (!call.in_backward && at::GradMode::is_enabled()) observer.see(call);
    }
    WiringObserver& observer;
  };

  struct WeightUse {
    std::size_t argument;
    const char* type;
  };

  void see(const Call& call) {
    static const std::map<std::string_view, WeightUse> uses = {{"t", {0, "Linear"}},
                                                               {"linear", {1, "Linear"}},
                                                               {"matmul", {1, "weight"}},
                                                               {"mm", {1, "weight"}},
                                                               {"bilinear", {2, "Bilinear"}},
                                                               {"conv1d", {1, "Conv1d"}},
                                                               {"conv2d", {1, "Conv2d"}},
                                                               {"conv3d", {1, "Conv3d"}},
                                                               {"conv_transpose1d", {1, "ConvTranspose1d"}},
                                                               {"conv_transpose2d", {1, "ConvTranspose2d"}},
                                                               {"conv_transpose3d", {1, "ConvTranspose3d"}},
                                                               {"embedding", {0, "Embedding"}},
                                                               {"embedding_bag", {0, "EmbeddingBag"}},
                                                               {"batch_norm", {1, "BatchNorm"}},
                                                               {"instance_norm", {1, "InstanceNorm"}},
                                                               {"layer_norm", {2, "LayerNorm"}},
                                                               {"group_norm", {2, "GroupNorm"}},
                                                               {"prelu", {1, "PReLU"}},
                                                               {"lstm", {2, "LSTM"}},
                                                               {"gru", {2, "GRU"}},
                                                               {"rnn_tanh", {2, "RNN"}},
                                                               {"rnn_relu", {2, "RNN"}},
                                                               {"lstm_cell", {2, "LSTMCell"}},
                                                               {"gru_cell", {2, "GRUCell"}}};
    const std::string_view name = operator_name(call.name);
    if (name == "cross_entropy_loss" || name == "log_softmax" || starts_with(name, "nll_loss"))
      see_loss(call, name);
    const auto use = uses.find(name);
    if (use == uses.end() || use->second.argument >= call.inputs.size()) return;
    for_each_tensor(call.inputs.slice(use->second.argument, 1), [&](const at::Tensor& weight) {
      if (weight.requires_grad() && weight.is_leaf() && find_parameter(weight) == nullptr)
        see_weight(call, weight, use->second.type);
      return false;
    });
  }

  static std::string layer_before(const Call& call) {
    return call.previous_layer != nullptr ? call.previous_layer->name : "";
  }

  void see_weight(const Call& call, const at::Tensor& weight, const char* type) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (sightings_.strangers.size() == 32 || !known_.insert(weight.unsafeGetTensorImpl()).second) return;
    sightings_.strangers.push_back(
        {WeakTensor(weight.getIntrusivePtr()), type, layer_before(call), capture_stack()});
  }

  void see_loss(const Call& call, std::string_view name) {
    if (call.inputs.empty() || !call.inputs[0].isTensor()) return;
    const torch::autograd::Node* node = call.inputs[0].toTensor().grad_fn().get();
    while (node != nullptr && only_rearranges(node->name())) node = node->next_edge(0).function.get();
    if (node == nullptr || !starts_with(node->name(), "SoftmaxBackward")) return;
    std::string loss = name == "cross_entropy_loss" ? "cross_entropy"
                                                    : std::string(name == "log_softmax" ? name : "nll_loss");
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!sightings_.softmax)
      sightings_.softmax = SoftmaxUse{std::move(loss), layer_before(call), capture_stack()};
  }

  static bool only_rearranges(std::string_view node) {
    constexpr std::string_view kinds[] = {"View",  "UnsafeView", "ReshapeAlias", "Transpose",
                                          "T",     "Permute",    "Squeeze",      "Unsqueeze",
                                          "Slice", "Select",     "Clone",        "ToCopy"};
    return std::find(std::begin(kinds), std::end(kinds), node.substr(0, node.find("Backward"))) !=
           std::end(kinds);
  }

  std::mutex mutex_;
  TensorSet known_;
  Sightings sightings_;
};

}  // namespace torchdx::detail
