#include <sys/resource.h>

#include <random>

#include <core/small_kb.hpp>
#include <nlohmann/json.hpp>

namespace torchdx::test {
namespace {

constexpr std::size_t scanner_block = std::size_t{256} * 1024;

std::string random_sample(std::mt19937& random) {
  for (;;) {
    const kb::Document& document =
        builtin_library().documents()[random() % builtin_library().documents().size()];
    if (!document.messages.empty()) return document.messages[random() % document.messages.size()].sample;
  }
}

long peak_kibibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

}  // namespace

TEST_CASE("every sample gives its entry in logs as people have them") {
  for (const LogVariant& variant : log_variants) {
    std::size_t samples = 0;
    std::vector<std::string> lost;
    for (const kb::Document& document : builtin_library().documents()) {
      for (const kb::Message& message : document.messages) {
        const Report report = explain_quickly(variant.apply(message.sample));
        const bool found = !report.findings.empty() && report.findings[0].id == document.id &&
                           report.findings[0].match == Match::known;
        if (!found) lost.push_back(document.id + ": " + message.sample);
        ++samples;
      }
    }
    CHECK(samples > 1000);
    CHECK_MESSAGE(lost.size() <= (variant.is_ambiguous ? samples / 200 : 0), std::string(variant.name),
                  " loses\n", detail::join(lost, "\n"));
  }
}

TEST_CASE("what CUDA says after a kernel's assertion is its consequence") {
  const std::string kernel = "Indexing.cu:1515: Assertion `srcIndex < srcSelectDimSize` failed.\n";
  const std::string assertion = "torch.AcceleratorError: CUDA error: device-side assert triggered\n";
  const std::string cublas =
      "RuntimeError: CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`\n";
  const std::string other = "RuntimeError: " + std::string(matmul_message) + "\n";
  const auto chain = [](const std::string& log) {
    std::vector<std::string> links;
    for (const Finding& finding : explain(log).findings)
      links.push_back(finding.caused_by.empty() ? finding.id : finding.caused_by + ">" + finding.id);
    return detail::join(links, " ");
  };
  CHECK(chain(kernel + other + assertion) ==
        "embedding-index-out-of-range embedding-index-out-of-range>device-side-assert matmul-inner-dims");
  CHECK(chain(cublas + assertion) == "device-side-assert device-side-assert>cublas-not-initialized");
  CHECK(chain(cublas + assertion + kernel) ==
        "embedding-index-out-of-range embedding-index-out-of-range>cublas-not-initialized "
        "embedding-index-out-of-range>device-side-assert");
  CHECK(chain(other + cublas) == "matmul-inner-dims cublas-not-initialized");
}

TEST_CASE("each kind of log gives the clean message's values, also deep in a long log") {
  const std::string before = healthy_log(scanner_block + 5000);
  const Finding clean = explain(matmul_message).findings.at(0);
  for (const LogVariant& variant : log_variants) {
    INFO(std::string(variant.name));
    const Report report =
        explain_quickly(before + variant.apply(std::string("RuntimeError: ") + matmul_message));
    REQUIRE(ids(report) == clean.id);
    CHECK(report.findings[0].values == clean.values);
    CHECK(report.findings[0].line == 1 + detail::count_lines(before));
  }
}

TEST_CASE("the anchors find every sample in a long log") {
  detail::AnchorIndex index;
  for (const kb::Entry* entry : kb::all_entries()) index.add(*entry);
  for (const kb::Document& document : builtin_library().documents()) {
    for (const kb::Message& message : document.messages) {
      std::vector<detail::AnchorIndex::Hit> hits;
      index.search(message.sample, hits);
      CHECK_MESSAGE(!hits.empty(), message.sample);
    }
  }
}

TEST_CASE("a sample gives the same finding in a long log as alone") {
  const std::string before = healthy_log(scanner_block - 2000);
  std::mt19937 random(4);
  for (int round = 0; round < 150; ++round) {
    const std::string sample = random_sample(random);
    const LogVariant& variant = log_variants[random() % std::size(log_variants)];
    const std::string text = healthy_log(2000) + variant.apply(sample) + "\n";
    const Report alone = explain_quickly(text);
    if (!alone.has_error() || variant.is_ambiguous) continue;
    INFO(text);
    const Report report = explain_quickly(before + text);
    REQUIRE(report.has_error());
    CHECK(report.findings[0].id == alone.findings[0].id);
    CHECK(report.findings[0].values == alone.findings[0].values);
  }
}

TEST_CASE("an anchor among other words is no hit") {
  const kb::Library library({entry_matching("fault", "checkpoint {name:word} vanished")});
  detail::AnchorIndex index;
  index.add(*library.entries().at(0));
  std::vector<detail::AnchorIndex::Hit> hits;
  index.search("checkpoint a.pt saved", hits);
  CHECK(hits.empty());
  index.search("checkpoint a.pt\n[rank3]: vanished", hits);
  CHECK(hits.size() == 1);
  for (const std::size_t lines : {1, 60, 200, 5000}) {
    const std::string log =
        healthy_log(scanner_block) + repeated("checkpoint a.pt saved\n", lines) + "checkpoint b.pt vanished";
    CHECK(detail::scan_text(log, detail::LogScan(library.entries())).findings.at(0).values.at("name") ==
          "b.pt");
  }
}

TEST_CASE("a message is found once wherever the scanner's blocks end") {
  for (const std::size_t edge : {scanner_block - 8192, scanner_block - 4096, scanner_block}) {
    for (std::size_t before = edge - 70; before < edge + 10; before += 13) {
      const std::string start = healthy_log(before);
      const Report report = explain_quickly(start + matmul_message + "\n" + healthy_log(9000));
      REQUIRE(ids(report) == "matmul-inner-dims");
      CHECK(report.findings[0].count == 1);
      CHECK(report.findings[0].values.size() == 4);
      CHECK(report.findings[0].line == 1 + detail::count_lines(start));
    }
  }
}

TEST_CASE("any chunking gives the same report") {
  std::mt19937 random(1);
  std::string log;
  while (log.size() < 3 * scanner_block) {
    log += healthy_log(random() % 20000) +
           log_variants[random() % std::size(log_variants)].apply(random_sample(random)) + "\n";
  }
  const Report whole = explain(log);
  CHECK(whole.findings.size() > 30);
  for (const std::size_t largest : {std::size_t{1}, std::size_t{100}, 2 * scanner_block}) {
    LogScanner scanner(kb::all_entries());
    for (std::size_t at = 0, size = 0; at < log.size(); at += size) {
      size = 1 + random() % largest;
      scanner.feed(std::string_view(log).substr(at, size));
    }
    CHECK(to_json(scanner.finish()) == to_json(whole));
  }
}

TEST_CASE("an endless line takes bounded memory") {
  const std::string block = repeated("0.25, size ", 100000);
  LogScanner scanner(kb::all_entries());
  scanner.feed(block);
  const long before = peak_kibibytes();
  for (int i = 0; i < 100; ++i) {
    scanner.feed(block);
    if (i % 50 == 0) scanner.feed(matmul_message);
  }
  CHECK(peak_kibibytes() - before < 32 * 1024);
  const Report report = scanner.finish();
  REQUIRE(ids(report) == "matmul-inner-dims");
  CHECK(report.findings[0].count == 2);
  CHECK(report.findings[0].line == 1);
}

TEST_CASE("healthy logs and other software's errors give no finding") {
  const char* const texts[] = {
      "",
      "Epoch 3/10: input size [32, 3, 224, 224], device cuda:0, dtype float32, mean error 0.03, 0 errors",
      "CUDA is available: memory allocated 1.2 GiB, reserved 1.5 GiB, 0 out of 8 workers idle",
      "-- Found Torch: /opt/libtorch/lib/libtorch.so\n[100%] Linking CXX executable app\n[100%] Built target "
      "app",
      "Successfully installed torch-2.5.1 torchvision-0.20.1",
      "main.cpp:(.text+0x1f): undefined reference to `sqlite3_open'\ncollect2: error: ld returned 1 exit "
      "status",
      "main.cpp:1:10: fatal error: zlib.h: No such file or directory",
      "./app: error while loading shared libraries: libssl.so.1.1: cannot open shared object file: No such "
      "file or directory",
      "ModuleNotFoundError: No module named 'requests'",
      "IndexError: list index out of range",
      "ValueError: operands could not be broadcast together with shapes (3,) (4,)",
      "java.lang.OutOfMemoryError: Java heap space",
      "Segmentation fault (core dumped)"};
  for (const std::string text : texts) {
    for (const Finding& finding : explain_quickly(text).findings)
      CHECK_MESSAGE(finding.match == Match::guess, finding.id, " in ", text);
  }
  CHECK(to_text(explain(healthy_log(600000))) == "no findings\n");
}

TEST_CASE("damaged messages always give valid JSON and printable text") {
  const std::string_view damage[] = {"\n",
                                     "\r",
                                     "\\",
                                     "\\u00",
                                     "\x1b[",
                                     "\x1b]0;x\a",
                                     "\"",
                                     "'",
                                     "{",
                                     "[",
                                     " ",
                                     "\xFF",
                                     "\xE2\x80",
                                     "\xC2\x9B",
                                     {"\0", 1},
                                     "-",
                                     "99999999999999999999999",
                                     "_Z",
                                     "<--- HERE"};
  std::mt19937 random(2);
  for (int round = 0; round < 500; ++round) {
    std::string text = random_sample(random) + " " + random_sample(random);
    for (std::size_t edits = random() % 8; edits > 0; --edits) {
      const std::size_t at = random() % (text.size() + 1);
      const std::size_t length = random() % 3;
      text.replace(at, length, damage[random() % std::size(damage)]);
    }
    const Report report = explain_quickly(text);
    INFO(detail::json_string(text));
    CHECK(nlohmann::json::accept(to_json(report)));
    const std::string shown = to_text(report) + to_markdown(report);
    CHECK(detail::printable(shown) == shown);
  }
}

TEST_CASE("the vector and the portable letter filter agree") {
  std::mt19937 random(3);
  for (int round = 0; round < 300; ++round) {
    std::string text(random() % 600, '\0');
    for (char& c : text) c = static_cast<char>(random());
    std::string fast(text.size() + 16, '\0');
    std::string portable = fast;
    const char* const end = text.data() + text.size();
    const detail::LetterCursor a = detail::copy_letters({text.data(), fast.data()}, end);
    const detail::LetterCursor b = detail::copy_letters_portably({text.data(), portable.data()}, end);
    CHECK(a.in - b.in == 0);
    CHECK(std::string(fast.data(), a.out) == std::string(portable.data(), b.out));
    const std::string word = text.substr(random() % (text.size() + 1), round % 4);
    CHECK(detail::find_word(text, word, 3) == text.find(word, 3));
    CHECK(detail::count_lines(text) == static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n')));
  }
}

}  // namespace torchdx::test
