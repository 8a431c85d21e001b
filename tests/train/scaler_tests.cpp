#include <torchdx/train/autocast.hpp>

#include "scaler_trace.hpp"
#include "training.hpp"

using namespace torchdx;
using namespace torchdx::test;

namespace {

struct Scaled : Classification {
  GradScaler scaler;

  bool iterate(const torch::Tensor& value) {
    optimizer.zero_grad();
    scaler.scale(value).backward();
    const bool stepped = scaler.step(optimizer);
    scaler.update();
    return stepped;
  }

  /// Makes backward overflow from fc2 on, whatever the scale.
  torch::Tensor poisoned_loss() {
    const auto hidden = model.fc[1](model.fc[0](x));
    hidden.register_hook([](const torch::Tensor& gradient) { return gradient * INFINITY; });
    return loss_of(model.fc[2](hidden));
  }
};

}  // namespace

TEST_CASE("GradScaler equals Python's, step for step and bit for bit") { replay_scaler_trace(torch::kCPU); }

TEST_CASE("The scaler's trace is what Python makes" * doctest::skip(setting("TORCHDX_TEST_PYTHON").empty())) {
  const Outcome made =
      shell(word(setting("TORCHDX_TEST_PYTHON")) + " " + word(train_tests_folder() / "make_scaler_trace.py"));
  REQUIRE_MESSAGE(made.status == 0, made.err);
  const std::string kept = read_file(train_tests_folder() / "scaler_trace.txt");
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

TEST_CASE_FIXTURE(Scaled, "GradScaler says whether it stepped, and is quiet on a healthy run") {
  scaler = GradScaler(GradScalerOptions().init_scale(0x1p127).growth_interval(3));
  const auto before = model.fc[0]->weight.clone();
  CHECK_FALSE(iterate(loss() * 1e4));
  CHECK(model.fc[0]->weight.equal(before));
  set_rate(optimizer, 1e-5);
  for (int step = 0; step < 100; ++step) iterate(loss() * 1e4);
  CHECK_FALSE(model.fc[0]->weight.equal(before));
  CHECK(scaler.skipped_steps() > 20);
  CHECK_QUIET(scaler);
}

TEST_CASE_FIXTURE(Scaled, "GradScaler trains under autocast") {
  const auto type = torchdx::detail::cpu_autocast_takes_half ? torch::kHalf : torch::kBFloat16;
  scaler = GradScaler(GradScalerOptions().init_scale(0x1p24));
  set_rate(optimizer, 0.5);
  for (int step = 0; step < 60; ++step) {
    iterate([&] {
      const AutocastGuard autocast(torch::kCPU, type);
      return loss();
    }());
  }
  CHECK(loss().item<double>() < 0.2);
  CHECK((scaler.skipped_steps() > 0) == (type == torch::kHalf));
  CHECK_QUIET(scaler);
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

TEST_CASE_FIXTURE(Scaled, "GradScaler notices a loss that was not scaled") {
  SUBCASE("ever") {
    loss().backward();
    only(explain_failure([&] { scaler.step(optimizer); }), "scaler-unscaled-loss");
    return;
  }
  SUBCASE("in a later iteration") {
    for (int step = 0; step < 10; ++step) iterate(loss());
    loss().backward();
    scaler.step(optimizer);
  }
  SUBCASE("because the scaled one was dropped") {
    const auto value = loss();
    std::ignore = scaler.scale(value);
    value.backward();
    scaler.step(optimizer);
  }
  SUBCASE("for one of two optimizers") {
    Classification other;
    scaler.scale(loss()).backward();
    other.loss().backward();
    scaler.step(optimizer);
    CHECK_QUIET(scaler);
    scaler.step(other.optimizer);
  }
  only(scaler.report(), "scaler-unscaled-loss");
}

TEST_CASE_FIXTURE(Scaled, "GradScaler is quiet on gradients that are scaled by hand") {
  const auto factor = scaler.scale(torch::ones({}));
  for (auto& parameter : model.parameters()) parameter.mutable_grad() = torch::ones_like(parameter) * factor;
  CHECK(scaler.step(optimizer));
  CHECK(model.fc[0]->bias.grad().eq(1).all().item<bool>());
  CHECK_QUIET(scaler);
}

TEST_CASE_FIXTURE(Scaled, "GradScaler warns of a parameter that two optimizers unscale") {
  torch::optim::SGD second(model.fc[0]->parameters(), 0.01);
  scaler.watch(model);
  for (const bool own_backward : {true, false}) {
    CHECK_QUIET(scaler);
    optimizer.zero_grad();
    scaler.scale(loss()).backward();
    scaler.step(optimizer);
    if (own_backward) {
      second.zero_grad();
      scaler.scale(loss()).backward();
    }
    scaler.step(second);
    scaler.update();
  }
  CHECK_CONTAINS(only(scaler.report(), "scaler-shared-parameter").headline, "fc1.weight");
}

TEST_CASE_FIXTURE(Scaled, "GradScaler refuses float16 gradients and changes nothing") {
  scaler.watch(model);
  model.fc[2]->to(torch::kHalf);
  scaler.scale(model.fc[0]->bias.sum() + model.fc[2]->bias.to(torch::kFloat).sum()).backward();
  CHECK_CONTAINS(only(explain_failure([&] { scaler.step(optimizer); }), "scaler-half-gradients").headline,
                 "fc3.bias");
  CHECK(model.fc[0]->bias.grad()[0].item<double>() == 65536);
}

TEST_CASE_FIXTURE(Scaled, "GradScaler names the layer behind a collapsing scale") {
  std::vector<std::string> heard;
  scaler = GradScaler(
      GradScalerOptions().on_finding([&](const Finding& finding) { heard.push_back(finding.id); }));
  scaler.watch(model);
  for (int step = 0; step < 50; ++step) {
    optimizer.zero_grad();
    scaler.scale(step % 2 == 0 ? loss() : poisoned_loss()).backward();
    scaler.unscale_(optimizer);
    torch::nn::utils::clip_grad_norm_(model.parameters(), 1);  // Spreads the NaN to fc3.
    scaler.step(optimizer);
    scaler.update();
  }
  CHECK_CONTAINS(only(scaler.report(), "scaler-scale-collapsed").headline, "fc2 overflows first");
  CHECK(heard == std::vector<std::string>{"scaler-scale-collapsed"});
}

TEST_CASE_FIXTURE(Scaled, "GradScaler reports a run of skipped steps") {
  scaler = GradScaler(GradScalerOptions().init_scale(0x1p40));
  CHECK(iterate(loss()));
  for (int step = 0; step < 12; ++step) CHECK_FALSE(iterate(poisoned_loss()));
  CHECK_CONTAINS(only(scaler.report(), "scaler-skips-steps").headline,
                 "12 steps in a row, and the parameter of shape [32]");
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
