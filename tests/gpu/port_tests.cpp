// A port that runs on a GPU is compared with Python's pass on the CPU.

#include <gpu/cuda.hpp>
#include <port/ports.hpp>

namespace port_tests {

inline doctest::skip on_gpu_with(const char* name) {
  return {!torch::cuda::is_available() || !std::filesystem::exists(file(name))};
}

TEST_CASE("weights load into a model on the GPU, in any dtype and layout" * on_gpu_with("large.pth")) {
  const Weights saved = read_weights(file("large.pth"));
  nn::Module model;
  for (const auto& item : saved)
    model.register_parameter(item.key(), torch::zeros(item->sizes(), torch::kCUDA));
  load_weights(model, file("large.pth"));
  for (const auto& item : model.named_parameters()) {
    CHECK(item->is_cuda());
    CHECK_MESSAGE(item->cpu().equal(saved[item.key()].to(torch::kFloat)), item.key());
  }
}

TEST_CASE("a port on the GPU agrees, and its mistakes are the CPU's" * on_gpu_with("standard.reference")) {
  for (const torch::Dtype dtype : {torch::kFloat, torch::kHalf, torch::kBFloat16}) {
    Cnn model;
    model.to(torch::kCUDA, dtype);
    CHECK_AGREES(model.compare(prepared().to(torch::kCUDA, dtype)));
  }
  for (const std::string mistake :
       {"no relu", "no residual", "average pool", "slope", "no fc2", "padding", "eps"}) {
    Cnn model(mistake);
    const Finding expected = model.compare(prepared()).findings.at(0);
    model.to(torch::kCUDA);
    CHECK(only(model.compare(prepared().cuda()), expected.id).headline == expected.headline);
  }
  Cnn model;
  model.to(torch::kCUDA);
  CHECK_NAMES(model.compare(prepared(pixels().flip(3)).cuda()), "parity-input-differs", "BGR for RGB");
}

TEST_CASE("cuDNN's LSTM and fused attention agree with Python's" * on_gpu_with("standard.reference")) {
  Standard model;
  model.eval();
  model.to(torch::kCUDA);
  CHECK_AGREES(model.compare());
  model.encoder->linear2->bias.data().zero_();
  CHECK_NAMES(model.compare(), "parity-weight-differs", "encoder.linear2.bias");
}

}  // namespace port_tests
