#include <c10/core/CPUAllocator.h>

#include <torchdx/diagnostics.hpp>

#include <bench/bench.hpp>

namespace torchdx::bench {
namespace {

/// One object lives through all the pairs. The bare side trains a twin, with operator callbacks switched off
/// and LibTorch's own allocator back in place.
void compare_diagnostics(const Bench& bench, const std::string& name, std::int64_t batch) {
  if (!bench.wanted(name)) return;
  Training twin(bench.device, 4, batch);
  Training watched(bench.device, 4, batch);
  Diagnostics diagnostics(watched.model, watched.optimizer);
  const auto watched_step = [&] {
    watched.step();
    diagnostics.step();
  };
  for (int i = 0; i < 100; ++i) watched_step();
  const auto bare = [&] {
    const at::DisableRecordFunctionGuard unobserved;
    c10::Allocator* const hooked = c10::GetCPUAllocator();
    c10::SetCPUAllocator(c10::GetDefaultCPUAllocator());
    TORCH_CHECK(c10::GetCPUAllocator() != hooked);
    const double seconds = bench.time([&] { twin.step(); });
    c10::SetCPUAllocator(hooked);
    return seconds;
  };
  bench.compare(name, bare, [&] { return bench.time(watched_step); });
  diagnostics.check();  // A trap that has sprung costs nothing.
}

/// The wall time of one bad request, as `threads` threads serve them at once.
double storm(int threads, bool explained) {
  constexpr int requests = 30;
  torch::nn::Linear layer(8, 4);
  const Recorder recorder(layer);
  const auto serve = [&] {
    for (int i = 0; i < requests; ++i) {
      try {
        layer(torch::ones({2, 9 + i}));
      } catch (const c10::Error& error) {
        if (explained ? explain(error).findings.empty() : std::strlen(error.what()) == 0) std::abort();
      }
    }
  };
  const double start = Bench::wall_clock();
  std::vector<std::thread> servers(threads);
  for (std::thread& server : servers) server = std::thread(serve);
  for (std::thread& server : servers) server.join();
  return (Bench::wall_clock() - start) / (requests * threads);
}

double watch_models(const Bench& bench, int count) {
  std::vector<torch::nn::Linear> models;
  models.reserve(count);
  for (int i = 0; i < count; ++i) models.emplace_back(2, 2);
  const auto watch_all = [&] {
    Diagnostics diagnostics;
    for (int i = 0; i < count; ++i) diagnostics.watch(models[i], "model" + std::to_string(i));
  };
  return bench.time(watch_all, 1);
}

const Rows diagnostics_rows([](const Bench& bench) {
  compare_diagnostics(bench, "Diagnostics, training step after 100 steps", 8);
  if (bench.device.is_cuda())
    compare_diagnostics(bench, "Diagnostics, training step that keeps the GPU busy", 4096);
  bench.compare(
      "explain in a storm of bad requests, to what()", [] { return storm(1, false); },
      [] { return storm(1, true); }, 15);
  bench.compare(
      "explain in a storm on two threads, to what()", [] { return storm(2, false); },
      [] { return storm(2, true); }, 15);
  bench.compare(
      "Diagnostics, watching ten times the models", [&] { return watch_models(bench, 1000); },
      [&] { return watch_models(bench, 10000); }, 9);
});

}  // namespace
}  // namespace torchdx::bench
