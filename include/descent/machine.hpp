#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace descent {

/// The library's version, as "major.minor.patch".
[[nodiscard]] std::string_view version() noexcept;

/// The instruction sets that this build has and this CPU runs, narrowest first.
[[nodiscard]] std::vector<std::string_view> instruction_sets();

/// The one in use: the widest, or the one that DESCENT_ISA names when the library is first used.
/// Throws Error, as does everything that computes, if that name is unknown or the CPU lacks it.
[[nodiscard]] std::string_view instruction_set();

/// What `threads = 0` allows: the least of OpenMP's limit, the CPU affinity and the container's
/// quota, which is read once. 1 in a build without OpenMP.
[[nodiscard]] std::size_t default_threads();

}  // namespace descent
