#include "watched.hpp"

namespace torchdx::test {
namespace {

TEST_SUITE("gpu" * doctest::skip()) {
  TEST_CASE("watch names a read of device memory") {
    const Watched run("-- linked_host reads-device");
    run.only("crash-segfault");
    CHECK_CONTAINS(run.headline(), "device memory");
    CHECK(run.place() == at("device read"));
    CHECK(run.notes() == "[]");
    CHECK_LACKS(Watched("-- linked_host reads-guard-page").headline(), "device memory");
  }

  TEST_CASE("watch finds a leak on the GPU, and is quiet without it") {
    const Watched leaky("-- linked_host leaks-on-gpu");
    CHECK(leaky.only("memory-keeps-growing").at("values").at("device") == "cuda:0");
    CHECK(leaky.place() == at("kept on the GPU"));
    const Watched healthy("-- linked_host healthy-on-gpu");
    CHECK_MESSAGE(healthy.ids().empty(), healthy.report.dump(1));
    CHECK(healthy.out == with_hosts("linked_host healthy-on-gpu").out);
  }

  TEST_CASE("watch gives one finding for a device-side assert, with the value") {
    const Watched run("-- linked_host asserts-on-gpu");
    INFO(run.report.dump(1));
    CHECK(run.report.at("findings").size() == 1);
    CHECK_CONTAINS(run.headline(), "has 3 classes but was given label 3");
    CHECK(run.place() == at("loss on the GPU"));
  }
}

}  // namespace
}  // namespace torchdx::test
