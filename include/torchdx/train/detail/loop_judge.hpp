#pragma once

#include <utility>

#include <torchdx/detail/sequences.hpp>
#include <torchdx/train/detail/reading.hpp>

namespace torchdx::detail {

/// Finds faults of the training loop: parameters that are left out, steps without effect, gradients that are
/// never cleared. A finding that says "never" is withdrawn when the thing happens after all.
class LoopJudge {
 public:
  /// `wait` is the number of measured steps after which "never" is believed.
  explicit LoopJudge(std::int64_t wait) : wait_(wait) {}

  void judge(const Readings& readings, std::size_t optimizers, FindingLog& log) {
    histories_.resize(readings.size());
    stalls_.resize(optimizers);
    Culprits unreached;
    Culprits left_out;
    Culprits uncleared;
    bool any_held = false;
    for (std::size_t i = 0; i < readings.size(); ++i) {
      const Reading& reading = readings[i];
      History& history = histories_[i];
      history.add(reading);
      any_held = any_held || reading.optimizer >= 0;
      if (!reading.trainable) continue;
      // One that no optimizer holds and no gradient reaches is a target network or a teacher.
      const bool expected = reading.optimizer >= 0 || optimizers == 0;
      if (expected && history.reached == 0 && history.trainable >= wait_) unreached.push_back(&reading);
      // One that moves has an optimizer which we were not told of.
      if (!expected && !history.moved && history.reached >= wait_) left_out.push_back(&reading);
      if (history.updates_since_clear >= 5) uncleared.push_back(&reading);
    }
    const bool none_reached =
        std::none_of(histories_.begin(), histories_.end(), [](const History& h) { return h.reached != 0; });
    if (changed("no-gradient", unreached))
      add("no-gradient", unreached, {{"all", none_reached ? "1" : "0"}}, "no gradient", log);
    if (changed("not-in-optimizer", left_out)) {
      add("not-in-optimizer", left_out, {{"all", any_held ? "0" : "1"}}, "has a gradient, never changes",
          log);
    }
    if (!uncleared.empty() && changed("missing-zero-grad", uncleared)) {
      add("missing-zero-grad", uncleared, {}, "keeps its old gradient", log);
    }
    judge_steps(readings, log);
  }

  bool withdrawn(const std::string& id) const {
    const auto known = culprit_counts_.find(id);
    return known != culprit_counts_.end() && known->second == 0;
  }

 private:
  struct History {
    std::int64_t trainable = 0;
    std::int64_t reached = 0;
    std::int64_t updates_since_clear = 0;
    bool moved = false;

    void add(const Reading& reading) {
      trainable += reading.trainable ? 1 : 0;
      reached += reading.reached ? 1 : 0;
      moved = moved || reading.moved;
      if (reading.cleared) updates_since_clear = 0;
      if (reading.reached && !reading.cleared && reading.moved) ++updates_since_clear;
    }
  };

  /// One optimizer's run of fresh gradients that changed nothing.
  struct Stall {
    std::int64_t steps = 0;
    double rate = 0;
    bool ever_moved = false;
  };

  /// Whether a working optimizer would have to change this parameter. A converged one's update rounds to
  /// nothing, and an embedding's may miss the sample.
  static bool should_move(const Reading& reading) {
    if (!reading.cleared || !reading.has_norm() || reading.is_embedding) return false;
    const double pull = reading.norm / std::max(reading.weight_norm, 1e-3);
    return pull > 1e-3 && (reading.rate < 1e-7 || reading.rate * pull > 1e-5);
  }

  void judge_steps(const Readings& readings, FindingLog& log) {
    const auto moved = [](const Reading& reading) { return reading.moved; };
    const bool any_moved = std::any_of(readings.begin(), readings.end(), moved);
    const bool skipped =
        std::any_of(readings.begin(), readings.end(), [](const Reading& r) { return r.non_finite != 0; });
    Culprits stuck;
    for (std::size_t optimizer = 0; optimizer < stalls_.size(); ++optimizer) {
      Stall& stall = stalls_[optimizer];
      Culprits due;
      double rate = 0;
      for (const Reading& reading : readings) {
        if (reading.optimizer != static_cast<int>(optimizer)) continue;
        stall.ever_moved = stall.ever_moved || reading.moved;
        rate = std::max(rate, reading.rate);
        if (should_move(reading)) due.push_back(&reading);
      }
      const bool warming_up = rate > stall.rate;
      const bool waits_its_turn = stall.ever_moved && any_moved;
      const bool schedule_ended = stall.ever_moved && rate < 1e-7;
      stall.rate = rate;
      if (warming_up || waits_its_turn || schedule_ended) {
        stall.steps = 0;
      } else if (!due.empty() && !skipped) {
        ++stall.steps;
      }
      if (stall.steps >= wait_) append(stuck, due);
    }
    const bool stalled =
        std::any_of(stalls_.begin(), stalls_.end(), [&](const Stall& stall) { return stall.steps >= wait_; });
    if ((stalled && stuck.empty()) || !changed("step-changes-nothing", stuck)) return;
    Values values{{"rate", scientific(stuck[0]->rate)},
                  {"reduced", stuck[0]->is_reduced ? "1" : "0"},
                  {"cleared_early", stuck[0]->raw ? "1" : "0"}};
    add("step-changes-nothing", stuck, std::move(values), "has a gradient, does not change", log);
  }

  /// Notes the number of culprits, and tells whether the finding must be written anew.
  bool changed(std::string_view id, const Culprits& culprits) {
    return std::exchange(culprit_counts_[id], culprits.size()) != culprits.size() && !culprits.empty();
  }

  void add(const char* id, const Culprits& culprits, Values values, const char* remark,
           FindingLog& log) const {
    values["steps"] = std::to_string(wait_);
    log.add(culprit_finding(id, culprits, std::move(values),
                            culprit_table(culprits, [&](const Reading&) { return remark; })));
  }

  std::int64_t wait_;
  std::vector<History> histories_;
  std::vector<Stall> stalls_;
  std::map<std::string_view, std::size_t> culprit_counts_;
};

}  // namespace torchdx::detail
