#pragma once

#include <concepts>
#include <descent/loss.hpp>

#include "kernels/alternatives.hpp"
#include "kernels/exp_log.hpp"
#include "kernels/table.hpp"

// Each loss gives, for margins z and targets y: `mean`, the prediction; `value`, the loss above
// that of a perfect prediction; `slope`, its derivative in z; and `curvature`, the row's weight in
// the Hessian. The compiler merges what they share.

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

  DESCENT_INLINE V mean(V z) const {
    return divide(xsimd::select(z < zero<T>(), odds(z), splat(T{1})), splat(T{1}) + odds(z));
  }
  DESCENT_INLINE V value(V z, V y) const {
    return log_one_plus(odds(z)) + (xsimd::select(z < zero<T>(), zero<T>(), splat(T{1})) - y) * z;
  }
  // Not mean − y, which would round to zero for a confident, correct row of class 1.
  DESCENT_INLINE V slope(V z, V y) const {
    return xsimd::select(z < zero<T>(), rarer(z) - y, (splat(T{1}) - y) - rarer(z));
  }
  DESCENT_INLINE V curvature(V z, V /*y*/) const { return rarer(z) * (splat(T{1}) - rarer(z)); }

 private:
  // e^−|z|, or 0 where its powers would be subnormal, and so slow. Were it only small, a far row
  // would multiply it back up. A NaN passes through.
  DESCENT_INLINE static V odds(V z) {
    const auto far = xsimd::abs(z) > splat(T(saturation<T>));
    return xsimd::select(far, zero<T>(),
                         exponential(xsimd::select(far, zero<T>(), -xsimd::abs(z))));
  }
  DESCENT_INLINE static V rarer(V z) { return divide(odds(z), splat(T{1}) + odds(z)); }
};

template <class T>
struct LossKernel<Poisson, T> {
  using V = Vec<T>;

  // In two halves, so that the product overflows and underflows as eᶻ itself would.
  DESCENT_INLINE V mean(V z) const {
    const V half = exponential(within(z * splat(T(0.5)), sizeof(T) == 4 ? 80 : 700));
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
  DESCENT_INLINE static V within(V z, T limit) {
    return xsimd::select(xsimd::abs(z) > splat(limit), clamp(z, splat(limit)), z);  // Keeps a NaN.
  }
  // Training cuts it off short of overflow, with room for sums, and lets it vanish as the odds do.
  DESCENT_INLINE static V tame_mean(V z) {
    const V mean = exponential(within(z, sizeof(T) == 4 ? 64 : 600));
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
