// cuDNN and fused attention have operators of their own, with scratch outputs that hold anything.

#include <torchdx/trace/summary.hpp>
#include <torchdx/train/autocast.hpp>
#include <torchdx/train/grad_scaler.hpp>

#include <gpu/cuda.hpp>

#ifdef TORCHDX_TEST_CUDA_BUILD
namespace gpu_libraries {

using namespace torchdx;
using namespace torchdx::test;
namespace nn = torch::nn;

/// Reads a batch of `[3, 13, 16]` images as a sequence of 13 rows.
struct Reader : nn::Module {
  torch::Tensor forward(const torch::Tensor& images) {
    const torch::Tensor rows = norm(conv(images)).relu().transpose(1, 2).flatten(2);
    const torch::Tensor states = std::get<0>(lstm(rows));
    const auto parts = qkv(states).unflatten(2, {3, 2, 16}).permute({2, 0, 3, 1, 4}).unbind();
    const torch::Tensor attended =
        torch::scaled_dot_product_attention(parts[0], parts[1], parts[2], {}, 0.1, /*is_causal=*/true);
    return head((states + attended.transpose(1, 2).flatten(2)).mean(1));
  }

  nn::Conv2d conv = register_module("conv", nn::Conv2d(nn::Conv2dOptions(3, 8, 3).padding(1).bias(false)));
  nn::BatchNorm2d norm = register_module("norm", nn::BatchNorm2d(8));
  nn::LSTM lstm = register_module(
      "lstm", nn::LSTM(nn::LSTMOptions(8 * 16, 32).num_layers(2).dropout(0.1).batch_first(true)));
  nn::Linear qkv = register_module("qkv", nn::Linear(32, 96));
  nn::Linear head = register_module("head", nn::Linear(32, 3));
};

struct Reading {
  explicit Reading(torch::Dtype precision)
      : dtype((torch::manual_seed(0), precision)),
        optimizer((model.to(torch::kCUDA), model.parameters()), 3e-3) {}

  torch::Tensor step() {
    const torch::Tensor images = torch::randn({32, 3, 13, 16}, torch::kCUDA);
    optimizer.zero_grad();
    torch::Tensor loss;
    {
      const AutocastGuard autocast(torch::kCUDA, dtype == torch::kFloat ? torch::kHalf : dtype,
                                   dtype != torch::kFloat);
      loss = torch::cross_entropy_loss(model.forward(images), images.mean({2, 3}).argmax(1));
    }
    scaler.scale(loss).backward();
    scaler.step(optimizer);
    scaler.update();
    return loss.detach();
  }

  torch::Dtype dtype;
  Reader model;
  torch::optim::Adam optimizer;
  GradScaler scaler{GradScalerOptions().enabled(dtype == torch::kHalf)};
};

TEST_CASE("a model on cuDNN and fused attention is healthy in each precision" * on_real_gpu()) {
  for (const torch::Dtype dtype : {torch::kFloat, torch::kBFloat16, torch::kHalf}) {
    INFO(std::string(c10::toString(dtype)));
    Reading run(dtype);
    // What a kernel leaves unwritten is NaN.
    for (const std::int64_t size : {1 << 17, 1 << 24}) torch::full({size}, NAN, torch::kCUDA);
    Diagnostics diagnostics(run.model, run.optimizer);
    const NanTrap trap;
    for (int step = 0; step < 150; ++step) {
      run.step();
      diagnostics.step();
    }
    CHECK(run.step().item<double>() < 0.8);
    CHECK_QUIET(diagnostics);
    CHECK_QUIET(trap);
  }
}

TEST_CASE("errors in cuDNN's layers are explained" * on_real_gpu()) {
  Reading run(torch::kFloat);
  const Recorder recorder(run.model);
  const auto headline = [&](at::IntArrayRef shape) {
    return explain_failure([&] { run.model.forward(torch::ones(shape, torch::kCUDA)); })
        .findings.at(0)
        .headline;
  };
  CHECK_CONTAINS(headline({2, 4, 13, 16}), "conv takes 3 channels");
  CHECK_CONTAINS(headline({2, 3, 13, 15}), "takes 128 features");
}

TEST_CASE("summary leaves cuDNN's dropout as it was" * on_real_gpu()) {
  const auto outcome = [](bool summarised) {
    Reading run(torch::kFloat);
    const torch::Tensor images = torch::randn({2, 3, 13, 16}, torch::kCUDA);
    run.model.forward(images);
    if (summarised) summary(run.model, [&] { return run.model.forward(images + torch::randn_like(images)); });
    return run.model.forward(images).cpu();
  };
  CHECK(outcome(true).allclose(outcome(false)));
}

}  // namespace gpu_libraries
#endif
