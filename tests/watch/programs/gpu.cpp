#include "scenario.hpp"

namespace watched {
namespace {

/// Each step's labels are those of `labelled`.
int train_on_gpu(const std::function<torch::Tensor(const torch::Tensor&, int)>& labelled) {
  Net net;
  net.to(torch::kCUDA);
  torch::optim::SGD optimizer(net.parameters(), 0.1);
  for (int step = 0; step < 120; ++step) {
    optimizer.zero_grad();
    const torch::Tensor input = torch::randn({32, 8}).cuda();
    const torch::Tensor labels = labelled(input.slice(1, 0, 3).argmax(1), step);
    torch::cross_entropy_loss(net.forward(input), labels).backward();  // at: loss on the GPU
    optimizer.step();
  }
  std::cout << std::hexfloat << torch::rand(1, torch::kCUDA).item<float>() << '\n';
  return 0;
}

const Scenario healthy_on_gpu("healthy-on-gpu",
                              [] { return train_on_gpu([](const auto& labels, int) { return labels; }); });

const Scenario leaks_on_gpu("leaks-on-gpu", [] {
  std::vector<torch::Tensor> kept;
  return train_on_gpu([&](const torch::Tensor& labels, int) {
    kept.push_back(torch::zeros({1 << 16}, torch::kCUDA));  // at: kept on the GPU
    return labels;
  });
});

const Scenario asserts_on_gpu("asserts-on-gpu", [] {
  return train_on_gpu([](const torch::Tensor& labels, int step) { return step < 30 ? labels : labels + 1; });
});

}  // namespace
}  // namespace watched
