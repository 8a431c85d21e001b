#pragma once

// Ports of write_references.py's models. In Cnn one mistake can be planted.

#include "files.hpp"

namespace port_tests {

struct Cnn : nn::Module {
  explicit Cnn(std::string planted = "") : mistake(std::move(planted)) {
    load_weights(*this, file("cnn.pth"));
    eval();
  }

  torch::Tensor forward(const torch::Tensor& image) {
    torch::Tensor x = norm(conv1(image));
    if (mistake != "no relu") x = x.relu();
    x = mistake == "no residual" ? conv2(x) : conv2(x) + x;
    x = (mistake == "average pool" ? torch::avg_pool2d(x.relu(), 2) : torch::max_pool2d(x.relu(), 2))
            .flatten(1);
    x = drop(torch::leaky_relu(fc1(x), mistake == "slope" ? 0.01 : 0.2));
    if (mistake != "no fc2") x = mistake == "sigmoid" ? fc2(x).sigmoid() : fc2(x).tanh();
    x = head(fc3(x).relu());
    return mistake == "softmax" ? x.softmax(1) : x;
  }

  Report compare(const torch::Tensor& image, const char* reference = "cnn.reference") {
    const Parity parity(*this, file(reference));
    forward(image);
    return parity.report();
  }

  std::string mistake;
  nn::Conv2d conv1 = register_module("conv1", nn::Conv2d(nn::Conv2dOptions(3, 8, 3)
                                                             .padding(mistake == "padding" ? 2 : 1)
                                                             .dilation(mistake == "padding" ? 2 : 1)
                                                             .bias(false)));
  nn::BatchNorm2d norm =
      register_module("norm", nn::BatchNorm2d(nn::BatchNormOptions(8).eps(mistake == "eps" ? 1e-3 : 1e-5)));
  nn::Conv2d conv2 = register_module("conv2", nn::Conv2d(nn::Conv2dOptions(8, 8, 3).padding(1)));
  nn::Linear fc1 = register_module("fc1", nn::Linear(8 * 6 * 8, 16));
  nn::Dropout drop = register_module("drop", nn::Dropout(0.3));
  nn::Linear fc2 = register_module("fc2", nn::Linear(16, 16));
  nn::Linear fc3 = register_module("fc3", nn::Linear(16, 16));
  nn::Linear head = register_module("head", nn::Linear(16, 5));
};

struct Standard : nn::Module {
  Standard() { load_weights(*this, file("standard.pth")); }

  Report compare() {
    const Parity parity(*this, file("standard.reference"));
    const torch::Tensor input = parity.inputs()[0].to(norm->weight.device());
    norm(encoder->forward(std::get<0>(lstm(input))).permute({1, 2, 0}));
    return parity.report();
  }

  nn::LSTM lstm = register_module("lstm", nn::LSTM(nn::LSTMOptions(8, 8).num_layers(2)));
  nn::TransformerEncoderLayer encoder = register_module(
      "encoder", nn::TransformerEncoderLayer(nn::TransformerEncoderLayerOptions(8, 2).dim_feedforward(16)));
  nn::GroupNorm norm = register_module("norm", nn::GroupNorm(2, 8));
};

/// Two images, as a decoder gives them.
inline torch::Tensor pixels() { return read_weights(file("pixels.safetensors"))["hwc"]; }

inline torch::Tensor normalised(const torch::Tensor& chw) {
  return (chw - torch::tensor({0.485, 0.456, 0.406}).view({3, 1, 1})) /
         torch::tensor({0.229, 0.224, 0.225}).view({3, 1, 1});
}

inline torch::Tensor prepared(const torch::Tensor& hwc = pixels()) {
  return normalised(hwc.permute({0, 3, 1, 2}) / 255);
}

inline Report compare_script(const char* name, const torch::Tensor& input,
                             const char* reference = "cnn.reference") {
  torch::jit::Module model = torch::jit::load(file(name).string());
  model.eval();
  const Parity parity(model, file(reference));
  model.forward({input});
  return parity.report();
}

}  // namespace port_tests

#define CHECK_NAMES(report, id, part) CHECK_CONTAINS(::torchdx::test::only(report, id).headline, part)
#define CHECK_AGREES(report)                                                \
  do {                                                                      \
    const ::torchdx::Report agreeing = report;                              \
    CHECK_MESSAGE(agreeing.findings.empty(), ::torchdx::to_text(agreeing)); \
  } while (false)
