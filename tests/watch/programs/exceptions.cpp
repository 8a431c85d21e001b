#include <torch/script.h>

#include "scenario.hpp"

namespace watched {
namespace {

void serve_badly(Net& net) {
  try {
    net.forward(torch::ones({2, 8}));
  } catch (const std::exception&) {
    std::cout << "request failed\n";
  }
}

int swallow(int times, int status) {
  Net net(32);
  for (int i = 0; i < times; ++i) serve_badly(net);
  return status;
}

const Scenario swallows("swallows", [] { return swallow(1, 3); });
const Scenario asks_too_much("asks-too-much", [] { return torch::ones({1LL << 50}).defined() ? 0 : 1; });
const Scenario swallows_many("swallows-many", [] { return swallow(500, 3); });
const Scenario handles("handles", [] { return swallow(2, 0); });

const Scenario uncaught("uncaught", [] { return Net(32).forward(torch::ones({2, 8})).defined() ? 0 : 1; });

const Scenario own_exception("own-exception", [] {
  try {
    throw std::runtime_error("mat1 and mat2 shapes cannot be multiplied (2x3 and 4x5)");
  } catch (const std::exception&) {
    return torch::ones(1).item<int>();
  }
});

const Scenario own_check("own-check", [] {
  try {
    TORCH_CHECK(torch::ones(1).dim() == 2, "the frobnicator is unhappy");  // at: own check
  } catch (const c10::Error&) {
    return 1;
  }
  return 0;
});

const Scenario script("script", [] {
  torch::jit::Module head("Head");
  head.register_parameter("weight", torch::ones({4, 3}), /*is_buffer=*/false);
  head.define("def forward(self, x):\n  return torch.mm(x, self.weight)\n");
  torch::jit::Module model("Model");
  model.register_module("head", head);
  model.define("def forward(self, x):\n  return self.head.forward(x)\n");
  try {
    model.forward({torch::ones({2, 5})});  // at: script call
  } catch (const std::exception&) {
    return 1;
  }
  return 0;
});

// Constant propagation tries the dead branch, and catches what it throws.
const Scenario libtorchs_own("libtorchs-own", [] {
  const auto unit =
      torch::jit::compile("def f(x):\n  if x.size(0) > 5:\n    return x * (1 // 0)\n  return x\n");
  return unit->run_method("f", torch::ones(1)).toTensor().item<int>();
});

}  // namespace
}  // namespace watched
