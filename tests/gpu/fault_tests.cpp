// Device-side asserts as the recorder alone sees them. A fault ends the GPU, so each runs in its own process.

#include <gpu/cuda.hpp>

namespace gpu_faults {

using namespace torchdx;
using namespace torchdx::test;

Finding assert_in(const std::function<void()>& work) {
  const Report report = explain_failure(work);
  INFO(to_text(report));
  const Finding* finding = report.find("device-side-assert");
  REQUIRE((finding != nullptr));
  return *finding;
}

TEST_CASE("the recorder names the kernels that can have asserted since the last wait" * on_gpu()) {
  if (rerun_alone("CUDA_LAUNCH_BLOCKING=0")) return;
  Tagging run;
  const Recorder recorder(run.model);
  run.labels.gather(0, run.labels).sum().item<double>();
  run.labels[3] = 5;
  const Finding finding = assert_in([&] { run.loss().item<double>(); });
  CHECK(finding.headline == "words or cross_entropy_loss failed an assertion on the GPU");
  REQUIRE(finding.evidence.table.size() == 2);
  CHECK(finding.evidence.table[0][1] == "takes indices from 0 to 49");
  CHECK(finding.evidence.table[1][1] == "takes labels from 0 to 4");
}

TEST_CASE("a wait that succeeds acquits what came before it" * on_gpu()) {
  if (rerun_alone()) return;
  Tagging run;
  const Recorder recorder(run.model);
  run.labels[0] = 5;
  const torch::Tensor logits = run.model.forward(run.tokens);
  logits.cpu();
  const int line = __LINE__ + 1;
  const Finding finding = assert_in([&] { torch::cross_entropy_loss(logits, run.labels).item<double>(); });
  CHECK(finding.headline == "cross_entropy_loss failed an assertion on the GPU: it takes labels from 0 to 4");
  CHECK(finding.evidence.location.line == line);
}

TEST_CASE("with blocking launches the call that throws is the culprit" * on_gpu()) {
  if (rerun_alone("CUDA_LAUNCH_BLOCKING=1")) return;
  Tagging run;
  const Recorder recorder(run.model);
  run.step();
  run.tokens[3] = 50;
  CHECK_CONTAINS(assert_in([&] { run.step(); }).headline, "words failed an assertion");
}

TEST_CASE("the kernel's own line narrows the suspects, and a log gets its entry" * on_gpu()) {
  if (const std::optional<Outcome> outcome = rerun_alone()) {
    CHECK(explain(outcome->err).findings.at(0).id == "loss-target-out-of-bounds");
    return;
  }
  Tagging run;
  const Recorder recorder(run.model);
  run.labels[0] = 5;
  const Report report = explain_failure([&] {
    try {
      run.loss().item<double>();
    } catch (const c10::Error& error) {
      throw std::runtime_error(
          std::string("Loss.cu:250: nll_loss_forward_reduce_cuda_kernel_2d: block: [0,0,0], "
                      "thread: [0,0,0] Assertion `t >= 0 && t < n_classes` failed.\n") +
          error.what_without_backtrace());
    }
  });
  CHECK(report.findings.at(0).id == "loss-target-out-of-bounds");
  CHECK_CONTAINS(report.findings.at(0).headline, "cross_entropy_loss");
  CHECK(report.findings.at(0).evidence.table.size() == 1);
}

TEST_CASE("after a fault every tool steps, reports and ends in silence" * on_gpu()) {
  if (const std::optional<Outcome> outcome = rerun_alone()) {
    for (const std::string_view line : torchdx::detail::split(outcome->err, '\n'))
      CHECK_MESSAGE((line.empty() || torchdx::detail::contains(line, "Assertion")), line);
    return;
  }
  Tagging run;
  Diagnostics diagnostics(run.model, run.optimizer);
  GradMonitor monitor(run.model, run.optimizer);
  const NanTrap trap;
  train(run, diagnostics, 10);
  run.tokens[0] = -1;
  CHECK_THROWS(run.loss().item<double>());
  for (int step = 0; step < 3; ++step) {
    diagnostics.step();
    monitor.step();
  }
  CHECK(ids(diagnostics.report()) == "device-side-assert");
  CHECK_NOTHROW(diagnostics.status());
  CHECK_NOTHROW(diagnostics.stats());
  CHECK_QUIET(monitor);
  CHECK_QUIET(trap);
}

TEST_CASE("a report at exit leaves the GPU alone, and has what came back before" * on_gpu()) {
  if (const std::optional<Outcome> outcome = rerun_alone()) {
    CHECK_CONTAINS(outcome->out, "at exit: nan-from-operator, 0 commands");
    return;
  }
  static auto* const run = new Tagging;
  static auto* const diagnostics = new Diagnostics(run->model, run->optimizer);
  static auto* const trap = new NanTrap;
  train(*run, *diagnostics, 10);
  run->model.forward(run->tokens).log().cpu();
  run->step();
  std::atexit([] {
    std::string found;
    const MockCudaCounts used = costs([&] {
      diagnostics->report();
      found = ids(trap->report());
    });
    std::cout << "at exit: " << found << ", " << used.waits + used.launches + used.copies_to_host
              << " commands\n";
  });
}

TEST_CASE("an error in backward on the GPU's own thread has the line of backward()" * on_gpu()) {
  Tagging run;
  const Recorder recorder(run.model);
  const torch::Tensor hidden = run.model.words(run.tokens);
  const torch::Tensor loss = run.model.fc[0](hidden).sum();
  hidden.mul_(2);
  const int line = __LINE__ + 1;
  const Report report = explain_failure([&] { loss.backward(); });
  CHECK_CONTAINS(to_text(report), "fault_tests.cpp:" + std::to_string(line));
  CHECK_CONTAINS(report.findings.at(0).headline, "fc1 needs a tensor that mul_");
}

}  // namespace gpu_faults
