#pragma once

#include <cstddef>
#include <limits>

#include "runtime/threads.hpp"

namespace bench {

/// Calls work(part) on so many threads at once, however little work it is.
template <class Work>
void on_team(std::size_t threads, Work work) {
  descent::detail::parallel_for({threads, std::numeric_limits<std::size_t>::max()}, threads,
                                [&](std::size_t part, std::size_t /*worker*/) { work(part); });
}

}  // namespace bench
