#pragma once

#include "kernels/exp_log.hpp"
#include "kernels/table.hpp"

// A rule takes one vector of the gradient, advances its state, and proposes a Move.

namespace descent::detail {
namespace {

/// θ −= rate × direction. The rate is each coordinate's own, which the penalties need.
template <class T>
struct Move {
  Vec<T> rate;
  Vec<T> direction;
};

/// What the rules share. Neither moment may decay into the subnormals, where arithmetic is slow.
template <class T>
struct Moments {
  using V = Vec<T>;
  RuleSpec<T> spec;
  T* m;
  T* v;

  DESCENT_INLINE V advance_first(size_t at, V g) const {
    const V next = xsimd::fma(splat(spec.m_gain), g, splat(spec.m_keep) * load(m + at));
    const V negligible = splat(smallest_normal<T> * T(1 << 24));
    store(m + at, xsimd::select(xsimd::abs(next) < negligible, zero<T>(), next));
    return next;
  }

  /// Returns rate / D(v). The floor under v also keeps D positive when both epsilons are zero.
  DESCENT_INLINE V advance_second(size_t at, V g, const Step<T>& step) const {
    const V kept = splat(spec.v_keep) * xsimd::max(load(v + at), splat(smallest_normal<T> * 1024));
    const V next = xsimd::fma(splat(spec.v_gain) * g, g, kept);
    store(v + at, next);
    const V corrected = xsimd::fma(next, splat(step.v_correction), splat(spec.epsilon_root));
    return divide(splat(step.rate), root(corrected) + splat(spec.epsilon));
  }
};

template <class T>
struct PlainRule {
  DESCENT_INLINE Move<T> operator()(size_t /*at*/, Vec<T> g, const Step<T>& step) const {
    return {splat(step.rate), g};
  }
};

template <class T>
struct MomentumRule : Moments<T> {
  DESCENT_INLINE Move<T> operator()(size_t at, Vec<T> g, const Step<T>& step) const {
    const RuleSpec<T>& rule = this->spec;
    const Vec<T> mean = this->advance_first(at, g);
    return {splat(step.rate),
            rule.nesterov ? xsimd::fma(splat(rule.m_keep), mean, splat(rule.m_gain) * g) : mean};
  }
};

/// AdaGrad and RMSProp.
template <class T>
struct ScaledRule : Moments<T> {
  DESCENT_INLINE Move<T> operator()(size_t at, Vec<T> g, const Step<T>& step) const {
    return {this->advance_second(at, g, step), g};
  }
};

template <class T>
struct AdamRule : Moments<T> {
  DESCENT_INLINE Move<T> operator()(size_t at, Vec<T> g, const Step<T>& step) const {
    return {this->advance_second(at, g, step),
            this->advance_first(at, g) * splat(step.m_correction)};
  }
};

/// Calls body(rule) with the rule that `spec` names.
template <class T, class Body>
DESCENT_INLINE void with_rule(const RuleSpec<T>& spec, const Slots<T>& slots, Body body) {
  switch (spec.kind) {
    case RuleKind::plain:
      return body(PlainRule<T>{});
    case RuleKind::momentum:
      return body(MomentumRule<T>{{spec, slots.m, slots.v}});
    case RuleKind::scaled:
      return body(ScaledRule<T>{{spec, slots.m, slots.v}});
    case RuleKind::adam:
      return body(AdamRule<T>{{spec, slots.m, slots.v}});
  }
}

/// θ after the move and the penalties' proximal step, soft(θ − step, rate l1) / (1 + rate l2).
template <class T>
DESCENT_INLINE Vec<T> moved(Vec<T> theta, const Move<T>& move, const Slots<T>& slots, size_t at) {
  const Vec<T> free = xsimd::fnma(move.rate, move.direction, theta);
  if (slots.l1 == nullptr) return free;

  // Formed as one small change to θ, since 1 + rate l2 alone can round to 1.
  const Vec<T> threshold = move.rate * load(slots.l1 + at);
  const Vec<T> shrink = xsimd::min(move.rate * load(slots.l2 + at), splat(T(1e18)));
  const Vec<T> pull = xsimd::fma(shrink, theta, clamp(free, threshold));
  const Vec<T> change = xsimd::fma(move.rate, move.direction, pull);
  const Vec<T> next = xsimd::fnma(change, divide(splat(T{1}), splat(T{1}) + shrink), theta);
  return xsimd::select(xsimd::abs(free) <= threshold, zero<T>(), next);
}

template <class T>
[[gnu::flatten]] void update(const RuleSpec<T>& spec, const Step<T>& shared_step,
                             const Slots<T>& shared_slots, const T* gradient, T keep) {
  // Copies, so that stores to the parameters cannot seem to change them.
  const Step<T> step = shared_step;
  const Slots<T> slots = shared_slots;
  with_rule(spec, slots, [&](auto rule) {
    for_each_vector<T>(slots.count, [&](size_t at, auto access) {
      const Move<T> move = rule(at, access.read(gradient + at), step);
      const Vec<T> theta = access.read(slots.theta + at) * splat(keep);
      access.write(slots.theta + at, moved(theta, move, slots, at));
    });
  });
}

}  // namespace
}  // namespace descent::detail
