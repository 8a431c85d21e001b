#include "watched.hpp"

namespace torchdx::test {
namespace {

TEST_CASE("watch explains a swallowed exception, with its layer, shapes and line") {
  for (const std::string command :
       {"-- linked_host swallows", "-- late_host swallows", "--libtorch $TORCH_LIBDIR -- late_host swallows",
        "-- sh -c 'linked_host swallows; exit $?'"}) {
    INFO(command);
    const Watched run(command);
    CHECK(run.status == 3);
    CHECK(run.out == "request failed\n");
    run.only("matmul-inner-dims");
    CHECK(run.headline() == "Linear(" + at("last layer") + ") takes 32 features but was given 16");
    CHECK(run.place() == at("last call"));
    CHECK_CONTAINS(run.evidence(), "operand: [2, 16] float32 cpu, from BatchNorm1d(");
    CHECK_CONTAINS(run.evidence(), "caught this exception");
  }
}

TEST_CASE("the agent says which operator ran out of memory") {
  const Watched run("-- linked_host asks-too-much");
  run.only("host-out-of-memory");
  CHECK_CONTAINS(run.evidence(), "When ones asked for");
}

TEST_CASE("the shim alone explains it with the line") {
  for (const std::string host : {"linked_host", "late_host"}) {
    const Watched run("--no-agent -- " + host + " swallows-many");
    run.only("matmul-inner-dims");
    CHECK(run.place() == at("last call"));
    CHECK_CONTAINS(run.evidence(), "thrown 500 times");
    CHECK_CONTAINS(run.notes(), "were not seen");
  }
}

TEST_CASE("watch only counts the exceptions of a program that succeeds") {
  const Watched run("-- linked_host handles");
  CHECK(run.ids().empty());
  CHECK_CONTAINS(run.notes(), "handled: 2");
  CHECK(with_hosts("torchdx watch -- linked_host handles").err.empty());
}

TEST_CASE("watch reports an uncaught exception once") {
  for (const std::string command :
       {"linked_host uncaught", "sh -c 'exec linked_host uncaught 2>/dev/null'"}) {
    const Watched run("-- " + command);
    CHECK(run.status == 134);
    run.only("matmul-inner-dims");
    CHECK_CONTAINS(run.headline(), at("last layer"));
    CHECK_LACKS(run.evidence(), "caught this exception");
  }
}

TEST_CASE("watch names the layers of a TorchScript model") {
  const Watched run("-- linked_host script");
  run.only("matmul-inner-dims");
  CHECK_CONTAINS(run.headline(), "head");
  CHECK(run.place() == at("script call"));
}

TEST_CASE("watch shows an exception that no entry explains") {
  const Watched run("-- linked_host own-check");
  CHECK(run.report.at("text") == "the frobnicator is unhappy");
  CHECK(Watched::place_in(run.report.at("evidence")) == at("own check"));
}

TEST_CASE("watch blames no exception of the program's own, and none that stayed inside LibTorch") {
  for (const std::string scenario : {"own-exception", "libtorchs-own"}) {
    const Watched run("-- linked_host " + scenario);
    CHECK(run.status == 1);
    CHECK(run.ids().empty());
    CHECK(run.report.at("text") == "");
  }
}

}  // namespace
}  // namespace torchdx::test
