#include <torchdx/train/autocast.hpp>
#include <torchdx/train/detail/scaler/unscale.hpp>

#include "runs.hpp"
#include "scaler_trace.hpp"

namespace train_tests {

TEST_CASE("GradScaler equals Python's, step for step and bit for bit") { replay_scaler_trace(torch::kCPU); }

TEST_CASE("The scaler's trace is what Python makes" * doctest::skip(setting("TORCHDX_TEST_PYTHON").empty())) {
  const Outcome made = shell(word(setting("TORCHDX_TEST_PYTHON")) + " " +
                             word(train_tests_folder() / "make_scaler_trace.py") + " cpu");
  REQUIRE_MESSAGE(made.status == 0, made.err);
  const std::string kept = read_file(train_tests_folder() / "scaler_trace_cpu.txt");
  CHECK(made.out.substr(made.out.find('\n')) == kept.substr(kept.find('\n')));
}

TEST_CASE("Unscaling uses the fused kernel where there is one, and gives the same without it") {
  const auto values = torch::tensor({3.0F, -7e10F, 1e-40F});
  CHECK(torchdx::detail::has_fused_unscale(values) == TORCHDX_TORCH_AT_LEAST(2, 3));
  for (const auto& gradient : {values, values / 0}) {
    const auto usual = gradient.clone();
    const auto plain = gradient.clone();
    auto found = torch::zeros({});
    torchdx::detail::unscale_one_by_one({plain}, found, torch::full({}, 1 / 3.0));
    CHECK(torchdx::detail::unscale({usual}, 3)[0].equal(found));
    CHECK(found.item<bool>() == !gradient.is_same(values));
    CHECK(usual.equal(plain));
  }
}

TEST_CASE_FIXTURE(Scaled, "GradScaler explains calls in the wrong order") {
  const auto refusal = [](const std::function<void()>& call) { return ids(explain_failure(call)); };
  const auto scaled = scaler.scale(loss());
  CHECK(refusal([&] { scaler.step(optimizer); }) == "scaler-no-gradients");
  scaled.backward();
  CHECK(refusal([&] { scaler.update(); }) == "scaler-no-gradients");
  scaler.unscale_(optimizer);
  const auto unscaled = model.fc[0]->weight.grad().clone();
  const Finding twice = only(explain_failure([&] { scaler.unscale_(optimizer); }), "scaler-double-unscale");
  CHECK_CONTAINS(twice.evidence.location.file, "scaler_tests.cpp");
  CHECK(model.fc[0]->weight.grad().equal(unscaled));
  CHECK(scaler.step(optimizer));
  CHECK(refusal([&] { scaler.step(optimizer); }) == "scaler-missing-update");
  CHECK(refusal([&] { scaler.unscale_(optimizer); }) == "scaler-missing-update");
  CHECK_THROWS_AS(scaler.step(optimizer), c10::Error);
  scaler.update();
  CHECK(iterate(loss()));
  CHECK_QUIET(scaler);
}

TEST_CASE_FIXTURE(Scaled, "GradScaler refuses float16 gradients and changes nothing") {
  scaler.watch(model);
  model.fc[2]->to(torch::kHalf);
  scaler.scale(model.fc[0]->bias.sum() + model.fc[2]->bias.to(torch::kFloat).sum()).backward();
  CHECK_CONTAINS(only(explain_failure([&] { scaler.step(optimizer); }), "scaler-half-gradients").headline,
                 "fc3.bias");
  CHECK(model.fc[0]->bias.grad()[0].item<double>() == 65536);
}

TEST_CASE("GradScaler's factors can be changed, within their ranges") {
  GradScaler scaler;
  scaler.set_growth_factor(4);
  scaler.set_backoff_factor(0.25);
  CHECK_THROWS_WITH(scaler.set_growth_factor(1), doctest::Contains("growth_factor"));
  CHECK_THROWS_WITH(scaler.set_backoff_factor(0), doctest::Contains("backoff_factor"));
  CHECK(scaler.get_growth_factor() == 4);
  CHECK(scaler.get_backoff_factor() == 0.25);
}

TEST_CASE("GradScaler refuses bad options") {
  using doctest::Contains;
  CHECK_THROWS_WITH(GradScaler(GradScalerOptions().init_scale(0)), Contains("init_scale must be above 0"));
  CHECK_THROWS_WITH(GradScaler(GradScalerOptions().init_scale(1e300)), Contains("finite float32"));
  CHECK_THROWS_WITH(GradScaler(GradScalerOptions().growth_factor(1)), Contains("growth_factor"));
  CHECK_THROWS_WITH(GradScaler(GradScalerOptions().backoff_factor(1)), Contains("backoff_factor"));
  GradScaler scaler;
  CHECK_THROWS_WITH(scaler.set_growth_interval(0), Contains("growth_interval"));
  CHECK_THROWS_WITH(scaler.update(NAN), Contains("above 0"));
  CHECK_THROWS_WITH(std::ignore = scaler.scale(torch::Tensor()), Contains("undefined"));
  CHECK(scaler.state_dict().str() == GradScalerState().str());
}

}  // namespace train_tests
