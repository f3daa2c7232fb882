#pragma once

#include <concepts>
#include <descent/loss.hpp>

#include "kernels/alternatives.hpp"
#include "kernels/exp_log.hpp"
#include "kernels/table.hpp"

// Each loss gives, for margins z and targets y: `mean`, the prediction; `value`, the loss above
// that of a perfect prediction; `slope`, its derivative in z; and `curvature`, the row's weight in
// the Hessian. The compiler merges what they share. A loss may also have a `Sum`, a quicker way to
// add up unweighted values.

namespace descent::detail {
namespace {

/// One that has members is made from a LossSpec, by `from`.
template <std::convertible_to<Loss> PublicLoss, class T>
struct LossKernel;

/// The curvature of a loss that is quadratic where `inside`, about `width` wide, and linear beyond.
/// Those rows have none, but some keeps the Hessian invertible when there are few other rows.
template <class T>
DESCENT_INLINE Vec<T> lent_curvature(xsimd::batch_bool<T, Arch> inside, Vec<T> residual, T width,
                                     T tail_curvature) {
  const Vec<T> nearness = divide(splat(width), xsimd::max(xsimd::abs(residual), splat(width)));
  return xsimd::select(inside, splat(T{1}), splat(tail_curvature) * nearness * nearness);
}

/// eˣ for training, which cuts it off short of overflow, with room for sums, and lets it vanish as
/// saturated odds do.
template <class T>
DESCENT_INLINE Vec<T> tame_exponential(Vec<T> x) {
  const Vec<T> value = exponential(within(x, T{sizeof(T) == 4 ? 64 : 600}));
  return xsimd::select(x < splat(T(-saturation<T>)), zero<T>(), value);
}

/// mean − y − y log(mean / y), given that mean's logarithm. Near a good fit the terms cancel, and
/// only the form in mean / y keeps its digits.
template <class T>
DESCENT_INLINE Vec<T> relative_entropy(Vec<T> mean, Vec<T> log_mean, Vec<T> y) {
  const Vec<T> safe_y = xsimd::max(y, splat(smallest_normal<T>));
  const auto near = xsimd::abs(mean - y) < splat(T(0.5)) * y;
  const Vec<T> ratio = divide(xsimd::select(near, mean, safe_y), safe_y);
  const Vec<T> log = logarithm(xsimd::select(near, ratio, safe_y));
  return xsimd::select(near, y * (ratio - splat(T{1}) - log), mean - y - y * (log_mean - log));
}

template <class T>
struct LogLink {
  // In two halves, so that the product overflows and underflows as eᶻ itself would.
  DESCENT_INLINE Vec<T> mean(Vec<T> z) const {
    const Vec<T> half = exponential(within(z * splat(T(0.5)), T{sizeof(T) == 4 ? 80 : 700}));
    return half * half;
  }
};

template <class T>
struct LossKernel<Squared, T> {
  using V = Vec<T>;
  DESCENT_INLINE V mean(V z) const { return z; }
  DESCENT_INLINE V value(V z, V y) const { return splat(T(0.5)) * (z - y) * (z - y); }
  DESCENT_INLINE V slope(V z, V y) const { return z - y; }
  DESCENT_INLINE V curvature(V /*z*/, V /*y*/) const { return splat(T{1}); }
};

template <class T>
struct LossKernel<Huber, T> {
  using V = Vec<T>;
  T delta;
  T tail_curvature;

  DESCENT_INLINE static LossKernel from(const LossSpec<T>& spec) {
    return {spec.constant, spec.tail_curvature};
  }
  DESCENT_INLINE V mean(V z) const { return z; }
  DESCENT_INLINE V value(V z, V y) const {
    return slope(z, y) * xsimd::fnma(splat(T(0.5)), slope(z, y), z - y);
  }
  DESCENT_INLINE V slope(V z, V y) const { return clamp(z - y, splat(delta)); }

  DESCENT_INLINE V curvature(V z, V y) const {
    return lent_curvature(xsimd::abs(z - y) <= splat(delta), z - y, delta, tail_curvature);
  }
};

template <class T>
struct LossKernel<Logistic, T> {
  using V = Vec<T>;

  DESCENT_INLINE V mean(V z) const { return divide(Odds(z).one(), Odds(z).both()); }
  DESCENT_INLINE V value(V z, V y) const {
    return log_one_plus(Odds(z).lesser(), Odds(z).greater()) + linear_part(z, y);
  }
  /// The same for any y from 0 to 1. It is a call, being long and seldom wanted.
  [[gnu::flatten, gnu::noinline]] static V proportion_value(V z, V y) {
    const Odds odds(z);
    const V softplus = log_one_plus(odds.lesser(), odds.greater());
    return relative_entropy(divide(odds.one(), odds.both()), xsimd::min(z, zero<T>()) - softplus,
                            y) +
           relative_entropy(divide(odds.nought(), odds.both()),
                            xsimd::min(-z, zero<T>()) - softplus, splat(T{1}) - y);
  }
  // Not mean − y, which would round to zero for a confident, correct row of class 1. What needs no
  // series is multiplied first, since a stochastic update waits for this.
  DESCENT_INLINE V slope(V z, V y) const {
    const Odds odds(z);
    return divide(
        xsimd::fms(odds.top, odds.power * (splat(T{1}) - y), odds.bottom * (odds.unsure * y)),
        odds.both());
  }
  DESCENT_INLINE V curvature(V z, V /*y*/) const {
    const Odds odds(z);
    return divide(odds.one() * odds.nought(), odds.both() * odds.both());
  }

