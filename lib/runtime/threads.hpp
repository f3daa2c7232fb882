#pragma once

#include <cstddef>
#include <descent/cluster.hpp>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/function_ref.hpp"

namespace descent::detail {

/// How many threads a `threads` option allows: 0 means default_threads(), or this rank's part.
std::size_t allowed_threads(std::size_t requested, const Cluster* cluster = nullptr);

/// One rank's part of the machine's CPUs, or of its container's, as read under `root`. The
/// affinity says nothing of that, since a launcher may or may not have narrowed it.
std::size_t cpus_for_each(std::size_t ranks, const std::filesystem::path& root = "/");

/// The folders of this process's control groups for a controller, such as "cpu", and of their
/// ancestors, whose limits bind too.
std::vector<std::filesystem::path> control_groups(std::string_view controller,
                                                  const std::filesystem::path& root = "/");

/// The CPUs that control groups grant this process, read under `root`; nothing if unlimited.
std::optional<std::size_t> cpu_quota(const std::filesystem::path& root = "/");

/// Pieces of work, of about equal size.
struct Tasks {
  std::size_t count;
  std::size_t bytes;  ///< The memory that would take as long to read as all of them take.
};

/// Calls work(task, worker) for each task, with worker < threads. `work` must not throw. Results
/// must not depend on `worker`, which only picks scratch space. It enters no parallel region for
/// one thread, for one task, or against the TeamBudget.
void parallel_for(Tasks tasks, std::size_t threads,
                  FunctionRef<void(std::size_t task, std::size_t worker)> work);

}  // namespace descent::detail
