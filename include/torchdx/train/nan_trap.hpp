#pragma once

#include <torch/arg.h>

#include <torchdx/detail/libtorch/error.hpp>
#include <torchdx/detail/libtorch/layer_names.hpp>
#include <torchdx/train/detail/nan_watcher.hpp>

namespace torchdx {

class NanTrapOptions {
  /// Operators whose NaN or Inf is on purpose, named as in the report: `{"exp"}`.
  TORCH_ARG(std::vector<std::string>, ignore);
  /// Runs inside the operator, on its thread, after the source line was looked up.
  TORCH_ARG(FindingHandler, on_finding);
};

/// While it lives, finds the first operator on any thread, forward or backward, that makes NaN or Inf.
///
///     torchdx::NanTrap trap;
///     loss_of(model, batch).backward();
///     trap.check();
class NanTrap {
 public:
  NanTrap() : NanTrap(NanTrapOptions()) {}
  explicit NanTrap(const NanTrapOptions& options)
      : observer_(std::make_shared<Shared>(options)), subscription_(observer_) {}

  /// Lets the finding name this model's layers, as a `Recorder` does.
  template <class Model>
  void watch(const Model& model, const std::string& name = "") {
    names_.watch(model, name);
  }

  /// Empty, or the first fault. After that the trap checks nothing until `reset()`.
  Report report() const { return observer_->ledger.report(); }

  /// Throws the report as a `torchdx::Error` if there is a fault. Cheap if there is none.
  void check() const {
    Report found = report();
    if (!found.findings.empty()) detail::throw_report(std::move(found));
  }

  /// Forgets the fault and goes on checking.
  void reset() { observer_->ledger.reset(); }

 private:
  struct Shared : detail::Observer {
    explicit Shared(const NanTrapOptions& options)
        : ledger(options.on_finding()), ignored(options.ignore()) {}
    std::unique_ptr<detail::ThreadObserver> for_thread() override {
      return std::make_unique<detail::NanWatcher>(ledger, ignored);
    }

    /// An error about bad values, as from `multinomial`, gets their origin as a further finding.
    void add_evidence(const std::exception& /*error*/, Report& report) override {
      if (report.findings.empty() || report.findings[0].category != "numerics") return;
      for (Finding& origin : ledger.report().findings) {
        if (report.find(origin.id) == nullptr) report.findings.push_back(std::move(origin));
      }
    }

    detail::NanLedger ledger;
    std::vector<std::string> ignored;
  };

  detail::LayerNames names_;
  std::shared_ptr<Shared> observer_;
  detail::Subscription subscription_;
};

}  // namespace torchdx
