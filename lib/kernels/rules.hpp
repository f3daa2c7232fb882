#pragma once

#include <concepts>
#include <descent/rules.hpp>

#include "kernels/alternatives.hpp"
#include "kernels/exp_log.hpp"
#include "kernels/penalty.hpp"
#include "kernels/table.hpp"

// A rule takes one vector of the gradient, advances its state, and proposes a Move.

namespace descent::detail {
namespace {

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

  /// Returns rate / D(v).
  DESCENT_INLINE V advance_second(size_t at, V g, const Step<T>& step) const {
    const V kept = splat(spec.v_keep) * xsimd::max(load(v + at), splat(least_second_moment<T>));
    const V next = xsimd::fma(splat(spec.v_gain) * g, g, kept);
    store(v + at, next);
    const V corrected = xsimd::fma(next, splat(step.v_correction), splat(spec.epsilon_root));
    return divide(splat(step.rate), root(corrected) + splat(spec.epsilon));
  }
};

template <std::convertible_to<Rule> PublicRule, class T>
struct RuleKernel;

template <class T>
struct RuleKernel<Sgd, T> : Moments<T> {
  DESCENT_INLINE Move<T> operator()(size_t /*at*/, Vec<T> g, const Step<T>& step) const {
    return {splat(step.rate), g};
  }
};

template <class T>
struct RuleKernel<Momentum, T> : Moments<T> {
  DESCENT_INLINE Move<T> operator()(size_t at, Vec<T> g, const Step<T>& step) const {
    const RuleSpec<T>& rule = this->spec;
    const Vec<T> mean = this->advance_first(at, g);
    return {splat(step.rate),
            rule.nesterov ? xsimd::fma(splat(rule.m_keep), mean, splat(rule.m_gain) * g) : mean};
  }
};

template <class T>
struct RuleKernel<AdaGrad, T> : Moments<T> {
  DESCENT_INLINE Move<T> operator()(size_t at, Vec<T> g, const Step<T>& step) const {
    return {this->advance_second(at, g, step), g};
  }
};

template <class T>
struct RuleKernel<Adam, T> : Moments<T> {
  DESCENT_INLINE Move<T> operator()(size_t at, Vec<T> g, const Step<T>& step) const {
    return {this->advance_second(at, g, step),
            this->advance_first(at, g) * splat(step.m_correction)};
  }
};

/// Calls body(rule) with the rule that `spec` names.
template <class T, class Body>
DESCENT_INLINE void with_rule(const RuleSpec<T>& spec, const Slots<T>& slots, Body body) {
  // RmsProp differs from AdaGrad only in its constants, so they share their code.
  const size_t index = spec.index == index_of<RmsProp, Rule> ? index_of<AdaGrad, Rule> : spec.index;
  with_alternative<Rule>(index, [&]<class R>(std::type_identity<R> /*rule*/) {
    if constexpr (!std::is_same_v<R, RmsProp>) body(RuleKernel<R, T>{{spec, slots.m, slots.v}});
  });
}

/// Whether an update is θ −= rate × g and nothing else, which loops over rows gain from fusing.
template <class T>
DESCENT_INLINE bool is_plain(const RuleSpec<T>& spec, const Slots<T>& slots) {
  return spec.index == index_of<Sgd, Rule> && slots.l1 == nullptr;
}

/// Whether single rows take that step, and then only an L2 penalty's, all at one rate.
template <class T>
DESCENT_INLINE bool only_shrinks(const Descent<T>& descent) {
  return descent.rule.index == index_of<Sgd, Rule> && descent.shrink_room != nullptr &&
         descent.step_stride == 0;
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

/// One update with `share` of the summed gradient, which it clears. Every array is padded.
template <class T>
[[gnu::flatten, gnu::noinline]] void update_from_sums(const Descent<T>& descent, const Step<T> step,
                                                      T share) {
  const Slots<T> slots = descent.slots;
  T* sums = descent.gradient;
  with_rule(descent.rule, slots, [&](auto rule) {
    for (size_t at = 0; at < slots.count; at += lanes<T>) {
      const Move<T> move = rule(at, load(sums + at) * splat(share), step);
      store(slots.theta + at, moved(load(slots.theta + at), move, slots, at));
      store(sums + at, zero<T>());
    }
  });
}

}  // namespace
}  // namespace descent::detail
