#include "system/limits.hpp"

#include <cmath>
#include <fstream>
#include <random>

#include "support/catch.hpp"

namespace descent::cli {
namespace {

struct FakeMachine {
  std::filesystem::path root = std::filesystem::temp_directory_path() /
                               ("descent-limits-" + std::to_string(std::random_device()()));

  ~FakeMachine() { std::filesystem::remove_all(root); }

  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }
};

TEST_CASE_METHOD(FakeMachine, "the tightest limit on memory binds, and cached files are free") {
  CHECK(std::isinf(shared_memory_left(root)));
  write("proc/meminfo", "MemTotal: 9000 kB\nMemFree: 10 kB\nMemAvailable: 1000 kB\n");
  CHECK(shared_memory_left(root) == 1'024'000);

  SECTION("version 2, with the limit on an ancestor") {
    write("proc/self/cgroup", "0::/pod/job\n");
    write("sys/fs/cgroup/pod/job/memory.max", "max\n");
    write("sys/fs/cgroup/pod/memory.max", "5000\n");
    write("sys/fs/cgroup/pod/memory.stat", "anon 1000\nfile 3500\nanon_thp 0\n");
    CHECK(shared_memory_left(root) == 4000);
  }
  SECTION("version 1, seen from inside a container") {
    write("proc/self/cgroup", "5:cpu:/docker/abc\n4:memory:/docker/abc\n");
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
    write("sys/fs/cgroup/memory/memory.stat", "cache 5000\nrss 500\ntotal_rss 500\n");
    CHECK(shared_memory_left(root) == 6500);
  }
}

}  // namespace
}  // namespace descent::cli
