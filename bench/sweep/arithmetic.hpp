#pragma once

// The time that a case's arithmetic would take at the peak of one core.

#include <algorithm>
#include <cmath>

#include "objective/family.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/memory.hpp"
#include "solvers/stochastic/rule_traits.hpp"
#include "support/clock.hpp"
#include "sweep/cases.hpp"

namespace bench {

/// Of one multiply-add, as measured on products of columns that stay in the first cache.
template <class T>
double multiply_add_seconds() {
  static const double least = [] {
    constexpr std::size_t columns = 12;
    constexpr std::size_t height = 2048 / sizeof(T);
    constexpr std::size_t stride = descent::detail::spread_stride<T>(height);
    constexpr std::size_t calls = 200;
    constexpr std::size_t products = calls * height * columns * (columns + 1) / 2;
    descent::detail::Buffer<T> panel(columns * stride);
    descent::detail::Buffer<double> sums(columns * columns);
    const auto multiply = [&] {
      for (std::size_t call = 0; call < calls; ++call) {
        descent::detail::active_kernels<T>().cross_products(
            {panel.data(), stride, height}, {sums.data(), columns, 0, columns, 1}, {});
      }
    };
    double best = INFINITY;
    for (int round = 0; round < 50; ++round) best = std::min(best, seconds(multiply));
    return best / products;
  }();
  return least;
}

/// In one pass over the rows. Other operations count as the multiply-adds that take as long.
inline double multiply_adds(const Case& c) {
  constexpr double exponential = 24;
  constexpr double root_and_quotient = 20;
  constexpr double threshold = 6;
  const descent::Options& options = c.options;
  const auto outputs = static_cast<double>(outputs_of(options.loss));
  const double parameters = static_cast<double>(c.columns + 1) * outputs;
  double row = (c.work == "predict" ? 1 : 2) * parameters;
  if (descent::detail::properties_of(options.loss).transcendental) row += exponential * outputs;
  if (const auto rule = descent::detail::named_rule(options.optimizer)) {
    const descent::detail::RuleTraits traits = descent::detail::traits_of(*rule);
    const double update = (traits.first_moment ? 2 : 0) +
                          (traits.second_moment ? root_and_quotient : 0) +
                          (options.l1 > 0 ? threshold : 0) + (options.l2 > 0 ? 1 : 0) +
                          (options.lower.empty() ? 0 : 2);
    row += update * parameters / static_cast<double>(c.batch());
  }
  return row * static_cast<double>(c.rows);
}

}  // namespace bench
