#pragma once

#include <torch/arg.h>

#include <type_traits>

#include <torchdx/report/text.hpp>
#include <torchdx/train/detail/blowup_judge.hpp>
#include <torchdx/train/detail/gradient_meter.hpp>
#include <torchdx/train/detail/loop_judge.hpp>
#include <torchdx/train/detail/scaler_activity.hpp>
#include <torchdx/train/detail/watched_parameters.hpp>
#include <torchdx/train/detail/weight_meter.hpp>
#include <torchdx/train/detail/wiring_judge.hpp>
#include <torchdx/train/grad_stats.hpp>
#include <torchdx/train/tensorboard.hpp>

namespace torchdx {

class GradMonitorOptions {
  /// Measures, and so waits for a GPU, on one step in this many.
  TORCH_ARG(std::int64_t, interval) = 1;
  /// The measured steps in which a layer must show a gradient. What never happens is reported after twice as
  /// many.
  TORCH_ARG(std::int64_t, patience) = 20;
  /// How many elements of each parameter are kept to measure its update.
  TORCH_ARG(std::int64_t, update_sample) = 1024;
  /// A folder for a TensorBoard event file; empty for none.
  TORCH_ARG(std::string, tensorboard);
  /// The first measured step and then one in this many get gradient histograms; 0 for none.
  TORCH_ARG(std::int64_t, histogram_interval) = 100;
  TORCH_ARG(FindingHandler, on_finding);
};

/// Finds the training bugs that throw nothing. The optimizers must be alive at each `step()`.
/// `report()` and `stats()` may be called from any thread.
///
///     torchdx::GradMonitor monitor(model, optimizer);
///     for (...) { ...; optimizer.step(); monitor.step(); }
///     std::cout << monitor.report();
class GradMonitor {
 public:
  using Optimizers = std::vector<const torch::optim::Optimizer*>;

  /// `model` is a module, a holder, a `shared_ptr` or a `jit::Module`.
  template <class Model>
  GradMonitor(const Model& model, const torch::optim::Optimizer& optimizer,
              const GradMonitorOptions& options = {})
      : GradMonitor(model, Optimizers{&optimizer}, options) {}

  template <class Model>
  GradMonitor(const Model& model, const Optimizers& optimizers, const GradMonitorOptions& options = {})
      : GradMonitor(model, options) {
    for (const torch::optim::Optimizer* optimizer : optimizers) {
      TORCH_CHECK(optimizer != nullptr, "torchdx: GradMonitor was given a null optimizer");
      add_optimizer(*optimizer);
    }
  }

  /// Without an optimizer, the two detectors that need one are off.
  template <class Model>
  explicit GradMonitor(const Model& model, const GradMonitorOptions& options = {})
      : options_(checked(options)) {
    if (!options.tensorboard().empty()) board_ = std::make_unique<TensorBoardWriter>(options.tensorboard());
    watch(model);
    wiring_.plan_look(0, [this] { return watched_.known(); });
  }

  /// Adds another model, or the layers that one has gained. `name` is put before their names.
  template <class Model>
  void watch(const Model& model, const std::string& name = "") {
    const Lock lock(mutex_);
    watched_.add(detail::module_of(model), name);
    if (detail::disabled()) return;
    for (detail::GradientTap& tap : watched_.taps) tap.attach();
    guarded([this] { weights_.remember(watched_.tensors); });
  }

  void add_optimizer(const torch::optim::Optimizer& optimizer) {
    const Lock lock(mutex_);
    watched_.optimizers.push_back(&optimizer);
  }

  /// Calls `hook(const Tensor& gradient)` in backward, for the parameter `name` or all under the layer
  /// `name`, while the monitor lives. A tensor that it returns replaces the gradient. Throws for an unknown
  /// name.
  template <class Hook>
  void register_hook(const std::string& name, Hook hook) {
    if constexpr (std::is_void_v<std::invoke_result_t<Hook&, const at::Tensor&>>) {
      add_hook(name, [hook = std::move(hook)](const at::Tensor& gradient) mutable {
        hook(gradient);
        return at::Tensor();
      });
    } else {
      add_hook(name, std::move(hook));
    }
  }

  /// Call it after `optimizer.step()`. It never throws.
  void step() noexcept {
    const Lock lock(mutex_);
    ++steps_;
    if (detail::disabled()) return;
    guarded([this] {
      if (steps_ % options_.interval() == 0) {
        measure();
      } else if ((steps_ + 1) % options_.interval() == 0) {
        weights_.remember(watched_.tensors);
      }
      for (detail::GradientTap& tap : watched_.taps) {
        tap.attach();
        tap.end_step();
      }
      wiring_.plan_look(steps_, [this] { return watched_.known(); });
    });
  }

  Report report() const {
    const Lock lock(mutex_);
    Report report = log_.report();
    const auto withdrawn = [this](const Finding& finding) { return loop_.withdrawn(finding.id); };
    report.findings.erase(std::remove_if(report.findings.begin(), report.findings.end(), withdrawn),
                          report.findings.end());
    return report;
  }

  GradStats stats() const {
    const Lock lock(mutex_);
    GradStats stats{measured_step_, total_norm(), {}};
    for (const detail::Reading& reading : watched_.readings) {
      stats.parameters.push_back(
          {reading.name, reading.reached, reading.norm, reading.non_finite, reading.update_ratio});
    }
    return stats;
  }

