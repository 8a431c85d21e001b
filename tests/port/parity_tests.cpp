#include "ports.hpp"

namespace port_tests {

TEST_CASE("a right port has no finding, in any precision, layout or mode of autograd" *
          needs("standard.reference")) {
  CHECK_AGREES(Cnn().compare(prepared()));
  CHECK_AGREES(Cnn().compare(prepared().contiguous()));
  for (const torch::Dtype dtype : {torch::kDouble, torch::kBFloat16}) {
    Cnn model;
    model.to(dtype);
    CHECK_AGREES(model.compare(prepared().to(dtype)));
  }
  at::set_num_threads(3);
  const c10::InferenceMode inference;
  CHECK_AGREES(Cnn().compare(prepared()));
  at::set_num_threads(1);
}

TEST_CASE("LibTorch's own composite layers agree with Python's" * needs("standard.reference")) {
  Standard model;
  only(model.compare(), "parity-train-mode");
  model.eval();
  CHECK_AGREES(model.compare());
  model.encoder->linear2->bias.data().zero_();
  CHECK_NAMES(model.compare(), "parity-weight-differs", "encoder.linear2.bias");
}

TEST_CASE("TorchScript is compared too, and what is folded is said to be" * needs("standard.reference")) {
  for (const char* name : {"cnn-traced.pt", "cnn-scripted.pt", "cnn-frozen.pt"}) {
    INFO(std::string(name));
    CHECK_AGREES(compare_script(name, prepared()));
    CHECK_NAMES(compare_script(name, prepared(pixels().flip(3))), "parity-input-differs", "BGR");
  }
  CHECK_CONTAINS(to_text(compare_script("cnn-frozen.pt", prepared())), "Batch norm is folded");
}

TEST_CASE("each mistake in the preprocessing is named" * needs("standard.reference")) {
  const torch::Tensor hwc = pixels();
  const torch::Tensor chw = hwc.permute({0, 3, 1, 2});
  const torch::Tensor buffer = prepared()[1].contiguous();
  const torch::Tensor borrowed = torch::from_blob(buffer.data_ptr(), {3, 12, 16});
  const torch::Tensor doubles = prepared().to(torch::kDouble).contiguous();
  const std::pair<torch::Tensor, const char*> cases[] = {
      {prepared(hwc.flip(3)), "BGR for RGB"},
      {normalised(hwc.view({2, 3, 12, 16}) / 255), "HWC is read as CHW"},
      {normalised(chw), "is not divided by 255"},
      {chw / 255, "another mean and deviation"},
      {normalised(chw / 255 / 255), "once too often"},
      {prepared(hwc.flip(1)), "upside down"},
      {torch::stack({borrowed, borrowed}), "its buffer was reused"},
      {torch::from_blob(doubles.data_ptr(), {2, 3, 12, 16}), "read as the wrong dtype"},
      {prepared().to(torch::kLong).to(torch::kFloat), "narrower dtype"},
      {prepared().slice(0, 0, 1), "another shape"}};
  for (const auto& [image, cause] : cases) CHECK_NAMES(Cnn().compare(image), "parity-input-differs", cause);
  CHECK_CONTAINS(to_text(Cnn().compare(chw / 255)), "{0.485, 0.456, 0.406}");
}

TEST_CASE("a weight that is not loaded, transposed or swapped is named" * needs("standard.reference")) {
  const torch::NoGradGuard no_grad;
  Cnn unloaded;
  unloaded.conv2->reset_parameters();
  CHECK_NAMES(unloaded.compare(prepared()), "parity-weight-differs", "conv2.weight is not loaded");
  Cnn no_statistics;
  no_statistics.norm->reset_running_stats();
  CHECK_NAMES(no_statistics.compare(prepared()), "parity-weight-differs", "norm.running_mean is not loaded");
  Cnn transposed;
  transposed.fc2->weight.copy_(transposed.fc2->weight.t().clone());
  CHECK_NAMES(transposed.compare(prepared()), "parity-weight-differs", "fc2.weight is transposed");
  Cnn swapped;
  swapped.fc2->weight.copy_(Cnn().fc3->weight);
  swapped.fc3->weight.copy_(Cnn().fc2->weight);
  CHECK_NAMES(swapped.compare(prepared()), "parity-weight-differs",
              "fc2.weight is swapped: it holds the values of Python's fc3.weight");
}

TEST_CASE("train mode is named on either side" * needs("standard.reference")) {
  Cnn training;
  training.train();
  CHECK(only(training.compare(prepared()), "parity-train-mode").values.at("culprit") == "norm");
  Cnn dropping;
  dropping.drop->train();
  CHECK_NAMES(dropping.compare(prepared()), "parity-train-mode", "dropout (p = 0.3) between fc1 and fc2");
  CHECK(only(Cnn().compare(prepared(), "cnn-train.reference"), "parity-train-mode").values.at("side") ==
        "in Python");
  CHECK(only(compare_script("cnn-train.pt", prepared()), "parity-train-mode").values.at("model") == "trace");
}

TEST_CASE("a wrong argument is named with both values" * needs("standard.reference")) {
  CHECK_NAMES(Cnn("eps").compare(prepared()), "parity-setting-differs",
              "eps is 0.001 here and 1e-5 in Python");
  CHECK_NAMES(Cnn("slope").compare(prepared()), "parity-setting-differs",
              "negative_slope is 0.01 here and 0.2");
  CHECK_NAMES(Cnn("padding").compare(prepared()), "parity-setting-differs", "dilation is 2 here and 1");
}

TEST_CASE("what differs between two layers is named" * needs("standard.reference")) {
  const auto compare = [](const char* mistake) { return Cnn(mistake).compare(prepared()); };
  CHECK_NAMES(compare("no relu"), "parity-activation-differs", "between norm and conv2");
  const Finding other = only(compare("sigmoid"), "parity-activation-differs");
  CHECK(other.values.at("here") + " " + other.values.at("python") == "sigmoid tanh");
  CHECK_AGREES(compare("softmax"));  // After the output, so it is the program's own use of it.
  CHECK_NAMES(compare("no residual"), "parity-wiring-differs", "a residual is missing before fc1");
  CHECK_NAMES(compare("no fc2"), "parity-wiring-differs", "fc2 is skipped");
  CHECK_CONTAINS(to_text(compare("average pool")), "Python: add, relu, max_pool2d");
}

TEST_CASE("a length baked into a trace is named" * needs("standard.reference")) {
  const torch::Tensor ids = Parity(file("pooled.reference")).inputs().at(0);
  const Report report = compare_script("pooled.pt", ids, "pooled.reference");
  CHECK(only(report, "parity-values-differ").values.at("model") == "trace");
  CHECK_CONTAINS(to_text(report), "div by 4");
  CHECK_CONTAINS(to_text(report), "div by 7");
}

TEST_CASE("Parity watches one pass, and says so if there was none" * needs("standard.reference")) {
  Cnn model;
  const Parity parity(model, file("cnn.reference"));
  only(parity.report(), "parity-nothing-compared");
  const torch::Tensor image = prepared();
  torch::manual_seed(1);
  torch::Tensor output = std::async(std::launch::async, [&] { return model.forward(image); }).get();
  const torch::Tensor draw = torch::rand(1);
  model.forward(-image);
  CHECK_AGREES(parity.report());
  CHECK(torchdx::detail::split(parity.table(), '\n').size() >= 9);
  torch::manual_seed(1);
  CHECK(draw.equal(torch::rand(1)));
  CHECK(output.equal(Cnn().forward(image)));
  CHECK(output.use_count() == 1);
}

TEST_CASE("a model that cannot be watched is judged by its ends" * needs("standard.reference")) {
  const Parity parity(file("cnn.reference"));
  const auto compare = [&](const char* mistake, const torch::Tensor& image) {
    return parity.compare(image, Cnn(mistake).forward(image));
  };
  CHECK_AGREES(compare("", parity.inputs().at(0)));
  CHECK_CONTAINS(to_text(compare("", prepared())), "only the inputs and the outputs");
  CHECK_NAMES(compare("", prepared(pixels().flip(3))), "parity-input-differs", "BGR");
  only(compare("no residual", prepared()), "parity-values-differ");
}

TEST_CASE("a reference of version 1 is still read, and other files are refused") {
  const std::filesystem::path released =
      setting("TORCHDX_SOURCE_DIR") + "/tests/released/reference-1.safetensors";
  nn::Sequential model(nn::Linear(3, 2), nn::ReLU(), nn::LayerNorm(nn::LayerNormOptions({2})));
  for (const torch::Tensor& parameter : model->parameters())
    parameter.data().copy_(torch::arange(1, parameter.numel() + 1).view(parameter.sizes()));
  const Parity parity(model, released);
  model->forward(parity.inputs().at(0));
  CHECK_AGREES(parity.report());

  const ScratchFolder folder;
  std::string bytes = read_file(released);
  const std::string version = R"("torchdx-reference":")";
  bytes[bytes.find(version) + version.size()] = '2';
  const Report newer = explain_failure([&] { const Parity refused(folder.write("newer", bytes)); });
  CHECK_CONTAINS(only(newer, "weights-unreadable").values.at("reason"), "version 2");

  std::mt19937 random(15);
  for (int round = 0; round < 400; ++round) {
    bytes = read_file(released);
    bytes[bytes.find_first_of("0123456789", random() % bytes.rfind("data_offsets"))] =
        static_cast<char>('0' + random() % 10);
    try {
      const Parity damaged(model, folder.write("damaged", bytes));
      model->forward(torch::ones({4, 3}));
      CHECK(damaged.report().findings.size() <= 1);
    } catch (const Error& error) {
      CHECK(explain(error).has_error());
    }
  }
}

}  // namespace port_tests
