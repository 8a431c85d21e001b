#include "loops.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <torchdx/trace/recorder.hpp>

namespace memory_tests {

TEST_CASE("a growing container is found with its rate, origin and line") {
  Training training;
  std::vector<torch::Tensor> kept;
  const int line = __LINE__ + 3;
  const Report report = training.run([&](int) {
    training.train();
    kept.push_back(torch::zeros({256}));
  });
  REQUIRE(ids(report) == "memory-keeps-growing");
  const Finding& leak = report.findings[0];
  CHECK(leak.headline == "1.00 KiB a step from zeros is never freed");
  CHECK(leak.values.at("cause") == "container");
  CHECK(leak.evidence.location.line == line);
  CHECK_CONTAINS(leak.evidence.location.file, "leak_tests.cpp");
  CHECK(figure(leak, "steps_left") == doctest::Approx(detail::available_host_bytes() / 1024.0).epsilon(0.5));
  CHECK_CONTAINS(leak.explanation, "runs out in about");
}

TEST_CASE("a leak names the layer, from a Recorder too") {
  Mlp model;
  Recorder recorder;
  recorder.watch(model);
  MemoryTracker tracker;
  std::vector<torch::Tensor> kept;
  const torch::NoGradGuard no_grad;
  for (int i = 0; i < 50; ++i) {
    kept.push_back(model(torch::randn({8, 32})));
    tracker.step();
  }
  const Report report = tracker.report();
  REQUIRE(ids(report) == "memory-keeps-growing");
  CHECK(report.findings[0].values.at("layer") == "fc2");
  CHECK(figure(report.findings[0], "bytes_per_step") == 8 * 16 * 4);
}

TEST_CASE("a few hundred bytes a step show beneath ragged batches of the same operator") {
  Training training;
  std::mt19937 random(1);
  std::vector<torch::Tensor> kept;
  torch::Tensor batch;
  const int line = __LINE__ + 4;
  const Report report = training.run([&](int) {
    batch = torch::randn({static_cast<std::int64_t>(1 + random() % 4000), 32});
    training.train(batch.size(0));
    kept.push_back(torch::randn({50}));
  });
  REQUIRE(ids(report) == "memory-keeps-growing");
  CHECK(figure(report.findings[0], "bytes_per_step") == 200);
  CHECK(report.findings[0].evidence.location.line == line);
}

TEST_CASE("losses summed without detach are found although no tensor stays") {
  Training training;
  torch::Tensor total = torch::zeros({});
  int line = 0;
  Report report;
  SUBCASE("in place") {
    line = __LINE__ + 1;
    report = training.run([&](int) { total += training.train(); });
  }
  SUBCASE("out of place, and read first") {
    line = __LINE__ + 3;
    report = training.run([&](int) {
      CHECK(total.item<double>() >= 0);
      total = total + training.train();
    });
  }
  REQUIRE(ids(report) == "graph-kept-across-steps");
  CHECK(report.findings[0].values.at("cause") == "summed");
  CHECK(report.findings[0].evidence.location.line == line);
  CHECK_CONTAINS(to_text(report), "detach()");
  CHECK_FALSE(detail::contains(to_text(report), "NoGradGuard"));
}

TEST_CASE("the estimate of a kept graph's bytes is near what malloc counts") {
  Training training;
  torch::Tensor total = torch::zeros({});
  const Report report = training.run([&](int) { total += training.train(); }, 100);
  REQUIRE(ids(report) == "graph-kept-across-steps");
  const auto before = static_cast<double>(mallinfo2().uordblks);
  total.reset();
  const double measured = (before - static_cast<double>(mallinfo2().uordblks)) / 100;
  if (measured == 0) return;  // A sanitizer has replaced malloc.
  CHECK(figure(report.findings[0], "bytes_per_step") > measured / 2);
  CHECK(figure(report.findings[0], "bytes_per_step") < measured * 2);
}

TEST_CASE("a total that is reset each epoch is still reported") {
  Training training;
  torch::Tensor total;
  const auto body = [&](int i) {
    if (i % 60 == 0) total = torch::zeros({});
    total += training.train();
  };
  const Report report = training.run(body, 150);
  REQUIRE(ids(report) == "graph-kept-across-steps");
  CHECK(report.findings[0].values.count("steps_left") == 0);
}

TEST_CASE("losses stored without detach are found") {
  Training training;
  std::vector<torch::Tensor> losses;
  const Report report = training.run([&](int) { losses.push_back(training.train()); });
  REQUIRE(ids(report) == "graph-kept-across-steps");
  CHECK(report.findings[0].values.at("cause") == "stored");
  CHECK(report.findings[0].values.at("operator") == "mean");
}

TEST_CASE("a recurrent state that is not detached is found") {
  Training training;
  torch::nn::GRUCell cell(8, 8);
  torch::Tensor hidden = torch::zeros({4, 8});
  const Report report = training.run([&](int) { hidden = cell(torch::randn({4, 8}), hidden); });
  REQUIRE(ids(report) == "graph-kept-across-steps");
  CHECK(report.findings[0].values.at("cause") == "carried");
  CHECK_CONTAINS(to_text(report), "NoGradGuard");
}

TEST_CASE("inference without NoGradGuard is one finding") {
  Training training;
  std::vector<torch::Tensor> outputs;
  Report report;
  SUBCASE("alone") {
    report = training.run([&](int) { outputs.push_back(training.model(torch::randn({64, 32}))); });
  }
  SUBCASE("after each training step") {
    report = training.run([&](int) {
      training.train();
      outputs.push_back(training.model(torch::randn({64, 32})));
    });
  }
  REQUIRE(ids(report) == "inference-keeps-graph");
  const Finding& leak = report.findings[0];
  CHECK(leak.values.at("layer") == "fc2");
  CHECK(figure(leak, "bytes_per_step") == doctest::Approx(64 * 4 * (32 + 64 + 16)).epsilon(0.3));
  CHECK(leak.evidence.table.at(0).at(0) == "relu after fc1");
}

TEST_CASE("a small view that pins a large storage is told from a container") {
  Training training;
  std::vector<torch::Tensor> kept;
  SUBCASE("a view, a detached view, and a view under InferenceMode") {
    for (int kind = 0; kind < 3; ++kind) {
      Training each;
      const c10::InferenceMode inference(kind == 2);
      const int line = __LINE__ + 2;
      const Report report = each.run([&](int) {
        const torch::Tensor features = torch::ones({256, 64});
        kept.push_back(kind == 1 ? features[0].detach() : features[0]);
      });
      REQUIRE(ids(report) == "view-pins-storage");
      CHECK(report.findings[0].headline == "a view of 256 bytes pins 64.00 KiB from ones: 64.00 KiB a step");
      CHECK(report.findings[0].evidence.location.line == line);
      CHECK_CONTAINS(to_text(report), "leak_tests.cpp:" + std::to_string(line + 1));
    }
  }
  SUBCASE("the whole tensor is kept beside the view") {
    const Report report = training.run([&](int) {
      kept.push_back(torch::ones({256, 64}));
      kept.push_back(kept.back()[0]);
    });
    CHECK(ids(report) == "memory-keeps-growing");
  }
  SUBCASE("the view is cloned") {
    const Report report = training.run([&](int) { kept.push_back(torch::ones({256, 64})[0].clone()); });
    REQUIRE(ids(report) == "memory-keeps-growing");
    CHECK(figure(report.findings[0], "bytes_per_step") == 256);
  }
}

TEST_CASE("a tensor that is concatenated onto is a growing container") {
  Training training;
  torch::Tensor all = torch::zeros({0, 16});
  const int line = __LINE__ + 3;
  const Report report = training.run([&](int) {
    training.train();
    all = torch::cat({all, training.output.detach()});
  });
  REQUIRE(ids(report) == "memory-keeps-growing");
  CHECK(report.findings[0].values.at("cause") == "concatenation");
  CHECK(figure(report.findings[0], "bytes_per_step") == 8 * 16 * 4);
  CHECK(report.findings[0].evidence.location.line == line);
}

TEST_CASE("two leaks of one operator are two findings, and a cache beside them is none") {
  Training training;
  std::vector<torch::Tensor> kept;
  std::deque<torch::Tensor> cache;
  const Report report = training.run([&](int) {
    kept.push_back(torch::ones({100}));
    kept.push_back(torch::ones({300}));
    cache.push_back(torch::ones({10}));
    if (cache.size() > 10) cache.pop_front();
  });
  REQUIRE(report.findings.size() == 2);
  CHECK(figure(report.findings[0], "bytes_per_step") == doctest::Approx(1200).epsilon(0.05));
  CHECK(report.findings[0].evidence.location.line == report.findings[1].evidence.location.line + 1);
}

TEST_CASE("one line that leaks in several layers is one finding") {
  Training training;
  std::vector<torch::Tensor> kept;
  const torch::NoGradGuard no_grad;
  const Report report = training.run([&](int) {
    for (const torch::Tensor& parameter : training.model->parameters()) kept.push_back(parameter.clone());
  });
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].headline == "12.31 KiB a step from clone in 2 layers is never freed");
}

