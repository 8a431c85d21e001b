#pragma once

// Speed as a ratio: a workload is timed in turns with and without a tool, and the median of the pairs is
// printed.

#include <torch/torch.h>

#include <chrono>
#include <ctime>

namespace torchdx::bench {

/// One training step of a `TransformerEncoder`: width 128, 4 heads, feed-forward 512, input `[32, 8, 128]`,
/// SGD.
struct Training {
  explicit Training(torch::Device device, int layers = 4, std::int64_t batch = 8)
      : model(torch::nn::TransformerEncoderLayer(
                  torch::nn::TransformerEncoderLayerOptions(128, 4).dim_feedforward(512)),
              layers),
        input(torch::randn({32, batch, 128}, device)),
        target(torch::randn({32, batch, 128}, device)),
        optimizer((model->to(device), model->parameters()), 0.01) {}

  void step() {
    optimizer.zero_grad();
    torch::mse_loss(model->forward(input), target).backward();
    optimizer.step();
  }

  torch::nn::TransformerEncoder model;
  torch::Tensor input;
  torch::Tensor target;
  torch::optim::SGD optimizer;
};

class Bench {
 public:
  torch::Device device = torch::kCPU;
  int pairs = 41;
  std::string filter;  ///< Only rows whose name has it are run.

  bool wanted(const std::string& name) const { return name.find(filter) != std::string::npos; }

  /// The seconds of one call of `work`, as the mean of `repeats` after a first that is not counted. On the
  /// CPU it is the process's own time, which other programs disturb less.
  template <class Work>
  double time(const Work& work, int repeats = 3) const {
    work();
    const double start = now();
    for (int i = 0; i < repeats; ++i) work();
    return (now() - start) / repeats;
  }

  /// Prints a row. Each function sets its side up and returns a `time`.
  ///
  ///     bench.compare("Tool", [&] { return bench.time(step); }, [&] { Tool tool; return bench.time(step);
  ///     });
  void compare(const std::string& name, const std::function<double()>& bare,
               const std::function<double()>& with_tool, int most_pairs = 1000) const {
    if (!wanted(name)) return;
    std::vector<double> ratios;
    std::vector<double> baselines;
    for (int pair = 0; pair < std::min(pairs, most_pairs); ++pair) {
      const double before = pair % 2 == 0 ? bare() : 0;
      const double measured = with_tool();
      baselines.push_back(pair % 2 == 0 ? before : bare());
      ratios.push_back(measured / baselines.back());
    }
    std::printf("%-62s %7.3f  (%.3f to %.3f)  %12.2f us\n", name.c_str(), quantile(ratios, 0.5),
                quantile(ratios, 0.25), quantile(ratios, 0.75), quantile(baselines, 0.5) * 1e6);
    std::fflush(stdout);
  }

  static double quantile(std::vector<double> values, double share) {
    std::sort(values.begin(), values.end());
    return values[static_cast<std::size_t>(share * static_cast<double>(values.size() - 1))];
  }

  static double wall_clock() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

 private:
  double now() const {
    if (device.is_cpu()) return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
    torch::cuda::synchronize();
    return wall_clock();
  }
};

/// A static one adds its rows to the benchmark: `const Rows rows([](const Bench& bench) { ... });`
struct Rows {
  explicit Rows(void (*run)(const Bench&)) { all().push_back(run); }

  static std::vector<void (*)(const Bench&)>& all() {
    static std::vector<void (*)(const Bench&)> rows;
    return rows;
  }
};

}  // namespace torchdx::bench