  /// The monitor's event file, for values of your own; null without the option.
  TensorBoardWriter* tensorboard() const { return board_.get(); }

 private:
  /// Recursive, so that a handler may ask for the report.
  using Lock = std::lock_guard<std::recursive_mutex>;
  using Histograms = std::vector<std::pair<std::size_t, detail::Readback::Ticket>>;

  static GradMonitorOptions checked(const GradMonitorOptions& options) {
    const auto require = [](const char* name, std::int64_t value, std::int64_t least) {
      TORCH_CHECK(value >= least && value <= 1 << 30, "torchdx: GradMonitor's ", name, " must lie between ",
                  least, " and 2^30, and is ", value);
    };
    require("interval", options.interval(), 1);
    require("patience", options.patience(), 1);
    require("update_sample", options.update_sample(), detail::WeightSample::runs);
    require("histogram_interval", options.histogram_interval(), 0);
    return options;
  }

  void add_hook(const std::string& name, const detail::GradientTap::Hook& hook) {
    const Lock lock(mutex_);
    const std::vector<std::size_t> found = watched_.find(name);
    TORCH_CHECK(!found.empty(), "torchdx: GradMonitor has no parameter or layer '",
                detail::printable_line(name), "'. The names are those of named_parameters()",
                watched_.readings.empty()
                    ? ""
                    : ", such as '" + detail::printable_line(watched_.readings[0].name) + "'");
    for (const std::size_t position : found) {
      watched_.taps[position].add_hook(hook);
      watched_.taps[position].attach();
    }
  }

  /// The monitor's own failure, such as a full disk, becomes a finding.
  template <class Action>
  void guarded(const Action& action) noexcept {
    try {
      try {
        action();
      } catch (const std::exception& error) {
        const std::string_view reason = error.what();
        log_.add(make_finding("monitor-cannot-measure",
                              {{"reason", std::string(reason.substr(0, reason.find('\n')))}}));
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): out of memory.
    }
  }

  void measure() {
    detail::Readback readback;
    Histograms histograms;
    detail::Readings& readings = watched_.readings;
    {
      const detail::MeasuringGuard measuring;
      watched_.refresh();
      gradients_.start(watched_.taps, readings, readback);
      weights_.start(watched_.tensors, readback);
      wiring_.start(readback);
      if (board_) histograms = start_histograms(readback);
      readback.read();
      gradients_.finish(watched_.taps, readback, readings);
      weights_.finish(readback, readings);
    }
    measured_step_ = steps_;

    const detail::ScalerActivity& scalers = detail::scaler_activity();
    const std::uint64_t updates = scalers.updates;
    const bool scaled = std::exchange(scaler_updates_, updates) != updates || scalers.open > 0;
    blowup_.judge(readings, steps_, scaled, log_);
    if (flow_.judge(readings, log_)) gradients_.new_window();
    loop_.judge(readings, watched_.optimizers.size(), log_);
    wiring_.finish(readback, readings, [this] { return watched_.known(); }, log_);
    if (board_) guarded([&] { write_board(readback, histograms); });
  }

  Histograms start_histograms(detail::Readback& readback) const {
    Histograms histograms;
    const std::int64_t every = options_.histogram_interval();
    if (every == 0 || (steps_ / options_.interval() - 1) % every != 0) return histograms;
    for (std::size_t i = 0; i < watched_.tensors.size(); ++i) {
      const at::Tensor& gradient = watched_.tensors[i]->grad();
      if (watched_.readings[i].reached && gradient.defined())
        histograms.emplace_back(i, readback.add(detail::histogram_of(gradient)));
    }
    return histograms;
  }

  void write_board(const detail::Readback& readback, const Histograms& histograms) const {
    board_->add_scalar("total_gradient_norm", total_norm(), steps_);
    for (const detail::Reading& reading : watched_.readings) {
      if (reading.reached) board_->add_scalar("gradient_norm/" + reading.name, reading.norm, steps_);
      if (reading.non_finite != 0)
        board_->add_scalar("non_finite/" + reading.name, static_cast<double>(reading.non_finite), steps_);
      if (reading.updated) board_->add_scalar("update_ratio/" + reading.name, reading.update_ratio, steps_);
    }
    for (const auto& [position, ticket] : histograms) {
      board_->add_histogram("gradients/" + watched_.readings[position].name,
                            detail::histogram_message(readback[ticket]), steps_);
    }
  }

  double total_norm() const {
    double squares = 0;
    for (const detail::Reading& reading : watched_.readings) {
      if (reading.has_norm() || reading.non_finite != 0) squares += reading.norm * reading.norm;
    }
    return std::sqrt(squares);
  }

  mutable std::recursive_mutex mutex_;
  GradMonitorOptions options_;
  std::int64_t steps_ = 0;
  std::int64_t measured_step_ = 0;
  std::uint64_t scaler_updates_ = detail::scaler_activity().updates;
  std::unique_ptr<TensorBoardWriter> board_;
  detail::WatchedParameters watched_;
  detail::GradientMeter gradients_;
  detail::WeightMeter weights_{options_.update_sample()};
  detail::FindingLog log_{options_.on_finding()};
  detail::BlowupJudge blowup_{options_.patience()};
  detail::FlowJudge flow_{options_.patience()};
  detail::LoopJudge loop_{2 * options_.patience()};
  detail::WiringJudge wiring_{2 * options_.patience()};
};

}  // namespace torchdx
