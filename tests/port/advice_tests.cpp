// The errors that a port from Python meets.

#include <torchdx/trace/recorder.hpp>

#include "ports.hpp"

namespace port_tests {

TEST_CASE("an error in a trace is one finding, which knows that it is a trace" *
          needs("standard.reference")) {
  const auto run = [](const char* name, const torch::Tensor& input) {
    return explain_failure([&] { torch::jit::load(file(name).string()).forward({input}); });
  };
  const Finding baked = only(run("deep.pt", torch::ones({1, 7}, torch::kLong)), "reshape-element-count");
  CHECK_CONTAINS(baked.causes.at(0), "The model is a trace");
  CHECK_CONTAINS(baked.fixes.at(0), "Trace again");

  const Report bytes = run("cnn-traced.pt", pixels().permute({0, 3, 1, 2}));
  REQUIRE(bytes.findings.size() == 1);
  CHECK_CONTAINS(bytes.findings[0].headline, "a convolution with Float parameters was given Byte");
  CHECK_CONTAINS(bytes.findings[0].fixes.at(0), "div(255)");
}

TEST_CASE("Python's own mention of the files in a trace's traceback is no trace") {
  CHECK(ids(explain("torch/nn/modules/conv.py:456: UserWarning: nothing known\n"
                    "torch/nn/modules/module.py:1773: _slow_forward\n"
                    "torch/jit/_trace.py:1006: in trace\n"))
            .empty());
}

TEST_CASE("a transposed weight is told from a layer of the wrong size") {
  nn::Sequential model(nn::Linear(8, 4), nn::Linear(4, 6));
  Recorder recorder;
  recorder.watch(model);
  const auto failure = [&] {
    return only(explain_failure([&] { model->forward(torch::ones({2, 8})); }), "matmul-inner-dims");
  };
  const torch::Tensor weight = model->at<nn::LinearImpl>(1).weight;
  weight.set_data(torch::ones({4, 6}));
  CHECK(failure().headline == "1.weight is transposed: it is [4, 6], and should be [6, 4]");
  CHECK(failure().fixes.size() == 1);
  weight.set_data(torch::ones({6, 5}));
  CHECK(failure().values.count("transposed") == 0);
}

TEST_CASE("each of AOTInductor's checks has its own fix") {
  const std::pair<const char*, const char*> cases[] = {
      {"input_handles[1]: unmatched dtype, expected: 4(at::kLong), but got: 6", "inputs[1].to(torch::kLong)"},
      {"input_handles[0]: unmatched stride value at 0, expected: 4, but got: 1", "inputs[0].contiguous()"},
      {"input_handles[0]: unmatched dim value at 1, expected: 4, but got: 5", "dynamic_shapes"},
      {"input_handles[0]: dim value is too large at 0, expected to be <= 64, but got: 70", "max=70"},
      {"expected inputs vector size to be 1, but got 2", "Pass 1,"}};
  for (const auto& [message, fix] : cases) {
    const Finding finding = only(explain(std::runtime_error(message)), "exported-input-mismatch");
    REQUIRE(finding.fixes.size() == 1);
    CHECK_CONTAINS(finding.fixes[0], fix);
  }
}

}  // namespace port_tests