  /// The sum of up to `most` values, with one logarithm for all: that of their product.
  class Sum {
   public:
    static constexpr size_t most = 64;  // Each factor is at most 2.

    DESCENT_INLINE void add(V z, V y) {
      const V x = divide(Odds(z).lesser(), Odds(z).greater());
      excess_ = xsimd::fma(excess_, x, excess_ + x);
      linear_ += linear_part(z, y);
    }
    DESCENT_INLINE V total() const { return log_one_plus(excess_) + linear_; }

   private:
    V excess_ = zero<T>();  ///< The product less 1, which keeps the digits of small losses.
    V linear_ = zero<T>();
  };

 private:
  DESCENT_INLINE static V linear_part(V z, V y) {
    return (xsimd::select(z < zero<T>(), zero<T>(), splat(T{1})) - y) * z;
  }

  /// The two classes' chances, times a common factor. Past saturation the lesser is 0: were it only
  /// small, its powers would be subnormal, and a far row would multiply it back up.
  struct Odds : ExpRatio<T> {
    DESCENT_INLINE explicit Odds(V z)
        : ExpRatio<T>(exponential_ratio(within(z, T(saturation<T>)))),
          unsure(xsimd::select(z > splat(T(saturation<T>)), zero<T>(), splat(T{1}))) {
      this->power = xsimd::select(z < splat(T(-saturation<T>)), zero<T>(), this->power);
    }
    DESCENT_INLINE V one() const { return this->top * this->power; }
    DESCENT_INLINE V nought() const { return this->bottom * unsure; }
    DESCENT_INLINE V lesser() const { return xsimd::min(one(), nought()); }
    DESCENT_INLINE V greater() const { return xsimd::max(one(), nought()); }
    DESCENT_INLINE V both() const { return xsimd::fma(this->top, this->power, this->bottom); }

    V unsure;  ///< 0 where class 1 is certain, and otherwise 1.
  };
};

template <class T>
struct LossKernel<Poisson, T> : LogLink<T> {
  using V = Vec<T>;

  DESCENT_INLINE V value(V z, V y) const { return relative_entropy(tame_exponential(z), z, y); }
  DESCENT_INLINE V slope(V z, V y) const { return tame_exponential(z) - y; }
  DESCENT_INLINE V curvature(V z, V /*y*/) const { return tame_exponential(z); }
};

template <class T>
struct LossKernel<Gamma, T> : LogLink<T> {
  using V = Vec<T>;

  DESCENT_INLINE V value(V z, V y) const {
    const V ratio = curvature(z, y);
    const auto near = xsimd::abs(ratio - splat(T{1})) < splat(T(0.5));
    const V log = logarithm(xsimd::select(near, ratio, xsimd::max(y, splat(smallest_normal<T>))));
    return ratio - splat(T{1}) - xsimd::select(near, log, log - z);
  }
  DESCENT_INLINE V slope(V z, V y) const { return splat(T{1}) - curvature(z, y); }
  DESCENT_INLINE V curvature(V z, V y) const {
    return y * exponential(within(-z, T{sizeof(T) == 4 ? 64 : 600}));
  }
};

/// With a = 2 − p and b = p − 1, the loss is e^(a z) / a + y e^(−b z) / b, and at best yᵃ / (a b).
template <class T>
struct LossKernel<Tweedie, T> : LogLink<T> {
  using V = Vec<T>;
  T a;
  T b;

  DESCENT_INLINE static LossKernel from(const LossSpec<T>& spec) {
    return {{}, 2 - spec.constant, spec.constant - 1};
  }
  // Near a good fit the terms cancel, and only a series in the error u keeps its digits.
  DESCENT_INLINE V value(V z, V y) const {
    const V log = logarithm(xsimd::max(y, splat(smallest_normal<T>)));
    const V best = xsimd::select(y > zero<T>(), exponential(splat(a) * log), zero<T>());
    const V u = z - log;
    const V near =
        best * u * u *
        (splat(a) * exponential_rest(splat(a) * u) + splat(b) * exponential_rest(splat(-b) * u));
    const V far = (rising(z) - best) * splat(1 / a) + (falling(z, y) - best) * splat(1 / b);
    return xsimd::select(xsimd::abs(u) < splat(T(ln2 / 2)), near, far);
  }
  DESCENT_INLINE V slope(V z, V y) const { return rising(z) - falling(z, y); }
  DESCENT_INLINE V curvature(V z, V y) const {
    return xsimd::fma(splat(a), rising(z), splat(b) * falling(z, y));
  }

