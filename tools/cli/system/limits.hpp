#pragma once

#include <cstddef>
#include <filesystem>

#include "system/job.hpp"

namespace descent::cli {

/// The bytes that the machine and this process's control groups have left, read under `root`.
/// Cached files do not count as used. Infinity if nothing says.
[[nodiscard]] double shared_memory_left(const std::filesystem::path& root = "/");

/// The bytes that this rank may still take while it runs `threads` threads: its part of
/// shared_memory_left(), or what `ulimit -v` and `ulimit -d` leave, whichever is less.
[[nodiscard]] double memory_left(const Job& job, std::size_t threads);

/// The --threads flag, with 0 replaced by this rank's part of the cores, and no more than a limit
/// on address space has stacks for.
[[nodiscard]] std::size_t usable_threads(const Job& job, std::size_t requested);

/// Keeps the allocator from spending a limited address space on reserves for each thread.
void economise_address_space();

}  // namespace descent::cli
