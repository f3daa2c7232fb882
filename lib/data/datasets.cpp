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

}  // namespace

template <Real T>
Synthetic<T> make_regression(const Recipe& recipe, std::size_t first, std::size_t count) {
  detail::require(recipe.rows != 0, "rows", 0, "at least 1");
  detail::require(std::isfinite(recipe.bias), "bias", recipe.bias, "finite");
  detail::require_not_negative("noise", recipe.noise);
  detail::require(first <= recipe.rows && count <= recipe.rows - first, "count",
                  static_cast<double>(count), "at most the recipe's rows after `first`");

  Synthetic<T> made{{Matrix<T>(count, recipe.features), std::vector<T>(count)},
                    true_coefficients(recipe),
                    recipe.bias};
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
  Dataset<T> taken{Matrix<T>(rows.size(), data.columns())};
  constexpr std::size_t band = 256;  // Rows that stay in cache while row-major input is turned.
  for (std::size_t first = 0; first < rows.size(); first += band) {
    for (std::size_t j = 0; j < data.columns(); ++j) {
      for (std::size_t i = first; i < std::min(rows.size(), first + band); ++i) {
        taken.features(i, j) = data.features(rows[i], j);
      }
    }
  }
  const auto pick = [&](std::span<const T> from, std::vector<T>& to) {
    to.resize(from.empty() ? 0 : rows.size());
    for (std::size_t i = 0; i < to.size(); ++i) to[i] = from[rows[i]];
  };
  pick(data.targets, taken.targets);
  pick(data.weights, taken.weights);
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
