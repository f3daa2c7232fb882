#include "kernels/rig.hpp"
#include "solvers/stochastic/rule_state.hpp"

namespace descent::test {
namespace {

enum class Penalties { none, l2, both, bounded };

/// The same parameters, rule and penalties for the kernels and for the reference.
template <class T>
struct Twins {
  Twins(Rig<T>& rig, const Rule& rule, std::span<T> start, Penalties penalties)
      : theta(start), reference(rule, start), state(rule, start.size()) {
    slots = state.slots(theta.data(), 0, theta.size());
    if (penalties == Penalties::none) return;
    for (size_t j = 0; j < theta.size(); ++j) {
      reference.l1[j] = penalties == Penalties::l2 ? 0 : j % 3;
      reference.l2[j] = 0.5 * (j % 4);
    }
    slots.l1 = rig.padded({reference.l1.begin(), reference.l1.end()}).data();
    slots.l2 = rig.padded({reference.l2.begin(), reference.l2.end()}).data();
    if (penalties != Penalties::bounded) return;
    for (size_t j = 0; j < theta.size(); ++j) {
      lower.push_back(j % 3 == 0 ? -infinity<T> : T{0.25} * static_cast<T>(j % 2));
      upper.push_back(j % 5 == 0 ? infinity<T> : T{0.5});
    }
    slots.lower = rig.padded(lower).data();
    slots.upper = rig.padded(upper).data();
  }

  void step(const auto& gradient, Exact rate) {
    reference.step(gradient, rate);
    for (size_t j = 0; j < lower.size(); ++j)
      reference.theta[j] = std::clamp<Exact>(reference.theta[j], lower[j], upper[j]);
  }

