#include "solvers/exact/choice.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/exact/coordinate_descent.hpp"
#include "solvers/exact/costs.hpp"
#include "solvers/exact/dual_newton.hpp"
#include "solvers/exact/lbfgs.hpp"
#include "solvers/exact/newton.hpp"
#include "solvers/exact/newton_cg.hpp"
#include "solvers/exact/working_sets.hpp"
#include "solvers/softmax/softmax_method.hpp"

namespace descent::detail {
namespace {

/// The passes of Newton's method, given those of a Gram matrix. Unless the loss is quadratic it
/// needs a second, and half a dozen steps.
double direct_passes(const Options& objective, double gram) {
  return properties_of(objective.loss).quadratic ? gram : 1.5 * gram + 8;
}

/// The same on dense data, in the columns or in the rows, whichever are fewer.
double direct_passes(const Options& objective, double rows, double columns) {
  const bool in_rows = rows <= columns && (objective.l1 == 0 || objective.l2 > 0);
  return direct_passes(
      objective, in_rows ? first_gram_passes(rows, columns) + 5 : first_gram_passes(columns, rows));
}

/// The dual method keeps unpenalised columns apart, where it cannot bound them.
bool l2_covers_bounds(const Penalty& penalty) {
  for (std::size_t j = 0; penalty.has_bounds() && j < penalty.l2().size(); ++j) {
    if (penalty.bounds(j) && penalty.l2()[j] == 0) return false;
  }
  return true;
}

/// With so few, Newton's method on sparse rows costs no more than conjugate gradients would.
constexpr double cheap_sparse_gram = 8;

double row_gram_cost(const Statistics& statistics) {
  return sparse_row_gram_passes(static_cast<double>(statistics.rows_with_weight),
                                static_cast<double>(statistics.columns),
                                static_cast<double>(statistics.entries));
}

/// Newton's method with an L1 penalty: several Hessians, and for each an active-set solve that
/// costs several factors.
double sparse_lasso_passes(const Statistics& statistics) {
  constexpr double most = 5e4;  // A method that needs more is not converging.
  return std::min(100 + 40 * hessian_passes(statistics), most);
}

double gram_cost(const Statistics& statistics) {
  if (statistics.sparse) {
    const bool wide = statistics.rows_with_weight <= statistics.columns;
    return wide ? row_gram_cost(statistics) : hessian_passes(statistics);
  }
  const auto [fewer, more] = std::minmax(statistics.rows, statistics.columns);
  return gram_passes(static_cast<double>(fewer), static_cast<double>(more));
}

template <Real T>
bool lbfgs_may_win(const Options& objective, double rows, double columns, double tolerance,
                   bool conjugate = false) {
  // It crawls along a kink, and among bounds has no proof.
  const bool bounded = objective.lower.size() + objective.upper.size() != 0;
  if (properties_of(objective.loss).kinked || (bounded && objective.l1 + objective.l2 == 0))
    return false;
  // Its proof needs the Hessian of about as many rows as there are columns, unless a penalty
  // serves.
  const bool sampled = rows > columns && objective.l1 == 0 && objective.l2 == 0;
  const double proof = sampled ? sample_passes(rows, columns) : 0;
  const double gap = std::max(tolerance / 100, Gap<T>::none);
  // Its passes are a best case, and slow down when others use the memory's bandwidth.
  constexpr double risk = 1.6;
  return risk * (lbfgs_steps(rows, columns, gap) * lbfgs_step_passes(rows, conjugate) + proof) <
         direct_passes(objective, rows, columns);
}

}  // namespace

template <Real T>
bool wants_products(const Options& options, const Rows<T>& rows, std::optional<std::size_t> count,
                    bool selected) {
  if (properties_of(options.loss).many_classes) return false;
  constexpr std::size_t most_streamed = 2048;  // 32 MiB for each copy.
  constexpr std::size_t narrow = 100;  // XᵀX then costs about what choosing otherwise would.
  const std::size_t columns = rows.columns();
  if (!count) return columns <= most_streamed;
  if (*count <= columns && (options.l1 == 0 || !selected)) return false;
  if (columns <= narrow) return true;
  if (columns > most_streamed || (options.l1 > 0 && !selected)) return false;
  const auto height = static_cast<double>(*count);
  const auto width = static_cast<double>(columns);
  if (const SparseDesign<T>* x = rows.in_memory() ? rows.in_memory()->x->sparse() : nullptr) {
    const auto entries = static_cast<double>(x->compressed().values_in(0, x->rows()));
    return options.l1 + options.l2 == 0 ||
           sparse_gram_passes(height, width, entries) <= cheap_sparse_gram;
  }
  return !lbfgs_may_win<T>(options, height, width, options.tolerance.value_or(0));
}

bool may_span_sparse_rows(const Statistics& statistics) {
  constexpr double most_steps = 1e10;  // Some seconds.
  const std::size_t rows = statistics.rows_with_weight;
  return rows <= spare_bytes / sizeof(double) / rows &&
         row_gram_cost(statistics) * static_cast<double>(statistics.entries) <= most_steps;
}

template <Real T>
bool may_factor(const Problem<T>& problem) {
  const Statistics& statistics = problem.statistics();
  const std::size_t data_bytes =
      problem.data().rows().local() ? statistics.entries * sizeof(double) : 0;
  // Tall data that is not in memory has nothing else that is exact, so it gets more room.
  const std::size_t spare = statistics.rows > statistics.columns ? spare_bytes : spare_bytes / 4;
  return statistics.columns * statistics.columns * sizeof(double) <= std::max(spare, data_bytes);
}

/// A working set is a copy already.
template <Real T>
bool MethodChain<T>::may_copy_columns(bool selected) const {
  const Statistics& statistics = problem_.statistics();
  return std::same_as<T, double> && problem_.data().rows().local() &&
         statistics.rows <= most_sparse_columns &&
         (selected || statistics.entries * 2 * sizeof(double) <= spare_bytes);
}

template <Real T>
bool MethodChain<T>::lbfgs_is_worth_trying() const {
  const Statistics& statistics = problem_.statistics();
  if (gram_cost(statistics) > goal_.most_passes) return true;
  if (statistics.sparse) return gram_cost(statistics) > cheap_sparse_gram;
  return lbfgs_may_win<T>(objective_, static_cast<double>(statistics.rows),
                          static_cast<double>(statistics.columns), goal_.tolerance,
                          takes_conjugate_steps(problem_));
}

template <Real T>
auto MethodChain<T>::choose_methods(bool selected) const -> std::vector<Kind> {
  const Statistics& statistics = problem_.statistics();
  if (problem_.properties().many_classes) return {Kind::softmax};
  const Penalty& penalty = problem_.penalty();
  const bool wide = statistics.rows_with_weight < problem_.size() - (objective_.intercept ? 0 : 1);
  const bool has_products = !statistics.products.empty();

  std::vector<Kind> direct;
  // A pure L1 penalty has no smooth dual, and a working set is small already.
  const bool smooth_dual =
      l2_covers_bounds(penalty) &&
      (!penalty.any() || 2 * penalty.free_features() < statistics.rows_with_weight) &&
      (!penalty.has_l1() || (penalty.has_l2() && !selected &&
                             statistics.columns > 2 * most_working_columns(statistics)));
  if (wide && smooth_dual && problem_.data().rows().local() &&
      statistics.rows_with_weight == statistics.rows &&
      (!statistics.sparse || may_span_sparse_rows(statistics))) {
    direct.push_back(Kind::dual_newton);
  }
  // With no penalty, Newton's answer to a wide problem is not the one of least norm. With one,
  // the penalty alone decides most directions, and float's rounding may exceed it.
  if (may_factor(problem_) && (!wide || (penalty.any() && std::same_as<T, double>)))
    direct.push_back(Kind::newton);

  std::vector<Kind> kinds;
  const bool few_nonzero =
      penalty.has_l1() || (penalty.has_bounds() && !penalty.has_l2() && (wide || direct.empty()));
  if (few_nonzero && !selected && (wide || !has_products)) kinds.push_back(Kind::working_sets);
  if (statistics.sparse && !penalty.has_corners()) {
    // With no penalty, only a factor of the columns can name those that depend on others.
    const double affordable =
        std::min(penalty.any() || wide ? cheap_sparse_gram : HUGE_VAL, goal_.most_passes);
    if (direct.empty() || (!has_products && gram_cost(statistics) > affordable))
      kinds.push_back(Kind::newton_cg);
  } else if (statistics.sparse && !has_products && may_copy_columns(selected) &&
             !std::ranges::contains(direct, Kind::dual_newton)) {
    // Each is quick where the other crawls: OWL-QN along a category's levels, which sum to the
    // intercept, and coordinate descent where few rows hold many columns.
    kinds.insert(kinds.end(), {Kind::lbfgs, Kind::coordinate_descent});
  } else if (!direct.empty() && !has_products && lbfgs_is_worth_trying()) {
    kinds.push_back(Kind::lbfgs);
  }
  kinds.insert(kinds.end(), direct.begin(), direct.end());
  if (std::same_as<T, double>) kinds.push_back(Kind::unlimited_lbfgs);
  return kinds;
}

template <Real T>
MethodChain<T>::MethodChain(Problem<T>& problem, const Options& objective, Vector start, Goal goal,
                            bool selected)
    : problem_(problem),
      objective_(objective),
      start_(std::move(start)),
      goal_(goal),
      kinds_(choose_methods(selected)) {}

template <Real T>
std::unique_ptr<Method> MethodChain<T>::make(Kind kind) {
  const Statistics& statistics = problem_.statistics();
  switch (kind) {
    case Kind::softmax:
      return make_softmax_method(problem_, start_, goal_);
    case Kind::working_sets:
      return std::make_unique<WorkingSets<T>>(problem_, objective_, start_, goal_,
                                              std::ranges::contains(kinds_, Kind::dual_newton));
    case Kind::coordinate_descent:
      if constexpr (std::same_as<T, double>)
        return std::make_unique<CoordinateDescent>(problem_, start_, goal_,
                                                   sparse_lasso_passes(statistics));
      break;
    case Kind::newton_cg: {
      const bool has_rival = std::ranges::contains(kinds_, Kind::newton) ||
                             std::ranges::contains(kinds_, Kind::dual_newton);
      return std::make_unique<NewtonCg<T>>(
          problem_, std::exchange(start_, {}), goal_,
          has_rival ? direct_passes(objective_, gram_cost(statistics)) : HUGE_VAL);
    }
    case Kind::newton:
      // Otherwise the intercept, which is last, would be the column found to depend on the others.
      problem_.imply_centres(start_);
      return std::make_unique<Newton<T>>(problem_, start_, goal_);
    case Kind::dual_newton:
      start_ = problem_.start({});  // It moves the centres, which no other point would survive.
      return std::make_unique<DualNewton<T>>(problem_, goal_);
    case Kind::lbfgs: {
      const auto rows = static_cast<double>(statistics.rows);
      constexpr double coordinate_descent_passes = 100;
      const double rival =
          std::ranges::contains(kinds_, Kind::coordinate_descent) ? coordinate_descent_passes
          : statistics.sparse
              ? sparse_lasso_passes(statistics)
              : direct_passes(objective_, rows, static_cast<double>(statistics.columns));
      // It counts its steps against the rival's passes, and a conjugate one is only part of a pass.
      return std::make_unique<Lbfgs<T>>(
          problem_, start_, goal_,
          takes_conjugate_steps(problem_) ? rival / lbfgs_step_passes(rows, true) : rival);
    }
    case Kind::unlimited_lbfgs:
      break;
  }
  return std::make_unique<Lbfgs<T>>(problem_, start_, goal_, HUGE_VAL);
}

template <Real T>
Progress MethodChain<T>::step() {
  for (;;) {
    if (!method_) {
      if (next_ == kinds_.size()) return Progress::stuck;
      const bool direct = kinds_[next_] == Kind::newton || kinds_[next_] == Kind::dual_newton;
      if (direct && problem_.statistics().products.empty() &&
          gram_cost(problem_.statistics()) > goal_.most_passes)
        return Progress::too_dear;
      method_ = make(kinds_[next_]);
      ++next_;
    }
    const Progress progress = method_->step();
    if (progress != Progress::stuck || next_ == kinds_.size()) return progress;
    const ConstSpan reached = method_->theta();
    const bool finite =
        std::ranges::all_of(reached, [](double value) { return std::isfinite(value); });
    start_ = finite ? Vector(reached.begin(), reached.end()) : problem_.start({});
    method_.reset();
  }
}

template <Real T>
double MethodChain<T>::value() {
  return method_ ? method_->value() : problem_.loss(start_) + problem_.penalty().value(start_);
}

template <Real T>
std::string_view MethodChain<T>::name() const {
  return method_ ? method_->name() : "newton";
}

template bool wants_products(const Options&, const Rows<float>&, std::optional<std::size_t>, bool);
template bool wants_products(const Options&, const Rows<double>&, std::optional<std::size_t>, bool);
template bool may_factor(const Problem<float>&);
template bool may_factor(const Problem<double>&);
template class MethodChain<float>;
template class MethodChain<double>;

}  // namespace descent::detail
