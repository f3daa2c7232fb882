#pragma once

#include <cstddef>
#include <descent/io/table.hpp>
#include <span>
#include <vector>

#include "io/source.hpp"
#include "runtime/function_ref.hpp"

namespace descent::io {

/// parallel_for for work that may throw. Rethrows the exception of the first task that did.
void run_parallel(std::size_t tasks, std::size_t threads,
                  detail::FunctionRef<void(std::size_t task, std::size_t worker)> work);

/// The threads to read with. Each holds a block, so there are few enough to bound memory.
std::size_t reading_threads(const ReadOptions& options, std::size_t width);

/// Reads `range`, which starts at a row, a few blocks per thread at a time, and passes each such
/// wave to `visit` on the calling thread. The blocks are the same for any number of threads.
/// Returns where the row after the range starts.
Position scan(const Source& source, Range range, const Plan& plan, std::size_t threads,
              detail::FunctionRef<void(std::span<Block> wave)> visit);

}  // namespace descent::io
