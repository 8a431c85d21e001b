#include <torch/csrc/autograd/profiler.h>

#include <thread>

#include <torchdx/trace/recorder.hpp>

#include <bench/bench.hpp>

namespace torchdx::bench {
namespace {

/// LibTorch's own way to see operators, with their shapes and memory.
struct Profiler {
  Profiler() {
    namespace profiler = torch::autograd::profiler;
    profiler::enableProfilerLegacy(profiler::ProfilerConfig(profiler::ProfilerState::CPU, true, true));
  }
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler() { torch::autograd::profiler::disableProfilerLegacy(); }
};

/// What LibTorch charges for showing operators to any callback: the least that a recorder can cost.
struct EmptyCallback {
  EmptyCallback() = default;
  EmptyCallback(const EmptyCallback&) = delete;
  EmptyCallback& operator=(const EmptyCallback&) = delete;
  ~EmptyCallback() { at::removeCallback(handle); }

  at::CallbackHandle handle = at::addGlobalCallback(
      at::RecordFunctionCallback(
          [](const at::RecordFunction&) { return std::unique_ptr<at::ObserverContext>(); },
          [](const at::RecordFunction&, at::ObserverContext*) {})
          .needsInputs(true)
          .needsOutputs(true));
};

template <class Work>
void compare_observers(const Bench& bench, const std::string& workload, const torch::nn::Module& model,
                       const Work& work, int repeats) {
  const auto bare = [&] { return bench.time(work, repeats); };
  bench.compare("Recorder, " + workload, bare, [&] {
    const Recorder recorder(model);
    return bare();
  });
  bench.compare("  floor: an empty callback, " + workload, bare, [&] {
    const EmptyCallback callback;
    return bare();
  });
  bench.compare(
      "  peer: LibTorch's profiler, " + workload, bare,
      [&] {
        const Profiler profiler;
        return bare();
      },
      11);
}

/// The 99th percentile of the wall time of a request, as two threads serve them at once.
double slow_request(Training& training) {
  const auto request = training.input.slice(1, 0, 1).contiguous();
  const auto serve = [&](std::vector<double>& times) {
    const c10::InferenceMode inference;
    for (int i = 0; i < 150; ++i) {
      const double start = Bench::wall_clock();
      training.model->forward(request).cpu();
      times.push_back(Bench::wall_clock() - start);
    }
  };
  std::vector<double> times;
  std::vector<double> others;
  std::thread second([&] { serve(others); });
  serve(times);
  second.join();
  times.insert(times.end(), others.begin(), others.end());
  return Bench::quantile(times, 0.99);
}

const Rows recorder_rows([](const Bench& bench) {
  Training training(bench.device);
  compare_observers(bench, "training step", *training.model, [&] { training.step(); }, 3);
  const auto small = torch::ones({4, 4}, bench.device);
  compare_observers(bench, "4x4 addition", *training.model, [&] { small + small; }, 20000);

  training.model->eval();
  bench.compare(
      "Recorder, 99th percentile of batch-1 inference on two threads", [&] { return slow_request(training); },
      [&] {
        const Recorder recorder(training.model);
        return slow_request(training);
      },
      15);

  Training deep(bench.device, 40);
  const auto deep_step = [&] { return bench.time([&] { deep.step(); }, 1); };
  bench.compare(
      "Recorder, training step of ten times the layers", deep_step,
      [&] {
        const Recorder recorder(deep.model);
        return deep_step();
      },
      21);
});

}  // namespace
}  // namespace torchdx::bench
