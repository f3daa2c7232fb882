#include "io/scan.hpp"

#include <algorithm>
#include <descent/error.hpp>
#include <exception>
#include <mutex>

#include "runtime/memory.hpp"
#include "runtime/threads.hpp"

namespace descent::io {

namespace {

// Few enough to bound memory, and enough that threads seldom wait for each other: on a busy
// machine each wait can cost a time slice.
std::size_t blocks_per_wave(std::size_t width) {
  return std::clamp<std::size_t>(80'000 / width, 2, 16);
}

}  // namespace

void run_parallel(std::size_t tasks, std::size_t threads,
                  detail::FunctionRef<void(std::size_t, std::size_t)> work) {
  std::mutex mutex;
  std::exception_ptr failure;
  std::size_t failed_task = tasks;
  constexpr std::size_t block_cost = std::size_t{32} << 20;  // A block takes about a millisecond.
  detail::parallel_for({tasks, tasks * block_cost}, threads,
                       [&](std::size_t task, std::size_t worker) {
                         try {
                           work(task, worker);
                         } catch (...) {
                           const std::scoped_lock lock(mutex);
                           if (task < failed_task) failure = std::current_exception();
                           failed_task = std::min(failed_task, task);
                         }
                       });
  if (failure) std::rethrow_exception(failure);
}

std::size_t reading_threads(const ReadOptions& options, std::size_t width) {
  return std::min(detail::allowed_threads(options.threads, options.cluster),
                  blocks_per_wave(width));
}

Position scan(const Source& source, Range range, const Plan& plan, std::size_t threads,
              detail::FunctionRef<void(std::span<Block>)> visit) {
  const Position length = source.block_length();
  const std::size_t most = blocks_per_wave(source.outline().header.names.size());
  const std::size_t wave = threads == 1 ? 1 : std::max(threads, most / threads * threads);
  std::vector<Block> blocks(wave);
  std::vector<char> guessed(wave);
  Position next = range.begin;
  for (Position from = range.begin; from < range.limit; from += wave * length) {
    const std::size_t count = std::min(wave, detail::divide_up(range.limit - from, length));
    const auto limit = [&](std::size_t k) {
      return std::min(from + (k + 1) * length, range.limit);
    };
    const auto read = [&](std::size_t k, Position begin, bool guess) {
      source.read({begin, std::max(begin, limit(k))}, plan, guess, blocks[k]);
      blocks[k].find_usable(plan);
    };

    // Only the blocks before it can tell whether a line end lies inside quotes. Each thread
    // supposes not, and a block that started wrongly or failed is read again in its turn.
    run_parallel(count, threads, [&](std::size_t k, std::size_t /*worker*/) {
      if (k == 0) return read(0, next, false);
      try {
        read(k, source.likely_start({from + k * length, limit(k)}), true);
        guessed[k] = 1;
      } catch (const Error&) {
        guessed[k] = 0;
      }
    });
    for (std::size_t k = 0; k < count; ++k) {
      if (k > 0 && (guessed[k] == 0 || blocks[k].begin != next)) read(k, next, false);
      next = blocks[k].end;
    }
    source.file().require_unchanged();
    visit(std::span(blocks).first(count));
  }
  return next;
}

}  // namespace descent::io
