// Mistakes planted in the example's port of the published MiniLM.

#include <minilm/bert.hpp>

#include "ports.hpp"

namespace port_tests {
namespace {

struct MiniLm {
  explicit MiniLm(const minilm::Config& config = {}) : model(config) {
    load_weights(model, file("minilm"), minilm::Bert::rename);
    model.eval();
  }

  Report compare() {
    const torch::NoGradGuard no_grad;
    const Parity parity(model, file("minilm/reference.safetensors"));
    model.forward(ids, mask);
    return parity.report();
  }

  torch::Tensor weight(const std::string& name) const { return model.named_parameters()[name].data(); }

  minilm::Bert model;
  std::vector<torch::Tensor> inputs = Parity(file("minilm/reference.safetensors")).inputs();
  torch::Tensor ids = inputs.at(0);
  torch::Tensor mask = inputs.at(1);
};

}  // namespace

TEST_CASE_FIXTURE(MiniLm, "MiniLM agrees in float32 and bfloat16" * needs("minilm/reference.safetensors")) {
  CHECK_AGREES(compare());
  model.to(torch::kBFloat16);
  CHECK_AGREES(compare());
  mask = torch::Tensor();
  only(compare(), "parity-mask-differs");
}

TEST_CASE_FIXTURE(MiniLm,
                  "a mask that is ignored or wrong is named" * needs("minilm/reference.safetensors")) {
  const std::pair<torch::Tensor, const char*> cases[] = {{{}, "ignored"},
                                                         {torch::ones_like(mask), "constant"},
                                                         {1 - mask, "inverted"},
                                                         {mask.flip(1), "different"}};
  for (const auto& [wrong, fault] : cases) {
    mask = wrong;
    CHECK(only(compare(), "parity-mask-differs").values.at("fault") == fault);
  }
}

TEST_CASE("each other mistake in MiniLM is named" * needs("minilm/reference.safetensors")) {
  minilm::Config default_eps;
  default_eps.eps = 1e-5;
  CHECK_NAMES(MiniLm(default_eps).compare(), "parity-setting-differs",
              "eps is 1e-5 here and 1e-12 in Python");
  minilm::Config tanh_gelu;
  tanh_gelu.gelu = "tanh";
  CHECK_NAMES(MiniLm(tanh_gelu).compare(), "parity-setting-differs",
              "approximate is tanh here and none in Python");

  // Each mistake comes before the last one, so that it is the first to differ.
  MiniLm port;
  port.weight("encoder.layer.5.output.dense.bias").zero_();
  CHECK_NAMES(port.compare(), "parity-weight-differs", "encoder.layer.5.output.dense.bias is not loaded");
  const torch::Tensor key = port.weight("encoder.layer.3.attention.self.key.weight");
  key.copy_(key.t().clone());
  CHECK_NAMES(port.compare(), "parity-weight-differs",
              "encoder.layer.3.attention.self.key.weight is transposed");
  port.model.train();
  CHECK_NAMES(port.compare(), "parity-train-mode", "dropout (p = 0.1)");
  port.ids = port.ids.roll(1, 1);
  CHECK_NAMES(port.compare(), "parity-input-differs", "input_ids has other ids");
}

}  // namespace port_tests
