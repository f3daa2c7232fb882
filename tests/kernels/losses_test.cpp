#include "kernels/rig.hpp"

namespace descent::test {
namespace {

/// The kernels' view of one row whose margin is exactly z.
template <class T>
LossTerms kernel_terms(Rig<T>& rig, const Loss& loss, T z, T y) {
  const T one = 1;
  const auto spec = detail::to_spec<T>(loss);
  T mean = z;
  double value = 0;
  std::array<double, 2> gradient{};
  std::array<T, 16> curvature{};
  rig.kernels.means(spec, &mean, 1);
  rig.kernels.sweep({&z, 1, 1, 1, false, &y, nullptr}, {&one, nullptr, 0}, spec, {16, false},
                    {&value, gradient.data(), curvature.data()});
  return {mean, value, gradient[1], curvature[0]};
}

/// From −1000 to 1000, denser near 0.
template <class T>
std::vector<T> margins_to_try() {
  std::vector<T> margins{0};
  for (int step = 0; step < 700; ++step) {
    margins.push_back(static_cast<T>(1000 * std::pow(0.975, step)));
    margins.push_back(-margins.back());
  }
  return margins;
}

template <class T>
void check_logistic(Rig<T>& rig) {
  const Exact negligible = epsilon<T> * epsilon<T>;
  for (const T z : margins_to_try<T>()) {
    for (const T y : {T{0}, T{1}}) {
      CAPTURE(z, y);
      const LossTerms got = kernel_terms(rig, Logistic{}, z, y);
      const LossTerms wanted = loss_terms(Logistic{}, z, y);
      for (const auto part :
           {&LossTerms::mean, &LossTerms::value, &LossTerms::slope, &LossTerms::curvature}) {
        require_near("a term", got.*part, wanted.*part,
                     6 * epsilon<T> * std::abs(wanted.*part) + negligible);
      }
    }
  }
}

/// Unweighted rows share a logarithm, whether their losses are all large or all tiny.
template <class T>
void check_logistic_sum(Rig<T>& rig) {
  for (const double size : {0.0, 1.0, 10.0, 30.0}) {
    CAPTURE(size);
    std::vector<T> z(2003);
    std::vector<T> y(z.size());
    Exact wanted = 0;
    for (size_t i = 0; i < z.size(); ++i) {
      y[i] = static_cast<T>(rig.random.below(2));
      z[i] = static_cast<T>((2 * y[i] - 1) * size * (1 + rig.random.uniform() / 10));
      wanted += loss_terms(Logistic{}, z[i], y[i]).value;
    }
    double value = 0;
    rig.kernels.loss_terms(detail::to_spec<T>(Loss{Logistic{}}),
                           {z.size(), y.data(), nullptr, rig.padded(z).data(), nullptr}, &value,
                           nullptr);
    require_near("the sum", value, wanted, 8 * epsilon<T> * wanted);
  }
}

/// Equal terms are the worst case for a running sum.
template <class T>
void check_long_sum(Rig<T>& rig) {
  constexpr size_t rows = 200'000;
  std::vector<T> z(rows, T(0.3));
  double slope = 0;
  rig.kernels.loss_terms(detail::to_spec<T>(Loss{Squared{}}),
                         {rows, nullptr, nullptr, z.data(), nullptr}, nullptr, &slope);
  const Exact wanted = rows * Exact{T(0.3)};
  require_near("the sum", slope, wanted, detail::max_tile_rows * epsilon<T> / 16 * wanted);
}

template <class T>
void check_poisson(Rig<T>& rig) {
  for (const T z : margins_to_try<T>()) {
    for (const T y : {T{0}, T{0.0078125}, T{1}, T{7}, T{1e6}}) {
      CAPTURE(z, y);
      const LossTerms got = kernel_terms(rig, Poisson{}, z, y);
      const LossTerms wanted = loss_terms(Poisson{}, z, y);
      REQUIRE(std::isfinite(got.value + got.slope + got.curvature));
      if (wanted.mean > std::pow(Exact{std::numeric_limits<T>::max()}, 0.7L)) {
        REQUIRE(got.slope > 1 / epsilon<T>);  // Too large to sum, but it still points back.
        continue;
      }
      const Exact size = wanted.mean + y + epsilon<T>;
      require_near("the slope", got.slope, wanted.slope, 4 * epsilon<T> * size);
      require_near("the curvature", got.curvature, wanted.curvature, 4 * epsilon<T> * size);
      require_near("the value", got.value, wanted.value - wanted.perfect,
                   4 * epsilon<T> * (size + std::abs(y * z) + std::abs(wanted.perfect)));
    }
  }
}

template <class T>
void check_poisson_mean(Rig<T>& rig) {
  for (const T z : margins_to_try<T>()) {
    const Exact mean = std::exp(Exact{z});
    if (!std::isnormal(static_cast<T>(mean))) continue;
    CAPTURE(z);
    require_near("the mean", kernel_terms(rig, Poisson{}, z, T{0}).mean, mean,
                 4 * epsilon<T> * mean);
  }
}

/// Near a perfect prediction the loss's terms cancel, and the value must still keep its digits.
template <class T>
void check_deviances(Rig<T>& rig) {
  for (const Loss& loss :
       {Loss{Gamma{}}, Loss{Tweedie{1.25}}, Loss{Tweedie{1.875}}, Loss{Logistic{}}}) {
    const bool logistic = std::holds_alternative<Logistic>(loss);
    const T y = logistic ? 0.25 : 7;
    const T perfect = logistic ? -std::log(T{3}) : std::log(y);
    for (const T error : margins_to_try<T>()) {
      if (std::abs(error) > 20) continue;
      T z[16] = {perfect + error};
      CAPTURE(name(loss), error);
      const LossTerms wanted = loss_terms(loss, z[0], y);
      auto spec = detail::to_spec<T>(loss);
      spec.proportions = logistic;
      double value = 0;
      rig.kernels.loss_terms(spec, {1, &y, nullptr, z, nullptr}, &value, nullptr);
      const Exact size = (1 + std::abs(wanted.slope)) * (4 + std::abs(error));
      require_near("the slope", z[0], wanted.slope, 4 * epsilon<T> * size);
      require_near("the value", value, wanted.value - wanted.perfect,
                   32 * epsilon<T> * size * std::min<Exact>(std::abs(error), 1) +
                       64 * epsilon<T> * epsilon<T> + 16 * epsilon<Exact> * wanted.value);
    }
  }
}

template <class T>
void check_residual_losses(Rig<T>& rig) {
  for (const Loss& loss : {Loss{Squared{}}, Loss{Huber{0.75}}, Loss{Quantile{0.25}}}) {
    for (const T z : margins_to_try<T>()) {
      CAPTURE(loss.index(), z);
      const LossTerms got = kernel_terms(rig, loss, z, T{2});
      const LossTerms wanted = loss_terms(loss, z, 2);
      require_close(std::array{got.mean, got.value, got.slope},
                    std::array{wanted.mean, wanted.value, wanted.slope}, 4 * epsilon<T>);
    }
  }
}

template <class T>
void check_nan_margin(Rig<T>& rig) {
  for (const Loss& loss : every_scalar_loss()) {
    CAPTURE(loss.index());
    const LossTerms got = kernel_terms(rig, loss, not_a_number<T>, T{1});
    CHECK(std::isnan(got.mean));
    CHECK(std::isnan(got.value));
  }
}

TEMPLATE_TEST_CASE("each loss keeps its digits and stays finite to margins of 1000", "", float,
                   double) {
  on_every_table(check_residual_losses<TestType>, Placement::misaligned);
  on_every_table(check_logistic<TestType>, Placement::misaligned);
  on_every_table(check_logistic_sum<TestType>, Placement::misaligned);
  on_every_table(check_long_sum<TestType>, Placement::misaligned);
  on_every_table(check_poisson<TestType>, Placement::misaligned);
  on_every_table(check_deviances<TestType>, Placement::misaligned);
}

TEMPLATE_TEST_CASE("a Poisson prediction is right wherever the type can hold it", "", float,
                   double) {
  on_every_table(check_poisson_mean<TestType>, Placement::misaligned);
}

TEMPLATE_TEST_CASE("no loss hides a NaN", "", float, double) {
  on_every_table(check_nan_margin<TestType>, Placement::misaligned);
}

}  // namespace
}  // namespace descent::test