  std::span<T> theta;
  ReferenceRule reference;
  detail::RuleState<T> state;
  detail::Slots<T> slots;
  std::vector<T> lower;
  std::vector<T> upper;
};

template <class T>
void check_update(Rig<T>& rig) {
  constexpr int steps = 4;
  for (const Rule& rule : every_rule()) {
    for (size_t count = 1; count <= 66; ++count) {
      for (const Penalties penalties : {Penalties::none, Penalties::both, Penalties::bounded}) {
        CAPTURE(rule.index(), count, penalties);
        Twins<T> twins(rig, rule, rig.draw(count), penalties);
        const T keep = count % 2 == 0 ? 1 : 0.875;
        for (int step = 0; step < steps; ++step) {
          const auto gradient = rig.draw(count);
          rig.kernels.update(twins.state.spec(), twins.state.next(0.125), twins.slots,
                             gradient.data(), keep);
          for (Exact& value : twins.reference.theta) value *= keep;
          twins.step(gradient, 0.125);
        }
        require_close(twins.theta, twins.reference.theta, 4 * steps * epsilon<T>);
        for (size_t j = 0; j < count; ++j) {
          if (twins.reference.theta[j] == 0) REQUIRE(twins.theta[j] == 0);
        }
        rig.finish();
      }
    }
  }
}
KERNEL_TEST("update for every rule", check_update)

struct Stretch {
  Rule rule;
  Loss loss;
  size_t batch_size;
  size_t rows;
  size_t parameters;
  bool weighted = false;
  Penalties penalties = Penalties::none;
  bool offsets = false;
};

template <class T>
detail::PackedRows<T> draw_packed(Rig<T>& rig, const Stretch& run) {
  const size_t stride =
      rig.packed_stride(run.parameters + (run.offsets ? 1 : 0), run.weighted || run.offsets);
  const auto values = rig.draw(run.rows * stride, 1e3);  // Padding may be anything finite.
  std::vector<size_t> order(run.rows);
  for (size_t i = 0; i < run.rows; ++i) {
    T* row = &values[i * stride];
    std::ranges::copy(normals<T>(rig.random, run.parameters, 1 / std::sqrt(run.parameters)), row);
    row[run.parameters] = static_cast<T>(draw_target(rig.random, run.loss, 0));
    if (run.weighted) row[run.parameters + 1] = static_cast<T>(draw_weight(rig.random));
    if (run.offsets) row[run.parameters + 2] = static_cast<T>(rig.random.uniform() - 0.5);
    order[i] = rig.random.below(run.rows);
  }
  const bool ordered = rig.random.below(2) == 0;
  return {values.data(),
          stride,
          run.parameters,
          run.weighted,
          {ordered ? rig.place(order).data() : nullptr, run.rows, ordered ? run.rows : 0},
          run.offsets};
}

template <class T>
void check_stretch(Rig<T>& rig, const Stretch& run) {
  const detail::PackedRows<T> rows = draw_packed(rig, run);
  const auto theta = rig.padded(normals<T>(rig.random, run.parameters, 0.5));
  Twins<T> twins(rig, run.rule, theta.first(run.parameters), run.penalties);

  const size_t stride = twins.state.correcting() ? 1 : rig.random.below(2);
  std::vector<detail::Step<T>> steps(stride == 0 ? 1 : run.rows / run.batch_size);
  for (auto& step : steps) step = twins.state.next(0.01 + 0.02 * rig.random.uniform());
  const auto gradient = rig.padded(std::vector<T>(run.parameters));
  T* room = run.penalties == Penalties::l2 ? rig.blank(2 * theta.size()).data() : nullptr;

  // In two calls, so that the second starts inside a batch.
  const size_t cut = rig.random.below(2) * rig.random.below(run.rows + 1);
  const detail::Step<T>* placed_steps = rig.place(steps).data();
  for (const auto& [first, count] : {std::pair{size_t{0}, cut}, std::pair{cut, run.rows - cut}}) {
    detail::PackedRows<T> part = rows;
    if (rows.visit.order == nullptr) part.values += first * rows.stride;
    if (rows.visit.order != nullptr) part.visit = {rows.visit.order + first, 0, run.rows - first};
    part.visit.count = count;
    if (count == 0) continue;
    rig.kernels.descend(part, {detail::to_spec<T>(run.loss), twins.state.spec(), twins.slots,
                               gradient.data(), run.batch_size, first % run.batch_size,
                               placed_steps + first / run.batch_size * stride, stride, room});
  }

  std::vector<Exact> sums(run.parameters);
  for (size_t i = 0; i < run.rows; ++i) {
    const T* row =
        rows.values + (rows.visit.order == nullptr ? i : rows.visit.order[i]) * rows.stride;
    Exact z = run.offsets ? row[run.parameters + 2] : 0;
    for (size_t j = 0; j < run.parameters; ++j) z += row[j] * twins.reference.theta[j];
    Exact slope = loss_terms(run.loss, z, row[run.parameters]).slope;
    if (run.weighted) slope *= row[run.parameters + 1];
    for (size_t j = 0; j < run.parameters; ++j) sums[j] += slope * row[j];
    if ((i + 1) % run.batch_size != 0) continue;

    for (Exact& sum : sums) sum /= run.batch_size;
    twins.step(sums, steps[i / run.batch_size * stride].rate);
    std::ranges::fill(sums, 0);
  }
  require_close(twins.theta, twins.reference.theta, (run.rows + 8) * epsilon<T>);
  require_close(gradient.first(run.parameters), sums, 4 * (run.rows + 8) * epsilon<T>);
  rig.finish();
}

template <class T>
void check_descend(Rig<T>& rig) {
  // Rounding could put a row on the other side of a kink, so tests/train has those losses.
  std::vector<Loss> losses = every_loss();
  losses.emplace_back(Tweedie{1.25});
  for (const Rule& rule : every_rule()) {
    for (const Loss& loss : losses) {
      for (const size_t batch_size : {1, 2, 11, 37}) {
        for (int extras = 0; extras < 8; ++extras) {
          const Stretch run{rule,
                            loss,
                            batch_size,
                            batch_size + rig.random.below(45),
                            1 + rig.random.below(34),
                            extras % 2 != 0,
                            static_cast<Penalties>(extras / 2),
                            loss.index() != 0 && rig.random.below(2) == 0};
          CAPTURE(rule.index(), loss.index(), batch_size, extras, run.rows, run.parameters);
          check_stretch(rig, run);
        }
      }
    }
  }
}
KERNEL_TEST("descend for every rule and loss", check_descend)

template <class T>
void check_descend_shapes(Rig<T>& rig) {
  for (const Shape& shape : shapes(32)) {
    for (const Rule& rule : {Rule{Sgd{}}, Rule{Momentum{}}}) {
      for (const size_t batch_size : {1, 4, 33}) {
        CAPTURE(rule.index(), batch_size, shape.rows, shape.columns);
        check_stretch(rig, {rule, Squared{}, batch_size, shape.rows, shape.columns + 1});
      }
    }
    check_stretch(rig, {Sgd{}, Squared{}, 1, shape.rows, shape.columns + 1, false, Penalties::l2});
  }
}
KERNEL_TEST("descend at every shape", check_descend_shapes)

/// The first coordinate's factor rounds to 1, and the second's to nothing beside its gradient.
template <class T>
void check_extreme_shrinking(Rig<T>& rig) {
  constexpr size_t rows = 40'000;
  const auto faint = static_cast<T>(epsilon<T> / 5);
  const auto theta = rig.padded({0.99, 0});
  const size_t stride = rig.packed_stride(2, false);
  std::vector<T> row(16);
  row[1] = row[2] = 1;
  const std::vector<size_t> order(rows);
  const detail::Step<T> step{1, 1, 1};
  rig.kernels.descend({row.data(), stride, 2, false, {order.data(), rows, 0}},
                      {detail::to_spec<T>(Loss{Squared{}}),
                       detail::to_spec<T>(Rule{Sgd{}}),
                       {theta.data(), nullptr, nullptr, rig.padded({0, 0}).data(),
                        rig.padded({faint, 1e15}).data(), 2},
                       nullptr,
                       1,
                       0,
                       &step,
                       0,
                       rig.blank(2 * theta.size()).data()});
  // Each four of updates is rounded once, to within a third of its change.
  const Exact fall = T{0.99} * Exact{faint} * rows;
  require_near("the fall", Exact{T{0.99}} - theta[0], fall, fall / 3);
  require_near("the crushed coordinate", theta[1], 1e-15L, 1e-21L);
}

TEMPLATE_TEST_CASE("single rows lose neither a faint L2 penalty nor a crushing one", "", float,
                   double) {
  on_every_table(check_extreme_shrinking<TestType>, Placement::misaligned);
}

template <class T>
void check_no_subnormals(Rig<T>& rig) {
  Twins<T> twins(rig, Adam{0.5, 0.5, 0, 0}, rig.draw(1), Penalties::none);
  for (int step = 0; step < 1200; ++step) {
    const T gradient = step == 0 ? 1 : 0;
    rig.kernels.update(twins.state.spec(), twins.state.next(0.01), twins.slots, &gradient, 1);
    REQUIRE(std::fpclassify(*twins.slots.m) != FP_SUBNORMAL);
    REQUIRE(std::isnormal(*twins.slots.v));
    REQUIRE(std::isfinite(twins.theta[0]));
  }
}

TEMPLATE_TEST_CASE("moments never decay into the slow subnormals", "", float, double) {
  on_every_table(check_no_subnormals<TestType>, Placement::misaligned);
}

}  // namespace
}  // namespace descent::test
