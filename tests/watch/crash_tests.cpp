#include "watched.hpp"

namespace torchdx::test {
namespace {

TEST_CASE("the evidence picks one cause of a crash, and the user's line") {
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {"empty-holder", "torch::nn::Linear was called through a null module holder", "last call"},
      {"null-pointer", "Careless::forward used a null pointer", "null pointer"},
      {"null-data", "used a null pointer", "null data"},
      {"null-function", "used a null pointer", "null function"},
      {"overflow", "descend overflowed the stack", "recursion"},
      {"overflow-on-thread", "descend overflowed the stack", "recursion"},
      {"at-exit", "~Cache crashed with SIGSEGV at exit", "static destructor"},
      {"in-kernel", "crashed with SIGSEGV", "kernel call"},
      {"in-worker", "neg crashed with SIGSEGV", "worker call"},
  };
  for (const auto& [scenario, headline, line] : cases) {
    const Watched run("--no-agent -- linked_host " + scenario);
    INFO(run.report.dump(1));
    CHECK(run.status == 139);
    CHECK(run.only("crash-segfault").at("causes").size() == 1);
    CHECK_CONTAINS(run.headline(), headline);
    CHECK(run.place() == at(line));
    CHECK_CONTAINS(run.evidence(), R"(["-->",)");
    CHECK_CONTAINS(run.evidence(), "SIGSEGV at address 0x");
  }
  const Watched division("--no-agent -- linked_host divides");
  division.only("crash-arithmetic");
  CHECK(division.place() == at("division"));
  CHECK_CONTAINS(Watched("--no-agent -- linked_host traps").headline(), "reached a trap");
  CHECK_CONTAINS(Watched("-- sh -c 'kill -SEGV $$'").cause(), "was sent");
}

TEST_CASE("the agent gives the open operator at a crash") {
  const Watched run("-- late_host in-kernel");
  run.only("crash-segfault");
  CHECK_CONTAINS(run.headline(), "Linear(" + at("kernel layer") + ") crashed");
  CHECK_CONTAINS(run.evidence(), "operand: [512, 256]");
  CHECK_CONTAINS(run.cause(), "from_blob");
  CHECK_CONTAINS(Watched("-- linked_host in-worker").evidence(), "operand: [262144]");
}

TEST_CASE("watch blames two OpenMP runtimes only for a crash in one of them") {
  const ScratchFolder folder;
  folder.write("two.cpp", R"(
    #include <dlfcn.h>
    #include <omp.h>
    int main(int argc, char** argv) {
      if (argv[1][0] != '-' && !dlopen(argv[1], RTLD_NOW)) return 2;
      if (argc == 2) omp_set_lock(nullptr);
      #pragma omp parallel num_threads(1)
      *(volatile int*)nullptr = 0;
    })");
  REQUIRE(in_folder(
              folder,
              "c++ -fopenmp two.cpp -o two && cp $(c++ -print-file-name=libgomp.so.1) libgomp-a34b3233.so.1")
              .status == 0);
  const std::string program = "-- " + word(folder.path() / "two") + " ";
  const std::string copy = word(folder.path() / "libgomp-a34b3233.so.1");
  CHECK_CONTAINS(Watched(program + copy).cause(), "Two OpenMP runtimes");
  CHECK_CONTAINS(Watched(program + copy + " own").cause(), "null pointer");
  CHECK_CONTAINS(Watched(program + "-").cause(), "null pointer");
}

TEST_CASE("a crash in LibTorch's copy of std::filesystem is not the caller's") {
  const ScratchFolder folder;
  folder.write("copy.cpp", R"(
    namespace std::filesystem { int remove_all() { void (*volatile absent)() = nullptr; absent(); return 1; } }
    namespace torch { int load() { return 1 + std::filesystem::remove_all(); } })");
  folder.write("app.cpp", R"(
    namespace std::filesystem { int remove_all(); }
    namespace torch { int load(); }
    int main(int argc, char**) { return argc == 1 ? std::filesystem::remove_all() : torch::load(); })");
  REQUIRE(in_folder(folder,
                    "c++ -std=c++17 -shared -fPIC copy.cpp -o libtorch.so && c++ -std=c++17 app.cpp "
                    "$PWD/libtorch.so -o app")
              .status == 0);
  const std::string program = "--no-agent -- " + word(folder.path() / "app");
  CHECK(Watched(program).headline() ==
        "std::filesystem::remove_all crashed with SIGSEGV in LibTorch's own copy of it");
  CHECK_LACKS(Watched(program + " through-libtorch").headline(), "own copy");
}

TEST_CASE("a program's own handler gets its faults, and watch reports those that end it") {
  const std::pair<const char*, int> cases[] = {
      {"recovers", 4}, {"handler-exits", 70}, {"handler-aborts", 134}, {"handler-raises", 139}};
  for (const auto& [scenario, status] : cases) {
    const std::string command = "linked_host " + std::string(scenario);
    INFO(command);
    const Watched run("--no-agent -- " + command);
    CHECK(run.status == status);
    CHECK(run.out == with_hosts(command).out);
    if (status == 4) {
      CHECK(run.ids().empty());
    } else {
      run.only("crash-segfault");
      CHECK(run.place() == at("handled crash"));
      CHECK_CONTAINS(run.evidence(), "at address 0x4,");
    }
  }
}

TEST_CASE("watch reports a child's crash that its parent ignores") {
  const Watched run("--no-agent -- sh -c 'linked_host null-pointer; true'");
  CHECK(run.status == 0);
  CHECK(run.place() == at("null pointer"));
}

}  // namespace
}  // namespace torchdx::test
