#pragma once

#include <torchdx/detail/sequences.hpp>
#include <torchdx/train/detail/reading.hpp>

namespace torchdx::detail {

/// Finds gradients that are NaN or Inf, or explode. Each is reported once, as it was first seen.
class BlowupJudge {
 public:
  explicit BlowupJudge(std::int64_t patience) : patience_(patience) {}

  /// `scaled`: a `GradScaler` is at work, which makes overflows on purpose and skips their steps.
  void judge(const Readings& readings, std::int64_t step, bool scaled, FindingLog& log) {
    if (non_finite_reported_) return;
    judge_size(readings, step, scaled, log);
    judge_finite(readings, step, scaled, log);
  }

 private:
  void judge_finite(const Readings& readings, std::int64_t step, bool scaled, FindingLog& log) {
    Culprits culprits;
    bool applied = false;
    bool any_reached = false;
    for (const Reading& reading : readings) {
      any_reached = any_reached || reading.reached;
      if (reading.non_finite == 0) continue;
      culprits.push_back(&reading);
      applied = applied || !reading.weights_finite || (reading.updated && !scaled);
    }
    if (any_reached) non_finite_run_ = culprits.empty() || scaled ? 0 : non_finite_run_ + 1;
    // A step that the loop skips is no fault, unless they all are.
    if (culprits.empty() || (!applied && non_finite_run_ < 2 * patience_)) return;
    non_finite_reported_ = true;
    sort_as_backward(culprits);
    Values values{{"step", std::to_string(step)},
                  {"applied", applied ? "1" : "0"},
                  {"grew", high_run_ > 0 ? "1" : "0"}};
    log.add(culprit_finding("gradient-not-finite", culprits, std::move(values),
                            culprit_table(culprits, [](const Reading& r) {
                              return std::to_string(r.non_finite) + " NaN or Inf";
                            })));
  }

  void judge_size(const Readings& readings, std::int64_t step, bool scaled, FindingLog& log) {
    Culprits used;
    double squares = 0;
    bool thrown_off = false;
    for (const Reading& reading : readings) {
      if (!reading.reached || !reading.updated || !reading.trainable || reading.mixed ||
          (reading.raw && scaled))
        continue;
      if (reading.non_finite != 0) {
        // Growth that ended in an overflow needs no second witness.
        if (high_run_ > 0 && !scaled) report_explosion(log);
        return;
      }
      if (std::isnan(reading.norm)) continue;
      used.push_back(&reading);
      thrown_off = thrown_off ||
                   (reading.is_matrix() && reading.update_ratio > 10 && std::isfinite(reading.update_ratio));
      squares += reading.norm * reading.norm;
    }
    if (squares == 0 || explosion_reported_) return;
    const double norm = std::sqrt(squares);
    if (first_norm_ == 0) {
      first_norm_ = norm;
      // Unnormalised data also gives huge gradients, and Adam copes. There the layers do not amplify.
      born_huge_ = norm > 1e15 || (norm > 1e6 && mean_gain(readings) > 2);
    }
    const bool grown = norm > 1e3 && norm > 1e3 * first_norm_;
    high_run_ = ((born_huge_ || thrown_off) && norm > 1e6) || grown ? high_run_ + 1 : 0;
    if (high_run_ == 0) return;

    sort_stably(used, [](const Reading* a, const Reading* b) { return a->norm > b->norm; });
    used.resize(std::min<std::size_t>(used.size(), 6));
    Values values{{"step", std::to_string(step)}, {"norm", scientific(norm)}};
    if (grown) values["first_norm"] = scientific(first_norm_);
    explosion_ = culprit_finding(
        "exploding-gradients", used, std::move(values),
        culprit_table(used, [](const Reading& r) { return "gradient norm " + scientific(r.norm); }));
    if (high_run_ >= 2 || thrown_off) report_explosion(log);
  }

  void report_explosion(FindingLog& log) {
    explosion_reported_ = true;
    log.add(explosion_);
  }

  /// The geometric mean of the factors by which the weight matrices stretch a random input.
  static double mean_gain(const Readings& readings) {
    double logs = 0;
    int count = 0;
    for (const Reading& reading : readings) {
      if (!reading.is_matrix() || !(reading.weight_norm > 0)) continue;
      logs += std::log(reading.weight_norm / std::sqrt(static_cast<double>(reading.sizes[0])));
      ++count;
    }
    return count < 2 ? 0 : std::exp(logs / count);
  }

  std::int64_t patience_;
  std::int64_t non_finite_run_ = 0;
  std::int64_t high_run_ = 0;
  double first_norm_ = 0;
  bool born_huge_ = false;
  Finding explosion_;
  bool explosion_reported_ = false;
  bool non_finite_reported_ = false;
};

}  // namespace torchdx::detail