  DESCENT_INLINE V rising(V z) const { return tame_exponential(splat(a) * z); }
  DESCENT_INLINE V falling(V z, V y) const { return y * tame_exponential(splat(-b) * z); }
};

/// Where two straight lines meet: the margin's distance from there, and the slopes on each side.
template <class T>
struct Kink {
  Vec<T> distance;
  Vec<T> left;
  Vec<T> right;
};

/// A loss of two straight lines. Rounded, it is Huber's loss with a corner for each side.
template <class T, class Lines>
struct KinkedLoss {
  using V = Vec<T>;
  Lines lines;
  T rounding;
  T tail_curvature;

  DESCENT_INLINE static KinkedLoss from(const LossSpec<T>& spec) {
    return {Lines::from(spec), spec.rounding, spec.tail_curvature};
  }
  DESCENT_INLINE V mean(V z) const { return z; }
  DESCENT_INLINE V value(V z, V y) const {
    return slope(z, y) *
           xsimd::fnma(splat(T(rounding == 0 ? 0 : 0.5)), slope(z, y), lines(z, y).distance);
  }
  DESCENT_INLINE V slope(V z, V y) const {
    const auto [distance, left, right] = lines(z, y);
    if (rounding != 0)
      return xsimd::min(xsimd::max(distance, left * splat(rounding)), right * splat(rounding));
    return xsimd::select(distance < zero<T>(), left,
                         xsimd::select(distance > zero<T>(), right, zero<T>()));
  }
  DESCENT_INLINE V curvature(V z, V y) const {
    if (rounding == 0) return zero<T>();
    const V distance = lines(z, y).distance;
    return lent_curvature(slope(z, y) == distance, distance, rounding, tail_curvature);
  }
};

template <class T>
struct PinballLines {
  T level;

  DESCENT_INLINE static PinballLines from(const LossSpec<T>& spec) { return {spec.constant}; }
  DESCENT_INLINE Kink<T> operator()(Vec<T> z, Vec<T> y) const {
    return {z - y, splat(-level), splat(1 - level)};
  }
};

template <class T>
struct HingeLines {
  DESCENT_INLINE static HingeLines from(const LossSpec<T>& /*spec*/) { return {}; }
  DESCENT_INLINE Kink<T> operator()(Vec<T> z, Vec<T> y) const {
    return {z - (y + y - splat(T{1})), -y, splat(T{1}) - y};
  }
};

template <class T>
struct LossKernel<Quantile, T> : KinkedLoss<T, PinballLines<T>> {};

template <class T>
struct LossKernel<Hinge, T> : KinkedLoss<T, HingeLines<T>> {};

template <class T>
struct LossKernel<SquaredHinge, T> {
  using V = Vec<T>;
  T tail_curvature;

  DESCENT_INLINE static LossKernel from(const LossSpec<T>& spec) { return {spec.tail_curvature}; }
  DESCENT_INLINE V mean(V z) const { return z; }
  DESCENT_INLINE V value(V z, V y) const { return shortfall(z, y) * shortfall(z, y); }
  DESCENT_INLINE V slope(V z, V y) const { return splat(T{-2}) * sign(y) * shortfall(z, y); }
  DESCENT_INLINE V curvature(V z, V y) const {
    return splat(T{2}) *
           lent_curvature(shortfall(z, y) > zero<T>(), z - sign(y), T{1}, tail_curvature);
  }

 private:
  DESCENT_INLINE static V sign(V y) { return y + y - splat(T{1}); }
  DESCENT_INLINE static V shortfall(V z, V y) {
    const V left = xsimd::fnma(sign(y), z, splat(T{1}));
    return xsimd::select(left < zero<T>(), zero<T>(), left);
  }
};

/// Calls body(loss) with the loss that `spec` names, which must have one output.
template <class T, class Body>
DESCENT_INLINE auto with_loss(const LossSpec<T>& spec, Body body) {
  static_assert(index_of<Softmax, Loss> + 1 == std::variant_size_v<Loss>);
  return with_alternative<Loss, index_of<Softmax, Loss>>(
      spec.index, [&]<class L>(std::type_identity<L> /*loss*/) {
        if constexpr (std::is_empty_v<LossKernel<L, T>>) {
          return body(LossKernel<L, T>{});
        } else {
          return body(LossKernel<L, T>::from(spec));
        }
      });
}

/// Least squares is so cheap that the loops over X gain from keeping it in their registers.
template <class T>
using SquaredLoss = LossKernel<Squared, T>;

template <class T>
DESCENT_INLINE bool is_squared(const LossSpec<T>& spec) {
  return spec.index == index_of<Squared, Loss>;
}

}  // namespace
}  // namespace descent::detail
