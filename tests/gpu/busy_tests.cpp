// A real GPU is kept busy. That shows the waits inside CUDA's own calls, of which LibTorch cannot warn.

#include <torchdx/train/step_timer.hpp>

#include <gpu/cuda.hpp>

#ifdef TORCHDX_TEST_CUDA_BUILD
#include <ATen/cuda/Sleep.h>
#include <c10/cuda/CUDAStream.h>

namespace gpu_busy {

using namespace torchdx;
using namespace torchdx::test;

/// Whether `work` ends while a kernel that was queued before it still spins, for some seconds.
bool ends_before_the_gpu(const std::function<void()>& work) {
  at::cuda::sleep(std::int64_t{1} << 32);
  c10::Event spun(c10::kCUDA);
  spun.record(c10::cuda::getCurrentCUDAStream());
  work();
  const bool still_busy = !spun.query();
  torch::cuda::synchronize();
  return still_busy;
}

TEST_CASE("the tools go on while the GPU is busy" * on_real_gpu()) {
  Tagging run;
  Diagnostics diagnostics(run.model, run.optimizer);
  const NanTrap trap;
  train(run, diagnostics, 110);
  CHECK(ends_before_the_gpu([&] { train(run, diagnostics, 6); }));
  CHECK_QUIET(diagnostics);
  CHECK_FALSE(ends_before_the_gpu([&] { run.loss().item<double>(); }));
}

TEST_CASE("a loop is starved only if the GPU idles while the host loads" * on_real_gpu()) {
  const auto report = [](std::int64_t gpu_cycles) {
    Tagging run;
    StepTimer timer;
    timer.watch(run.model);
    for (int step = 0; step < 60; ++step) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      run.optimizer.zero_grad();
      const torch::Tensor loss = run.loss();
      at::cuda::sleep(gpu_cycles);
      loss.backward();
      run.optimizer.step();
      timer.step();
    }
    torch::cuda::synchronize();
    timer.step();
    return timer.report();
  };
  only(report(1), "loop-waits-for-data");
  const Report kept_busy = report(std::int64_t{1} << 26);
  CHECK_MESSAGE(ids(kept_busy) == "", to_text(kept_busy));
}

}  // namespace gpu_busy
#endif
