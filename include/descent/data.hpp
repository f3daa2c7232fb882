#pragma once

#include <cstddef>
#include <descent/matrix.hpp>
#include <descent/sparse.hpp>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace descent {

template <class Range, class T>
concept BorrowedOf = Borrowed<Range> && std::same_as<std::ranges::range_value_t<Range>, T>;

/// A span that refuses a temporary container at compile time.
template <Real T>
struct Values : std::span<const T> {
  Values() = default;

  template <BorrowedOf<T> Range>
  Values(Range&& values) noexcept  // NOLINT(bugprone-forwarding-reference-overload)
      : std::span<const T>(std::ranges::data(values), std::ranges::size(values)) {}

  Values(const T* first, std::size_t count) noexcept : std::span<const T>(first, count) {}
};

/// Rows to learn from, borrowed from the caller. The functions that take it check it.
template <Real T>
struct Data {
  MatrixView<T> features{};
  Values<T> targets{};
  Values<T> weights{};  ///< Empty for equal weights.
  Values<T> offsets{};  ///< Added to each row's margin, such as the log of an exposure; or empty.

  [[nodiscard]] std::size_t rows() const noexcept { return features.rows; }
  [[nodiscard]] std::size_t columns() const noexcept { return features.columns; }

  /// `count` rows from `first`, unchecked and without a copy.
  [[nodiscard]] Data slice(std::size_t first, std::size_t count) const noexcept {
    const auto part = [&](Values<T> all) {
      return all.empty() ? all : Values<T>{all.subspan(first, count)};
    };
    return {features.slice(first, count), targets.subspan(first, count), part(weights),
            part(offsets)};
  }
};

template <Real T, class... Columns>
Data(MatrixView<T>, Columns&&...) -> Data<T>;

/// Rows that own their memory.
template <Real T>
struct Dataset {
  Matrix<T> features{};  ///< Only the dense columns, if `sparse` has offsets.
  std::vector<T> targets{};
  std::vector<T> weights{};
  SparseMatrix<T> sparse{};
  std::vector<T> offsets{};

  /// A view that lasts as long as the data set.
  [[nodiscard]] Data<T> data() const& noexcept {
    return {sparse.offsets.empty() ? features.view() : sparse.beside(features.view()), targets,
            weights, offsets};
  }
  void data() const&& = delete;
};

/// Rows that come in chunks, for data larger than memory.
///
/// The first pass asks for chunks 0, 1, 2, ... until there is none. Later passes ask for them
/// again, in any order when rows are shuffled, and must get the same rows. A shuffle mixes as many
/// chunks as fit in 64 MiB, so chunks of about 1 MiB suit it. Exceptions pass through to the
/// caller.
template <Real T>
struct RowSource {
  std::size_t columns = 0;

  /// The chunk's rows, valid until the next read; nothing past the last chunk.
  std::function<std::optional<Data<T>>(std::size_t chunk)> read{};

  /// Optional. Called after a read with the chunk wanted next, which may be past the last, so that
  /// the source can load it while the current one is in use.
  std::function<void(std::size_t chunk)> prefetch{};
};

}  // namespace descent
