#include "system/limits.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

#include "runtime/threads.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace descent::cli {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();
constexpr double kibibyte = 1024;
constexpr double thread_stack = 8 << 20;  // The usual size.

// The number after `key` in a file of "key number" lines.
std::optional<double> listed_number(const std::filesystem::path& file, std::string_view key) {
  std::ifstream lines(file);
  double number = 0;
  for (std::string word; lines >> word;) {
    if (word == key && lines >> number) return number;
  }
  return std::nullopt;
}

// Version 2's names come first, then version 1's. No limit reads "max", or is enormous.
double group_memory_left(const std::filesystem::path& group) {
  double limit = 0;
  if (!(std::ifstream(group / "memory.max") >> limit) &&
      !(std::ifstream(group / "memory.limit_in_bytes") >> limit)) {
    return unlimited;
  }
  double used = 0;
  for (const std::string_view key : {"anon", "total_rss"}) {
    used += listed_number(group / "memory.stat", key).value_or(0);
  }
  return limit - used;
}

double address_space_left() {
  const auto left = [](auto resource, std::string_view usage) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return unlimited;
    return static_cast<double>(limit.rlim_cur) -
           kibibyte * listed_number("/proc/self/status", usage).value_or(0);
  };
  return std::min(left(RLIMIT_AS, "VmSize:"), left(RLIMIT_DATA, "VmData:"));
}

}  // namespace

double shared_memory_left(const std::filesystem::path& root) {
  double left =
      kibibyte * listed_number(root / "proc/meminfo", "MemAvailable:").value_or(unlimited);
  for (const std::filesystem::path& group : detail::control_groups("memory", root)) {
    left = std::min(left, group_memory_left(group));
  }
  return left;
}

double memory_left(const Job& job, std::size_t threads) {
  const double part = shared_memory_left() / static_cast<double>(job.ranks_on_this_machine());
  const double stacks = thread_stack * static_cast<double>(threads - 1);
  return std::max(0.0, std::min(part, address_space_left() - stacks));
}

std::size_t usable_threads(const Job& job, std::size_t requested) {
  std::size_t threads = requested == 0 ? detail::allowed_threads(0, job.cluster) : requested;
  // OpenMP ends the process if it cannot start a thread. Stacks get an eighth of the room.
  const double stacks = std::max(0.0, address_space_left() / 8 / thread_stack);
  if (stacks < static_cast<double>(threads)) threads = static_cast<std::size_t>(stacks);
  return std::max<std::size_t>(threads, 1);
}

void economise_address_space() {
#ifdef __GLIBC__
  if (std::isfinite(address_space_left())) mallopt(M_ARENA_MAX, 1);  // Each arena reserves 64 MiB.
#endif
}

}  // namespace descent::cli
