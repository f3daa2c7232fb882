#include "runtime/threads.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <descent/machine.hpp>
#include <fstream>
#include <limits>
#include <string>
#include <thread>

#include "runtime/team_budget.hpp"

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

namespace descent {
namespace detail {
namespace {

// Version 2 keeps "quota period" in one file, version 1 in two. No limit reads "max" or -1.
std::optional<std::size_t> group_quota(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<std::size_t>(std::max(1.0, std::floor(quota / period)));
}

// The list reads like "0-3,8".
std::optional<std::size_t> group_cpus(const std::filesystem::path& group) {
  std::ifstream list(group / "cpuset.cpus.effective");
  if (!list) list.open(group / "cpuset.effective_cpus");
  std::size_t count = 0;
  for (std::size_t first = 0; list >> first; list.ignore()) {
    std::size_t last = first;
    if (list.peek() == '-') list.ignore() >> last;
    count += last - first + 1;
  }
  return count == 0 ? std::nullopt : std::optional(count);
}

}  // namespace

std::vector<std::filesystem::path> control_groups(std::string_view controller,
                                                  const std::filesystem::path& root) {
  std::vector<std::filesystem::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    if (!controllers.empty() && !controllers.contains(controller)) continue;
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      folders.push_back(root / "sys/fs/cgroup" / controllers / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

std::optional<std::size_t> cpu_quota(const std::filesystem::path& root) {
  std::optional<std::size_t> least;
  for (const std::filesystem::path& group : control_groups("cpu", root)) {
    if (const auto quota = group_quota(group)) least = std::min(*quota, least.value_or(*quota));
  }
  return least;
}

std::size_t cpus_for_each(std::size_t ranks, const std::filesystem::path& root) {
  std::size_t cpus = std::thread::hardware_concurrency();
  for (const std::filesystem::path& group : control_groups("cpuset", root))
    cpus = std::min(cpus, group_cpus(group).value_or(cpus));
  return std::max(std::min(cpus, cpu_quota(root).value_or(cpus)) / ranks, 1UZ);
}

#ifdef _OPENMP

namespace {

/// The calling thread's own time, so that waiting for a core does not pass for work.
double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

}  // namespace

// A child of fork inherits its parent's record of idle threads, but not the threads, and GCC's
// runtime would wait for them for ever. So they end before the fork, whoever started them.
[[maybe_unused]] const int fork_handler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

std::size_t allowed_threads(std::size_t requested, const Cluster* cluster) {
  constexpr std::size_t most = 256;  // No work is split into more tasks than this.
  if (requested != 0) return std::min(requested, most);
  const std::size_t ranks = cluster == nullptr ? 1 : cluster->ranks_on_this_machine();
  return std::min({default_threads(), ranks > 1 ? cpus_for_each(ranks) : most, most});
}

void parallel_for(Tasks tasks, std::size_t threads,
                  FunctionRef<void(std::size_t, std::size_t)> work) {
  thread_local TeamBudget budget;
  const int team = static_cast<int>(std::min(tasks.count, threads));
  if (team <= 1 || omp_get_active_level() >= omp_get_max_active_levels() ||
      !budget.allows(tasks.bytes)) {
    for (std::size_t task = 0; task < tasks.count; ++task) work(task, 0);
    return;
  }

  const double start = omp_get_wtime();
  double worked = 0;
#pragma omp parallel num_threads(team) reduction(+ : worked)
  {
    const auto worker = static_cast<std::size_t>(omp_get_thread_num());
    const double began = thread_seconds();
    // A static schedule hands a thread the same rows each pass, so they stay in its own cache.
#pragma omp for schedule(static) nowait
    for (std::size_t task = 0; task < tasks.count; ++task) work(task, worker);
    worked = thread_seconds() - began;
  }
  budget.record(worked - (omp_get_wtime() - start));
}

#else

std::size_t allowed_threads(std::size_t /*requested*/, const Cluster* /*cluster*/) { return 1; }

void parallel_for(Tasks tasks, std::size_t /*threads*/,
                  FunctionRef<void(std::size_t, std::size_t)> work) {
  for (std::size_t task = 0; task < tasks.count; ++task) work(task, 0);
}

#endif

}  // namespace detail

std::size_t default_threads() {
#ifdef _OPENMP
  static const std::size_t quota =
      detail::cpu_quota().value_or(std::numeric_limits<std::size_t>::max());
  const int limit = std::min(omp_get_max_threads(), omp_get_num_procs());
  return std::min(quota, static_cast<std::size_t>(limit));
#else
  return 1;
#endif
}

}  // namespace descent
