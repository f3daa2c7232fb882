#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/function_ref.hpp"

namespace descent::detail {

/// How many threads a `threads` option allows: 0 means default_threads().
std::size_t allowed_threads(std::size_t requested);

/// The folders of this process's control groups for a controller, such as "cpu", and of their
/// ancestors, whose limits bind too.
std::vector<std::filesystem::path> control_groups(std::string_view controller,
                                                  const std::filesystem::path& root = "/");

/// The CPUs that control groups grant this process, read under `root`; nothing if unlimited.
std::optional<std::size_t> cpu_quota(const std::filesystem::path& root = "/");

/// Calls work(task, worker) for each task, of about equal size, with worker < threads. `work` must
/// not throw. Results must not depend on `worker`, which only picks scratch space. With one thread
/// or one task it enters no parallel region.
void parallel_for(std::size_t tasks, std::size_t threads,
                  FunctionRef<void(std::size_t task, std::size_t worker)> work);

}  // namespace descent::detail
