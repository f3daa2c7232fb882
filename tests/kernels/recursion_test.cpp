#include "kernels/rig.hpp"

namespace descent::test {
namespace {

/// A Recursion in a rig's memory, with a random U and D.
template <class T>
struct RandomRecursion {
  RandomRecursion(Rig<T>& rig, size_t columns) : size(detail::padded<double>(columns)) {
    const auto array = [&](auto value) {
      std::vector<double> values(size);
      std::generate_n(values.begin(), columns, value);
      return rig.place(values).data();
    };
    const auto normal = [&] { return rig.random.normal(); };
    std::vector<double> triangle;
    for (size_t j = 0; j < size; ++j) {
      starts.push_back(triangle.size());
      for (size_t i = 0; i < detail::round_up(j + 1, detail::triangle_step); ++i)
        triangle.push_back(j >= columns || i > j ? 0 : i == j ? 1 : normal() / 4);
    }
    state = {columns,
             array(normal),
             array(normal),
             array([&] { return rig.random.uniform(); }),
             array([] { return HUGE_VAL; }),
             rig.place(triangle).data(),
             array(normal),
             array(normal),
             array(normal),
             nullptr};
  }

  /// An entry of U D Uᵀ.
  [[nodiscard]] Exact p(size_t i, size_t k) const {
    Exact sum = 0;
    for (size_t j = std::max(i, k); j < state.columns; ++j)
      sum +=
          Exact{state.triangle[starts[j] + i]} * state.variances[j] * state.triangle[starts[j] + k];
    return sum;
  }

  size_t size;
  std::vector<size_t> starts;
  detail::Recursion state{};
};

template <class T>
void check_recursion(Rig<T>& rig) {
  constexpr Exact rounding = 1e3 * epsilon<double>;
  for (size_t columns = 1; columns <= 26; ++columns) {
    CAPTURE(columns);
    const RandomRecursion<T> fit(rig, columns);
    const detail::Recursion& state = fit.state;
    const auto row = rig.draw(columns);
    const std::vector<double> theta(state.coefficients, state.coefficients + columns);
    const std::vector<double> means(state.means, state.means + columns);
    std::vector<Exact> before;
    std::vector<Exact> gain(columns);
    Exact margin = 0;
    Exact variance = 0;
    for (size_t i = 0; i < columns; ++i) {
      for (size_t k = 0; k < columns; ++k)
        gain[i] += before.emplace_back(fit.p(i, k)) * (row[k] - means[k]);
      variance += gain[i] * (row[i] - means[i]);
      margin += Exact{theta[i]} * row[i];
    }
    const detail::Projection found = rig.kernels.project(state, row.data());
    require_near("the margin", found.margin, margin, rounding);
    require_near("the dot", rig.kernels.widened_dot(row.data(), state.coefficients, columns),
                 margin, rounding);
    require_near("the variance", found.variance, variance, rounding);

    const double shift = rig.table.correct(state, {.step = 0.5,
                                                   .information = 3,
                                                   .base = 2,
                                                   .base_inverse = 0.5,
                                                   .mean_share = 0.25,
                                                   .growth = 1.5});
    Exact moved = 0;
    for (size_t i = 0; i < columns; ++i) {
      moved += gain[i] / 2 * means[i];
      require_near("a coefficient", state.coefficients[i], theta[i] + gain[i] / 2, rounding);
      require_near("a mean", state.means[i], 0.75 * means[i] + 0.25 * row[i], rounding);
      for (size_t k = 0; k < columns; ++k) {
        const Exact lost = 3 * gain[i] * gain[k] / (2 + 3 * variance);
        require_near("an entry of P", fit.p(i, k), 1.5 * (before[i * columns + k] - lost),
                     rounding);
      }
    }
    require_near("the shift", shift, moved, rounding);
    rig.finish();
  }
}
KERNEL_TEST("project and correct", check_recursion)

}  // namespace
}  // namespace descent::test
