#include "support/read_loop.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "data/sampling.hpp"
#include "support/team.hpp"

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

std::uint64_t total_of(Vector sum) {
  std::uint64_t total = 0;
  for (std::size_t lane = 0; lane < sizeof sum / sizeof total; ++lane) total += sum[lane];
  return total;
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
  return total_of(sum);
}

}  // namespace

std::uint64_t read_loop(std::span<const std::byte> bytes, std::size_t threads,
                        std::size_t streams) {
  const std::size_t length = bytes.size() / (threads * streams * step) * step;
  std::atomic<std::uint64_t> total = 0;
  on_team(threads, [&](std::size_t part) {
    total += read_streams(bytes.data() + part * streams * length, length, streams);
  });
  return total;
}

ShuffledRows::ShuffledRows(std::size_t rows, std::size_t row_bytes)
    : row_bytes_(row_bytes), bytes_(rows * row_bytes + sizeof(Vector)), order_(rows) {
  std::ranges::fill(bytes_, std::byte{1});  // Pages that were never written are all the same one.
  descent::detail::Random random(rows);
  descent::detail::shuffle(order_, random);
}

std::uint64_t ShuffledRows::read(std::size_t ahead) const {
  const std::size_t requested = std::min<std::size_t>(row_bytes_, 1024);
  Vector sum{};
  for (std::size_t i = 0; i < order_.size(); ++i) {
    if (ahead != 0 && i + ahead < order_.size()) {
      const std::byte* wanted = &bytes_[order_[i + ahead] * row_bytes_];
      for (std::size_t at = 0; at < requested; at += 64) __builtin_prefetch(wanted + at);
      __builtin_prefetch(wanted + requested - 1);
    }
    const std::byte* row = &bytes_[order_[i] * row_bytes_];
    for (std::size_t at = 0; at < row_bytes_; at += sizeof sum) sum ^= load(row + at);
  }
  return total_of(sum);
}

}  // namespace bench
