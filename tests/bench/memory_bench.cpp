#include <torchdx/memory/tracker.hpp>
#include <torchdx/train/step_timer.hpp>

#include <bench/bench.hpp>

namespace torchdx::bench {
namespace {

/// One tool lives through each turn, so that its first steps, which cost it most, are in every figure.
template <class Tool>
void compare_stepping(const Bench& bench, const std::string& name, Training& training, int repeats,
                      int most_pairs) {
  const auto with_tool = [&] {
    Tool tool;
    tool.watch(training.model);
    const auto step = [&] {
      training.step();
      tool.step();
    };
    return bench.time(step, repeats);
  };
  bench.compare(name, [&] { return bench.time([&] { training.step(); }, repeats); }, with_tool, most_pairs);
}

/// Every origin of the forward pass grows, which is when the tracker takes most stacks.
void compare_leaking(const Bench& bench, Training& training) {
  const auto leak = [&](MemoryTracker* tracker) {
    std::vector<torch::Tensor> outputs;
    const auto step = [&] {
      outputs.push_back(training.model->forward(training.input));
      if (tracker != nullptr) tracker->step();
    };
    return bench.time(step, 9);
  };
  const auto tracked = [&] {
    MemoryTracker tracker;
    tracker.watch(training.model);
    return leak(&tracker);
  };
  bench.compare(
      "MemoryTracker, first ten steps of inference that keeps graphs", [&] { return leak(nullptr); }, tracked,
      11);
}

void compare_run_lengths(const Bench& bench) {
  const auto small = torch::ones({4, 4}, bench.device);
  const auto run = [&](int steps) {
    MemoryTracker tracker;
    const auto step = [&] {
      small + small;
      tracker.step();
    };
    return bench.time(step, steps);
  };
  bench.compare(
      "MemoryTracker, a step in a run of ten times the steps", [&] { return run(3000); },
      [&] { return run(30000); }, 9);
}

const Rows memory_rows([](const Bench& bench) {
  Training training(bench.device);
  compare_stepping<MemoryTracker>(bench, "MemoryTracker, training step", training, 3, 1000);
  compare_leaking(bench, training);
  Training deep(bench.device, 40);
  compare_stepping<MemoryTracker>(bench, "MemoryTracker, training step of ten times the layers", deep, 1, 21);
  compare_run_lengths(bench);
  compare_stepping<StepTimer>(bench, "StepTimer, training step", training, 9, 21);
});

}  // namespace
}  // namespace torchdx::bench
