#pragma once

// Replays scaler_trace.txt, which make_scaler_trace.py wrote with Python's GradScaler.

#include <torch/torch.h>

#include <torchdx/train/grad_scaler.hpp>

#include <support/shell.hpp>

namespace torchdx::test {

inline std::filesystem::path train_tests_folder() { return setting("TORCHDX_SOURCE_DIR") + "/tests/train"; }

class ScalerTraceRun {
 public:
  ScalerTraceRun(const std::vector<double>& settings, torch::Device device)
      : scaler_(GradScalerOptions()
                    .init_scale(settings[0])
                    .growth_factor(settings[1])
                    .backoff_factor(settings[2])
                    .growth_interval(static_cast<std::int64_t>(settings[3]))
                    .enabled(settings[4] != 0)),
        device_(device) {
    dense_.add_param_group({{second_, wide_}, std::make_unique<torch::optim::SGDOptions>(0.25)});
  }

  /// `c` starts with four coefficients. Returns the figures that Python printed after them.
  std::vector<double> step(const std::string& action, const std::vector<double>& c) {
    dense_.zero_grad();
    table_.mutable_grad() = torch::Tensor();
    for (int pass = 0; pass < (action == "accumulate" ? 2 : 1); ++pass) {
      const auto row =
          torch::embedding(table_, torch::tensor({steps_ % 3}).to(device_), -1, false, /*sparse=*/true);
      const auto sum = (first_ * c[0] + second_ * c[1] + (wide_ * c[2]).to(torch::kFloat)).sum();
      for (const torch::Tensor& loss : scaler_.scale({sum, (row * c[3]).sum()})) loss.backward();
    }
    ++steps_;
    if (action == "clip") {
      scaler_.unscale_(dense_);
      torch::nn::utils::clip_grad_value_({first_, second_}, 0.25);
    }
    const bool dense_stepped = scaler_.step(dense_);
    if (action == "first_only") scaler_.unscale_(sparse_);
    const bool sparse_stepped = action != "first_only" && scaler_.step(sparse_);
    action == "set_scale" ? scaler_.update(777.7) : scaler_.update();
    if (action == "reload") {
      std::stringstream saved;
      scaler_.save(saved);
      scaler_ = GradScaler(GradScalerOptions().enabled(scaler_.is_enabled()));
      scaler_.load(saved);
    }
    std::vector<double> seen{dense_stepped ? 1.0 : 0.0, sparse_stepped ? 1.0 : 0.0, scaler_.get_scale(),
                             static_cast<double>(scaler_.state_dict().growth_tracker)};
    for (const auto& weight : {first_, second_, wide_, table_[0], table_[1], table_[2]})
      seen.push_back(weight.item<double>());
    return seen;
  }

 private:
  torch::Tensor ones(torch::IntArrayRef sizes, torch::Dtype type = torch::kFloat) const {
    return torch::ones(sizes, torch::device(device_).dtype(type).requires_grad(true));
  }

  GradScaler scaler_;
  torch::Device device_;
  std::int64_t steps_ = 0;
  torch::Tensor first_ = ones({1}), second_ = ones({1}), wide_ = ones({1}, torch::kDouble),
                table_ = ones({3, 1});
  torch::optim::SGD dense_{std::vector<torch::Tensor>{first_}, 0.5};
  torch::optim::SGD sparse_{std::vector<torch::Tensor>{table_}, 0.125};
};

inline void replay_scaler_trace(torch::Device device) {
  const std::string trace =
      read_file(train_tests_folder() / (device.is_cuda() ? "scaler_trace_cuda.txt" : "scaler_trace_cpu.txt"));
  const std::vector<std::string_view> lines = detail::split(trace, '\n');
  REQUIRE(lines.size() == 1 + 4 * 41);
  REQUIRE(detail::starts_with(lines[0], "scaler-trace 1 "));
  std::unique_ptr<ScalerTraceRun> run;
  for (std::size_t line = 1; line < lines.size(); ++line) {
    INFO("line ", line + 1, ": ", std::string(lines[line]));
    const std::vector<std::string_view> words = detail::split(lines[line], ' ');
    std::vector<double> numbers;
    for (std::size_t i = 1; i < words.size(); ++i) numbers.push_back(std::stod(std::string(words[i])));
    if (words[0] == "run") {
      run = std::make_unique<ScalerTraceRun>(numbers, device);
      continue;
    }
    const std::vector<double> seen = run->step(std::string(words[0]), numbers);
    REQUIRE(seen.size() + 4 == numbers.size());
    // The mock CUDA sums sparse gradients in another order.
    const double tolerance = device.is_cuda() ? 1e-6 : 0;
    for (std::size_t i = 0; i < seen.size(); ++i)
      REQUIRE(std::abs(seen[i] - numbers[i + 4]) <= tolerance * std::abs(numbers[i + 4]));
  }
}

}  // namespace torchdx::test
