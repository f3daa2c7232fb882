#include "support/read_loop.hpp"

#include <atomic>
#include <cstring>

#include "runtime/threads.hpp"

namespace bench {
namespace {

// A compiler vector as wide as the registers, so that the sums stay in them.
#if defined(__AVX512F__)
using Vector [[gnu::vector_size(64)]] = std::uint64_t;
#elif defined(__AVX2__)
using Vector [[gnu::vector_size(32)]] = std::uint64_t;
#else
using Vector [[gnu::vector_size(16)]] = std::uint64_t;
#endif

constexpr std::size_t step = 4 * sizeof(Vector);

Vector load(const std::byte* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

std::uint64_t read_streams(const std::byte* first, std::size_t length, std::size_t streams) {
  Vector sum{};
  const auto read_step = [&sum](const std::byte* at) {
    sum ^= (load(at) + load(at + sizeof sum)) ^
           (load(at + 2 * sizeof sum) + load(at + 3 * sizeof sum));
  };
  if (streams == 1) {
    for (std::size_t offset = 0; offset < length; offset += step) read_step(first + offset);
  } else {
    for (std::size_t offset = 0; offset < length; offset += step) {
      for (std::size_t s = 0; s < streams; ++s) read_step(first + s * length + offset);
    }
  }
  std::uint64_t total = 0;
  for (std::size_t lane = 0; lane < sizeof sum / sizeof total; ++lane) total += sum[lane];
  return total;
}

}  // namespace

std::uint64_t read_loop(std::span<const std::byte> bytes, std::size_t threads,
                        std::size_t streams) {
  const std::size_t length = bytes.size() / (threads * streams * step) * step;
  std::atomic<std::uint64_t> total = 0;
  descent::detail::parallel_for(threads, threads, [&](std::size_t part, std::size_t /*worker*/) {
    total += read_streams(bytes.data() + part * streams * length, length, streams);
  });
  return total;
}

}  // namespace bench
