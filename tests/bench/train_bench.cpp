#include <torch/csrc/autograd/anomaly_mode.h>

#include <torchdx/train/grad_monitor.hpp>
#include <torchdx/train/nan_trap.hpp>

#include <bench/bench.hpp>

namespace torchdx::bench {
namespace {

/// The monitor lives through all the pairs, so that its occasional work counts as often as it does in a run.
/// The bare side trains a twin.
void compare_monitor(const Bench& bench, const std::string& name, int layers, int most_pairs) {
  if (!bench.wanted(name)) return;
  Training twin(bench.device, layers);
  Training watched(bench.device, layers);
  GradMonitor monitor(watched.model, watched.optimizer);
  const auto watched_step = [&] {
    watched.step();
    monitor.step();
  };
  bench.compare(
      name, [&] { return bench.time([&] { twin.step(); }); }, [&] { return bench.time(watched_step); },
      most_pairs);
}

const Rows train_rows([](const Bench& bench) {
  compare_monitor(bench, "GradMonitor, every training step", 4, 1000);
  compare_monitor(bench, "GradMonitor, ten times the layers", 40, 21);

  Training training(bench.device);
  const auto bare = [&] { return bench.time([&] { training.step(); }); };
  bench.compare("  peer: a hook calling norm().item() per parameter", bare, [&] {
    std::vector<std::pair<torch::Tensor, unsigned>> hooks;
    for (const auto& parameter : training.model->parameters()) {
      hooks.emplace_back(
          parameter, parameter.register_hook([](const torch::Tensor& gradient) { gradient.norm().item(); }));
    }
    const double seconds = bare();
    for (const auto& [parameter, position] : hooks) parameter.remove_hook(position);
    return seconds;
  });

  bench.compare("NanTrap, training step", bare, [&] {
    const NanTrap trap;
    const double seconds = bare();
    trap.check();  // A trap that has sprung costs nothing.
    return seconds;
  });
  bench.compare(
      "  peer: anomaly mode", bare,
      [&] {
        const torch::autograd::DetectAnomalyGuard anomaly_mode;
        return bench.time([&] { training.step(); }, 1);
      },
      3);
});

}  // namespace
}  // namespace torchdx::bench
