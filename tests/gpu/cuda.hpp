#pragma once

#include <torchdx/diagnostics.hpp>

#include <gpu/costs.hpp>
#include <support/shell.hpp>

namespace torchdx::test {

inline doctest::skip on_gpu() { return doctest::skip(!torch::cuda::is_available()); }
inline doctest::skip on_two_gpus() { return doctest::skip(torch::cuda::device_count() < 2); }
/// For what the mock lacks: timing, cuDNN and fused attention.
inline doctest::skip on_real_gpu() {
  return doctest::skip(!torch::cuda::is_available() || mock_counter() != nullptr);
}
/// For a state that a real GPU cannot be put in.
inline doctest::skip on_mock() { return doctest::skip(mock_counter() == nullptr); }

/// Runs this test case again in a process of its own, with `variables` such as `A=1 B=2`, and checks that it
/// passes there. Returns what that printed; nothing in that process itself.
///
///     if (rerun_alone()) return;
inline std::optional<Outcome> rerun_alone(const std::string& variables = "") {
  if (!setting("TORCHDX_TEST_ALONE").empty()) return std::nullopt;
  std::string name = doctest::getContextOptions()->currentTest->m_name;
  std::replace(name.begin(), name.end(), ',', '?');
  Outcome outcome =
      shell("TORCHDX_TEST_ALONE=1 " + variables + " " +
            word(std::filesystem::read_symlink("/proc/self/exe")) + " --test-case=" + word(name));
  CHECK_MESSAGE(outcome.status == 0, variables, "\n", outcome.out, outcome.err);
  CHECK_CONTAINS(outcome.out, " 1 passed |");
  if (!setting("TORCHDX_PRINT_IDS").empty()) std::cout << outcome.out;
  return outcome;
}

/// Trains for some steps with a tool.
template <class Tool>
void train(Tagging& run, Tool& tool, int steps) {
  for (int step = 0; step < steps; ++step) {
    run.step();
    tool.step();
  }
}

}  // namespace torchdx::test
