#include <torchdx/detail/libtorch/gpu/suspects.hpp>

#include <gpu/cuda.hpp>

namespace gpu_device_side_assert {

using namespace torchdx;
using namespace torchdx::test;

TEST_CASE("Diagnostics gives the index behind a device-side assert" * on_gpu()) {
  if (rerun_alone()) return;
  Tagging run;
  Diagnostics diagnostics(run.model, run.optimizer);
  train(run, diagnostics, 30);
  run.tokens[7] = 50;
  const Report report = explain_failure([&] { train(run, diagnostics, 1000); });
  for (const Finding& finding : {report.findings.at(0), only(diagnostics.report(), "device-side-assert")}) {
    CHECK(finding.headline == "words has 50 rows but was given index 50");
    CHECK_CONTAINS(finding.evidence.location.file, "device-side-assert_tests.cpp");
    CHECK(finding.causes.size() == 1);
  }
}

TEST_CASE("Diagnostics gives the value behind each kind of assert" * on_gpu()) {
  using Tensor = const torch::Tensor&;
  struct Fault {
    const char* headline;
    void (*work)(Tensor scores, Tensor indices);
  };
  const std::vector<Fault> faults{
      {"cross_entropy_loss has 4 classes but was given label 255",
       [](Tensor scores, Tensor indices) { torch::cross_entropy_loss(scores, indices * 85); }},
      {"gather indexes a dimension of size 4 but was given index -1",
       [](Tensor scores, Tensor indices) { scores.gather(1, indices.view({4, 1}) - 1); }},
      {"index indexes a dimension of size 4 but was given index -5",
       [](Tensor scores, Tensor indices) { scores.index({indices - 5}); }},
      {"index_select indexes a dimension of size 4 but was given index 4",  // Too many to copy.
       [](Tensor scores, Tensor indices) { scores.index_select(0, (indices + 1).repeat({1000})); }},
      {"binary_cross_entropy takes values from 0 to 1 but was given 2",
       [](Tensor scores, Tensor /*indices*/) { torch::binary_cross_entropy(scores * 2, scores); }},
      {"multinomial takes finite values of 0 or more but was given -1",
       [](Tensor scores, Tensor /*indices*/) { (-scores).multinomial(1); }}};
  if (setting("FAULT").empty()) {
    for (std::size_t i = 0; i < faults.size(); ++i) {
      const std::string log = rerun_alone("FAULT=" + std::to_string(i)).value_or(Outcome()).err;
      // The kernel's own line has an entry too.
      CHECK_MESSAGE(
          !explain(log + "CUDA error: device-side assert triggered").findings.back().caused_by.empty(),
          log.substr(0, 500));
    }
    return;
  }
  const Fault& fault = faults.at(std::stoul(setting("FAULT")));
  const Diagnostics diagnostics;
  const Report report = explain_failure([&] {
    fault.work(torch::ones({4, 4}, torch::kCUDA), torch::arange(4, torch::device(torch::kCUDA)));
    torch::cuda::synchronize();
  });
  CHECK(report.findings.at(0).headline == fault.headline);
}

TEST_CASE("an assert that surfaces as an error of cuBLAS is still named" * on_gpu()) {
  if (rerun_alone()) return;
  Tagging run;
  const Diagnostics diagnostics(run.model);
  run.tokens[3] = 50;
  const Report report = explain_failure([&] {
    const torch::Tensor vectors = run.model.words(run.tokens);
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    vectors.mm(vectors.t()).cpu();
  });
  REQUIRE(ids(report) == "device-side-assert cublas-not-initialized");
  CHECK(report.findings[0].headline == "words has 50 rows but was given index 50");
  CHECK(report.findings[1].caused_by == "device-side-assert");
}

TEST_CASE("ignored labels and indices from the end are no fault" * on_gpu()) {
  const Diagnostics diagnostics;
  const torch::Tensor labels = torch::tensor({0, -100, 3}).cuda();
  for (const std::int64_t copies : {1, 1000}) {
    const torch::Tensor scores = torch::ones({3 * copies, 4}, torch::kCUDA);
    torch::cross_entropy_loss(scores, labels.repeat({copies}));
    scores.index({labels.clamp(-3, 2)});
  }
  CHECK_QUIET(diagnostics);
  CHECK(torchdx::detail::Suspects::instance().all(torchdx::detail::Patience::wait).empty());
}

TEST_CASE("check_gpu_indices(false) copies no index" * on_gpu()) {
  Tagging run;
  const auto copies = [&](bool checked) {
    Diagnostics diagnostics(run.model, DiagnosticsOptions().check_gpu_indices(checked));
    for (int step = 0; step < 10; ++step) {  // The first passes have their inputs sampled.
      run.model.words(run.tokens);
      diagnostics.step();
    }
    return costs([&] { run.model.words(run.tokens); }).copies_to_host;
  };
  CHECK(copies(false) == 0);
  if (mock_counter() != nullptr) CHECK(copies(true) == 1);
}

}  // namespace gpu_device_side_assert
