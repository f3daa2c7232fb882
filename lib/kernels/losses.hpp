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

/// Its members are none, a LossSpec's constant, or that and the tail curvature.
template <std::convertible_to<Loss> PublicLoss, class T>
struct LossKernel;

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

  DESCENT_INLINE V mean(V z) const { return z; }
  DESCENT_INLINE V value(V z, V y) const {
    return slope(z, y) * xsimd::fnma(splat(T(0.5)), slope(z, y), z - y);
  }
  DESCENT_INLINE V slope(V z, V y) const { return clamp(z - y, splat(delta)); }

  // Outliers have none, but some keeps the Hessian invertible when there are few other rows.
  DESCENT_INLINE V curvature(V z, V y) const {
    const V size = xsimd::max(xsimd::abs(z - y), splat(delta));
    const V nearness = divide(splat(delta), size);
    return xsimd::select(size > splat(delta), splat(tail_curvature) * nearness * nearness,
                         splat(T{1}));
  }
};

template <class T>
struct LossKernel<Logistic, T> {
  using V = Vec<T>;

  DESCENT_INLINE V mean(V z) const { return divide(Odds(z).one(), Odds(z).both()); }
  DESCENT_INLINE V value(V z, V y) const {
    return log_one_plus(Odds(z).lesser(), Odds(z).greater()) + linear_part(z, y);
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
struct LossKernel<Poisson, T> {
  using V = Vec<T>;

  // In two halves, so that the product overflows and underflows as eᶻ itself would.
  DESCENT_INLINE V mean(V z) const {
    const V half = exponential(within(z * splat(T(0.5)), T{sizeof(T) == 4 ? 80 : 700}));
    return half * half;
  }
  // Near a good fit the terms cancel, and only the form in mean / y keeps its digits.
  DESCENT_INLINE V value(V z, V y) const {
    const V safe_y = xsimd::max(y, splat(smallest_normal<T>));
    const auto near = xsimd::abs(tame_mean(z) - y) < splat(T(0.5)) * y;
    const V ratio = divide(xsimd::select(near, tame_mean(z), safe_y), safe_y);
    const V log = logarithm(xsimd::select(near, ratio, safe_y));
    return xsimd::select(near, y * (ratio - splat(T{1}) - log), tame_mean(z) - y - y * (z - log));
  }
  DESCENT_INLINE V slope(V z, V y) const { return tame_mean(z) - y; }
  DESCENT_INLINE V curvature(V z, V /*y*/) const { return tame_mean(z); }

 private:
  // Training cuts it off short of overflow, with room for sums, and lets it vanish as the odds do.
  DESCENT_INLINE static V tame_mean(V z) {
    const V mean = exponential(within(z, T{sizeof(T) == 4 ? 64 : 600}));
    return xsimd::select(z < splat(T(-saturation<T>)), zero<T>(), mean);
  }
};

/// Calls body(loss) with the loss that `spec` names.
template <class T, class Body>
DESCENT_INLINE auto with_loss(const LossSpec<T>& spec, Body body) {
  return with_alternative<Loss>(spec.index, [&]<class L>(std::type_identity<L> /*loss*/) {
    if constexpr (std::is_empty_v<LossKernel<L, T>>) {
      return body(LossKernel<L, T>{});
    } else if constexpr (sizeof(LossKernel<L, T>) == sizeof(T)) {
      return body(LossKernel<L, T>{spec.constant});
    } else {
      return body(LossKernel<L, T>{spec.constant, spec.tail_curvature});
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
