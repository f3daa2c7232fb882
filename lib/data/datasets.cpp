#include <algorithm>
#include <cmath>
#include <descent/datasets.hpp>
#include <numeric>

#include "data/checks.hpp"
#include "data/sampling.hpp"
#include "data/statistics.hpp"
#include "runtime/require.hpp"
#include "runtime/slices.hpp"
#include "runtime/threads.hpp"

namespace descent {
namespace {

std::vector<double> true_coefficients(const Recipe& recipe) {
  const std::size_t informative = recipe.informative.value_or(recipe.features);
  detail::require(informative <= recipe.features, "informative", static_cast<double>(informative),
                  "at most the number of features");
  detail::Random random(recipe.seed);
  std::vector<std::size_t> places(recipe.features);
  detail::shuffle(places, random);
  std::vector<double> coefficients(recipe.features);
  for (std::size_t i = 0; i < informative; ++i) coefficients[places[i]] = 100 * random.uniform();
  return coefficients;
}

/// The gaps between a row's entries are geometric, so it costs those and not the columns.
template <Real T>
void draw_sparse_rows(const Recipe& recipe, double density, std::size_t first, Synthetic<T>& made) {
  detail::require(density > 0 && density <= 1, "density", density, "above 0 and at most 1");
  detail::require(recipe.features <= most_sparse_columns, "features",
                  static_cast<double>(recipe.features), "below 2^31 for sparse rows");
  const double log_miss = std::log1p(-density);
  SparseMatrix<T>& x = made.sparse = {.columns = recipe.features, .offsets = {0}};
  const double expected =
      density * static_cast<double>(x.columns) * static_cast<double>(made.targets.size());
  x.indices.reserve(static_cast<std::size_t>(expected + 6 * std::sqrt(expected)));
  x.values.reserve(x.indices.capacity());
  for (std::size_t i = 0; i < made.targets.size(); ++i) {
    detail::Random random(recipe.seed, 1 + first + i);
    double target = recipe.bias + recipe.noise * random.normal();
    for (std::size_t j = 0;; ++j) {
      const double gap = std::log(random.uniform()) / log_miss;
      if (gap >= static_cast<double>(x.columns - j)) break;
      j += static_cast<std::size_t>(gap);
      x.indices.push_back(static_cast<std::uint32_t>(j));
      target += made.coefficients[j] * x.values.emplace_back(static_cast<T>(random.normal()));
    }
    x.offsets.push_back(x.indices.size());
    made.targets[i] = static_cast<T>(target);
  }
}

template <Real T>
Matrix<T> take_dense_rows(MatrixView<T> x, std::span<const std::size_t> rows) {
  Matrix<T> taken(rows.size(), x.dense_columns());
  constexpr std::size_t band = 256;  // Rows that stay in cache while row-major input is turned.
  for (std::size_t first = 0; first < rows.size(); first += band) {
    for (std::size_t j = 0; j < taken.columns(); ++j) {
      for (std::size_t i = first; i < std::min(rows.size(), first + band); ++i)
        taken(i, j) = x.data[x.offset(rows[i], j)];
    }
  }
  return taken;
}

template <Real T>
SparseMatrix<T> take_sparse_rows(const MatrixView<T>& view, std::span<const std::size_t> rows) {
  detail::SparseChecker<T> checker;
  const detail::CompressedRows<T> x(checker.checked_rows(view));
  const Compressed<T>& from = x.view().sparse;
  SparseMatrix<T> taken{.columns = view.columns, .offsets = {0}};
  for (const std::size_t i : rows)
    taken.offsets.push_back(taken.offsets.back() + x.start(i + 1) - x.start(i));
  taken.indices.reserve(taken.offsets.back());
  taken.values.reserve(from.values == nullptr ? 0 : taken.offsets.back());
  for (const std::size_t i : rows) {
    for (std::size_t at = x.start(i); at < x.start(i + 1); ++at) {
      taken.indices.push_back(static_cast<std::uint32_t>(from.indices[at]));
      if (from.values != nullptr) taken.values.push_back(from.values[at]);
    }
  }
  for (std::size_t k = 0; k < from.dense_columns; ++k)
    taken.dense_places.push_back(from.dense_place(k));
  return taken;
}

}  // namespace

template <Real T>
Synthetic<T> make_regression(const Recipe& recipe, std::size_t first, std::size_t count) {
  detail::require(recipe.rows != 0, "rows", 0, "at least 1");
  detail::require(std::isfinite(recipe.bias), "bias", recipe.bias, "finite");
  detail::require_not_negative("noise", recipe.noise);
  detail::require(first <= recipe.rows && count <= recipe.rows - first, "count",
                  static_cast<double>(count), "at most the recipe's rows after `first`");

  // Drawn first: if it threw inside the braces, GCC 16 would destroy the base twice.
  std::vector<double> coefficients = true_coefficients(recipe);
  Synthetic<T> made{{Matrix<T>(count, recipe.density ? 0 : recipe.features), std::vector<T>(count)},
                    std::move(coefficients),
                    recipe.bias};
  if (recipe.density) {
    draw_sparse_rows(recipe, *recipe.density, first, made);
    return made;
  }
  const detail::Slices slices(count, 256 * (recipe.features + 1));
  detail::parallel_for(slices.tasks(), detail::allowed_threads(0), [&](std::size_t slice, auto) {
    for (std::size_t i = slices.first(slice); i < slices.first(slice) + slices.size(slice); ++i) {
      detail::Random random(recipe.seed, 1 + first + i);  // A stream a row, so pieces agree.
      double target = recipe.bias + recipe.noise * random.normal();
      for (std::size_t j = 0; j < recipe.features; ++j) {
        made.features(i, j) = static_cast<T>(random.normal());
        target += made.coefficients[j] * made.features(i, j);
      }
      made.targets[i] = static_cast<T>(target);
    }
  });
  return made;
}

template <Real T>
Synthetic<T> make_regression(const Recipe& recipe) {
  return make_regression<T>(recipe, 0, recipe.rows);
}

SplitRows split_rows(std::size_t rows, double test_fraction, SplitOrder order, std::uint64_t seed) {
  const double wanted = std::round(static_cast<double>(rows) * test_fraction);
  detail::require(
      wanted >= 1 && wanted < static_cast<double>(rows), "test_fraction", test_fraction,
      "between 0 and 1, and leave each side at least one of the " + std::to_string(rows) + " rows");
  const auto held_out = static_cast<std::size_t>(wanted);

  SplitRows split;
  split.train.reserve(rows - held_out);
  split.test.reserve(held_out);
  // Selection sampling: each row is held out with the chance that fills the places left.
  detail::Random random(seed, ~std::uint64_t{0});
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t draw =
        order == SplitOrder::random ? random.below(rows - row) : rows - row - 1;
    (draw < held_out - split.test.size() ? split.test : split.train).push_back(row);
  }
  return split;
}

