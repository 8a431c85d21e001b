#include <torch/csrc/distributed/c10d/HashStore.hpp>

#include <future>

#include <gpu/cuda.hpp>
#include <torchdx/dist/compare_ranks.hpp>
#include <torchdx/dist/detail/checksum.hpp>
#include <torchdx/env/self_test.hpp>

#include <support/fingerprints.hpp>
#include <support/test.hpp>

namespace torchdx::test::gpu_environment {

bool is_cuda_build_without_driver() {
  const Fingerprint found = fingerprint();
  return found.torch_cuda == "loaded" && found.driver_state == "missing";
}

TEST_CASE("a CUDA LibTorch with no driver gets a clear report" *
          doctest::skip(!is_cuda_build_without_driver())) {
  const Fingerprint found = fingerprint(FingerprintOptions().init_driver(true));
  CHECK(compat::Version(found.cuda_loaded)[0] == compat::Version(found.cuda_built)[0]);
  CHECK_CONTAINS(found.architectures, "sm_");
  CHECK(verdicts(judge(found)) == "warning[no-nvidia-driver]");
  CHECK_CONTAINS(judge(found).findings[0].headline, "built for CUDA " + found.cuda_built);
  const Report report = self_test();
  CHECK(verdicts(report) == "warning[no-nvidia-driver]");
  CHECK(report.evidence.table.size() == 3);
  CHECK(self_test({at::kCUDA}).has_error());
}

TEST_CASE("the fingerprint has the GPUs that LibTorch sees, and makes no context" * on_gpu()) {
  const bool had_context = at::detail::getCUDAHooks().hasPrimaryContext(0);
  const Fingerprint found = fingerprint(FingerprintOptions().init_driver(true));
  CHECK(at::detail::getCUDAHooks().hasPrimaryContext(0) == had_context);
  CHECK(found.driver_state == "ok");
  CHECK(compat::Version(found.driver)[0] >= 400);
  REQUIRE(found.gpus.size() == static_cast<std::size_t>(torch::cuda::device_count()));
  CHECK(compat::Version(found.gpus[0].capability).size() == 2);
  CHECK_MESSAGE(!judge(found, JudgeOptions().require_gpu(true)).has_error(), to_text(found),
                to_text(judge(found)));
}

TEST_CASE("self_test passes on every GPU" * on_gpu()) {
  const Report report = self_test();
  CHECK_MESSAGE(report.findings.empty(), to_text(report));
  CHECK(report.evidence.table.size() == 3 * (static_cast<std::size_t>(torch::cuda::device_count()) + 1));
}

TEST_CASE("a checksum is the same on the GPU and the CPU" * on_gpu()) {
  const at::Tensor values = torch::arange(12.0).reshape({3, 4}).t();
  CHECK(detail::ranks::checksum(values.cuda()) == detail::ranks::checksum(values));
}

TEST_CASE("ranks whose weights differ on the GPU are told apart" * on_gpu()) {
  const auto compare = [](double nudge) {
    const auto store = c10::make_intrusive<c10d::HashStore>();
    const Tagging first;
    const Tagging second;
    second.model.fc[1]->bias.data()[3] += nudge;
    auto other = std::async(std::launch::async, [&] { return compare_ranks(*store, 1, 2, second.model); });
    Report report = compare_ranks(*store, 0, 2, first.model);
    CHECK(ids(other.get()) == ids(report));
    return report;
  };
  CHECK(ids(compare(0)) == "");
  CHECK_CONTAINS(only(compare(1e-6), "ranks-diverge").headline, "fc2.bias");
}

}  // namespace torchdx::test::gpu_environment
