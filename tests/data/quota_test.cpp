#include <filesystem>
#include <initializer_list>
#include <string>
#include <thread>
#include <utility>

#include "runtime/threads.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace descent::test {
namespace {

/// The quota on a mock system whose files lie under sys/fs/cgroup; 0 for none.
std::size_t quota_with(const std::string& groups,
                       std::initializer_list<std::pair<std::string, std::string>> files) {
  const Scratch root;
  const auto put = [&](const std::string& path, const std::string& text) {
    std::filesystem::create_directories((root.path() / path).parent_path());
    (void)root.write(text + "\n", path);
  };
  put("proc/self/cgroup", groups);
  for (const auto& [path, text] : files) put("sys/fs/cgroup/" + path, text);
  return detail::cpu_quota(root.path()).value_or(0);
}

TEST_CASE("a version 2 quota is whole CPUs, at least one") {
  CHECK(quota_with("0::/", {{"cpu.max", "400000 100000"}}) == 4);
  CHECK(quota_with("0::/", {{"cpu.max", "250000 100000"}}) == 2);
  CHECK(quota_with("0::/", {{"cpu.max", "20000 100000"}}) == 1);
  CHECK(quota_with("0::/", {{"cpu.max", "max 100000"}}) == 0);
}

TEST_CASE("the tightest of a group and its ancestors binds") {
  CHECK(quota_with("0::/pod/app", {{"pod/app/cpu.max", "800000 100000"},
                                   {"pod/cpu.max", "150000 50000"},
                                   {"cpu.max", "max 100000"},
                                   {"other/cpu.max", "100000 100000"}}) == 3);
}

TEST_CASE("a version 1 quota is found, also where a container sees its group as the root") {
  const std::string groups = "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n0::/";
  for (const std::string folder : {"cpu,cpuacct/docker/a/", "cpu,cpuacct/"}) {
    for (const auto& [text, cpus] : {std::pair{"300000", 3U}, std::pair{"-1", 0U}}) {
      const std::size_t quota = quota_with(
          groups, {{folder + "cpu.cfs_quota_us", text}, {folder + "cpu.cfs_period_us", "100000"}});
      CHECK(quota == cpus);
    }
  }
}

TEST_CASE("ranks in one container share its quota") {
  const Scratch root;
  const std::size_t cpus = std::thread::hardware_concurrency();
  CHECK(detail::cpus_for_each(1, root.path()) == cpus);
  CHECK(detail::cpus_for_each(2 * cpus, root.path()) == 1);

  std::filesystem::create_directories(root.path() / "proc/self");
  std::filesystem::create_directories(root.path() / "sys/fs/cgroup");
  (void)root.write("0::/\n", "proc/self/cgroup");
  (void)root.write("100000 100000\n", "sys/fs/cgroup/cpu.max");
  CHECK(detail::cpus_for_each(1, root.path()) == 1);
  (void)root.write("200000 100000\n", "sys/fs/cgroup/cpu.max");
  CHECK(detail::cpus_for_each(2, root.path()) == 1);

  (void)root.write("max 100000\n", "sys/fs/cgroup/cpu.max");
  for (const auto& [list, count] : {std::pair{"5\n", 1UZ}, {"4-5\n", 2}, {"1,4-5\n", 3}}) {
    (void)root.write(list, "sys/fs/cgroup/cpuset.cpus.effective");
    CHECK(detail::cpus_for_each(1, root.path()) == std::min(cpus, count));
  }
}

TEST_CASE("missing or unreadable control groups mean no quota") {
  CHECK_FALSE(detail::cpu_quota(Scratch().path()).has_value());
  CHECK(quota_with("0::/app", {}) == 0);
  CHECK(quota_with("0::/", {{"cpu.max", "100000 0"}}) == 0);
  CHECK(quota_with("nonsense", {{"cpu.max", ""}}) == 0);
}

}  // namespace
}  // namespace descent::test