template <Real T>
Dataset<T> take_rows(const Data<T>& data, std::span<const std::size_t> rows) {
  detail::check_shape(data);
  detail::check_rows(rows, data.rows());
  Dataset<T> taken{take_dense_rows(data.features, rows)};
  if (data.features.is_sparse()) taken.sparse = take_sparse_rows(data.features, rows);
  const auto pick = [&](std::span<const T> from, std::vector<T>& to) {
    to.resize(from.empty() ? 0 : rows.size());
    for (std::size_t i = 0; i < to.size(); ++i) to[i] = from[rows[i]];
  };
  pick(data.targets, taken.targets);
  pick(data.weights, taken.weights);
  pick(data.offsets, taken.offsets);
  return taken;
}

template <Real T>
ColumnStatistics column_statistics(const Data<T>& data, std::size_t threads) {
  detail::Rows<T> rows(data, nullptr);
  const detail::Statistics statistics =
      take_statistics(rows, detail::AnyTargets{}, false, detail::allowed_threads(threads));
  ColumnStatistics columns;
  for (std::size_t j = 0; j < statistics.columns; ++j) {
    columns.means.push_back(statistics.mean(j));
    columns.deviations.push_back(statistics.deviations[j]);
  }
  return columns;
}

template Synthetic<float> make_regression(const Recipe&);
template Synthetic<double> make_regression(const Recipe&);
template Synthetic<float> make_regression(const Recipe&, std::size_t, std::size_t);
template Synthetic<double> make_regression(const Recipe&, std::size_t, std::size_t);
template Dataset<float> take_rows(const Data<float>&, std::span<const std::size_t>);
template Dataset<double> take_rows(const Data<double>&, std::span<const std::size_t>);
template ColumnStatistics column_statistics(const Data<float>&, std::size_t);
template ColumnStatistics column_statistics(const Data<double>&, std::size_t);

}  // namespace descent