TEST_CASE("leaks that are periodic, late or random are found") {
  Training training;
  std::vector<torch::Tensor> kept;
  std::mt19937 random(2);
  std::function<bool(int)> leaks;
  int steps = 50;
  double rate = 40'000;
  SUBCASE("every fifth step") {
    leaks = [](int i) { return i % 5 == 0; };
    rate /= 5;
  }
  SUBCASE("every hundredth step") {
    leaks = [](int i) { return i % 100 == 99; };
    rate /= 100;
    steps = 510;
  }
  SUBCASE("from step 300") {
    leaks = [](int i) { return i >= 300; };
    steps = 350;
  }
  SUBCASE("in half of the steps") {
    leaks = [&](int) { return random() % 2 == 0; };
    rate /= 2;
    steps = 400;
  }
  const int line = __LINE__ + 2;
  const auto body = [&](int i) {
    if (leaks(i)) kept.push_back(torch::ones({10'000}));
  };
  const Report report = training.run(body, steps);
  REQUIRE(ids(report) == "memory-keeps-growing");
  CHECK(figure(report.findings[0], "bytes_per_step") == doctest::Approx(rate).epsilon(0.15));
  CHECK(report.findings[0].evidence.location.line == line);
}

TEST_CASE("the handler gets a leak once, within 50 steps") {
  std::vector<std::string> heard;
  Training training(MemoryTrackerOptions().on_finding([&](const Finding& finding) {
    heard.push_back(one_line(finding));
    throw std::runtime_error("a handler's failure is dropped");
  }));
  std::vector<torch::Tensor> outputs;
  const auto body = [&](int) { outputs.push_back(training.model(torch::randn({8, 32}))); };
  training.run(body);
  CHECK(heard.size() == 1);
  training.run(body, 100);
  REQUIRE(heard.size() == 1);
  CHECK_CONTAINS(heard[0], "inference-keeps-graph");
}

TEST_CASE("a process that grows without tensors is reported as such") {
  constexpr std::size_t chunk = 1 << 20;
  auto* memory = static_cast<char*>(
      mmap(nullptr, 50 * chunk, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  madvise(memory, 50 * chunk, MADV_NOHUGEPAGE);
  malloc_trim(0);  // Else malloc may give back what earlier tests freed in mid-run, and hide the growth.
  Training training;
  SUBCASE("steadily") {
    const Report report = training.run([&](int i) {
      training.train();
      std::memset(memory + i * chunk, 1, chunk);
    });
    REQUIRE(ids(report) == "process-memory-grows");
    CHECK(figure(report.findings[0], "bytes_per_step") == doctest::Approx(chunk).epsilon(0.2));
    CHECK_CONTAINS(to_text(report), "oneDNN");
    CHECK_CONTAINS(to_text(report), "arenas");
  }
  SUBCASE("later, if some memory is given back on the way") {
    const auto body = [&](int i) {
      std::memset(memory + i * chunk / 2, 1, chunk / 2);
      if (i == 22) madvise(memory, 5 * chunk, MADV_DONTNEED);
    };
    CHECK(ids(training.run(body, 100)) == "process-memory-grows");
  }
  SUBCASE("until it levels off, and no longer once it is given back") {
    training.run([&](int i) { std::memset(memory + i * chunk, 1, chunk); });
    const Report report = training.run([](int) {});
    REQUIRE(ids(report) == "process-memory-grows");
    CHECK(report.findings[0].values.count("steps_left") == 0);
    madvise(memory, 50 * chunk, MADV_DONTNEED);
    CHECK(ids(training.run([](int) {})).empty());
  }
  SUBCASE("once, which is no finding") {
    CHECK(ids(training.run([&](int i) { std::memset(memory, 1, i == 20 ? 50 * chunk : 1); })).empty());
  }
  munmap(memory, 50 * chunk);
}

TEST_CASE("child: convolutions of ever new shapes" * doctest::skip()) {
  Training training;
  torch::nn::Sequential convolutions(torch::nn::Conv2d(3, 16, 3), torch::nn::Conv2d(16, 16, 3));
  const auto body = [&](int i) {
    convolutions->forward(torch::randn({2, 3, 40 - i % 20, 20 + i / 20})).sum().backward();
  };
  CHECK(ids(training.run(body, 200)) == "process-memory-grows");
}

TEST_CASE("oneDNN's cache under changing shapes is reported as the process's growth" *
          doctest::skip(!at::hasMKLDNN())) {
  // In a new process, whose heap has no freed memory to hide the growth in.
  check_in_child("child: convolutions*", "ONEDNN_PRIMITIVE_CACHE_CAPACITY=10000");
}

}  // namespace memory_tests
