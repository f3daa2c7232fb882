#pragma once

#include <cstddef>
#include <cstdint>
#include <descent/data.hpp>
#include <optional>
#include <span>
#include <vector>

namespace descent {

/// A regression problem with standard normal features: y = X w + bias + noise × normal.
struct Recipe {
  std::size_t rows = 1000;
  std::size_t features = 20;

  /// How many coefficients, at random places, are uniform in (0, 100) and not 0. Unset: all.
  std::optional<std::size_t> informative{};
  double bias = 0;
  double noise = 1;
  std::uint64_t seed = 0;

  /// If set, the features are compressed rows, in which each value is other than 0 with this
  /// chance.
  std::optional<double> density{};
};

/// Generated rows and the truth behind them.
template <Real T>
struct Synthetic : Dataset<T> {
  std::vector<double> coefficients{};
  double intercept = 0;
};

/// All of a recipe's rows, in O(rows × features). Throws Error for an invalid recipe.
template <Real T>
[[nodiscard]] Synthetic<T> make_regression(const Recipe& recipe);

/// `count` of the same rows from `first`, so that a large problem can be made piece by piece.
template <Real T>
[[nodiscard]] Synthetic<T> make_regression(const Recipe& recipe, std::size_t first,
                                           std::size_t count);

enum class SplitOrder { random, last_rows };

/// Row numbers on each side of a split, in increasing order.
struct SplitRows {
  std::vector<std::size_t> train{};
  std::vector<std::size_t> test{};
};

/// Holds out round(rows × test_fraction) rows, in O(rows). Throws Error if a side would be empty.
[[nodiscard]] SplitRows split_rows(std::size_t rows, double test_fraction,
                                   SplitOrder order = SplitOrder::random, std::uint64_t seed = 0);

/// A copy of the given rows. Throws Error for an index out of range or mismatched sizes.
template <Real T>
[[nodiscard]] Dataset<T> take_rows(const Data<T>& data, std::span<const std::size_t> rows);

template <Real T>
struct Split {
  Dataset<T> train{};
  Dataset<T> test{};
};

/// Copies of both sides of split_rows.
template <Real T>
[[nodiscard]] Split<T> split(const Data<T>& data, double test_fraction,
                             SplitOrder order = SplitOrder::random, std::uint64_t seed = 0) {
  const SplitRows rows = split_rows(data.rows(), test_fraction, order, seed);
  return {take_rows(data, rows.train), take_rows(data, rows.test)};
}

/// Each feature's weighted mean and population deviation, which is 0 for a constant one.
struct ColumnStatistics {
  std::vector<double> means{};
  std::vector<double> deviations{};
};

/// What standardising uses, from one pass. `threads` is as in Options. Throws Error on bad data.
template <Real T>
[[nodiscard]] ColumnStatistics column_statistics(const Data<T>& data, std::size_t threads = 0);

}  // namespace descent
