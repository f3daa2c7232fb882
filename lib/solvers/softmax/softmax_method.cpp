#include "solvers/softmax/softmax_method.hpp"

#include <algorithm>

#include "solvers/exact/centres.hpp"
#include "solvers/exact/certificates.hpp"
#include "solvers/exact/hessian.hpp"
#include "solvers/exact/iterate.hpp"
#include "solvers/exact/lbfgs_memory.hpp"
#include "solvers/softmax/newton_model.hpp"

namespace descent::detail {
namespace {

/// What follows from a problem's sizes.
struct SoftmaxPlan {
  bool factored;         ///< Whether Newton's method factors the Hessian.
  double newton_passes;  ///< What it should then take in all. L-BFGS gives way when it would take
                         ///< more.
  double sample_share;   ///< Of the rows, for a Hessian that only has to prove. It may be 1.
};

SoftmaxPlan plan_softmax(const ClassParameters& parameters, const ClassCurvature& curvature,
                         double most_passes) {
  constexpr double newton_steps = 4;
  const ClassCosts costs = curvature.costs();
  const auto size = static_cast<double>(parameters.shape().size());
  const auto classes = static_cast<double>(parameters.shape().outputs);
  const double factorings = parameters.penalty().has_corners() ? 8 : 1;
  const double hessian = 3 + classes * (classes - 1) / 2 * costs.gram +
                         factorings * size * size * size / 6 * costs.multiply_add;
  const bool factored = size <= most_factored && hessian <= most_passes;
  const double share = (1.5 * size + 500) / static_cast<double>(curvature.statistics().rows);
  // Conjugate gradients gain on L-BFGS only where curvatures keep changing, as rows run away.
  const double patience = parameters.penalty().free_features() != 0 ? 400 : 4000;
  return {factored, factored ? std::min(newton_steps * hessian, 4000.0) : patience,
          factored && share < 0.5 ? share : 1};
}

/// Whether some column is far from its mean under all the classes' curvatures, which it writes.
bool find_far_centres(const NewtonModel& model, ParameterShape shape, Vector& means) {
  Vector squares(shape.per_output());
  means.assign(shape.per_output(), 0);
  for (std::size_t k = 0; k < shape.outputs; ++k) {
    axpy(1, shape.of_output(model.diagonal(), k), squares);
    axpy(1, shape.of_output(model.with_intercept(), k), means);
  }
  bool far = false;
  for (std::size_t j = 0; squares.back() > 0 && j < shape.features; ++j) {
    far |= off_centre(squares[j], means[j], squares.back());
    means[j] /= squares.back();
  }
  return far;
}

/// Releases each redundant feature that would gain more than `allowed` alone. One far row can make
/// any two columns look alike.
bool release_wrongly_fixed(ClassParameters& parameters, ConstSpan gradient, ConstSpan diagonal,
                           double allowed) {
  bool any = false;
  for (std::size_t at = 0; at < gradient.size(); ++at) {
    const std::size_t j = at % parameters.shape().per_output();
    if (!parameters.fixed(j) || !(diagonal[at] > 0)) continue;
    if (gradient[at] / diagonal[at] * gradient[at] <= 4 * allowed) continue;
    parameters.release(j);
    any = true;
  }
  return any;
}

bool crosses_zero(const Penalty& penalty, ConstSpan theta, ConstSpan step) {
  for (std::size_t j = 0; j < step.size(); ++j) {
    if (penalty.l1()[j] > 0 && theta[j] * (theta[j] + step[j]) < 0) return true;
  }
  return false;
}

/// The features that have a part in a direction.
std::vector<std::size_t> features_in(ConstSpan direction, const ClassParameters& parameters) {
  const ParameterShape shape = parameters.shape();
  std::vector<std::size_t> features;
  for (std::size_t j = 0; j < shape.features; ++j) {
    double most = 0;
    for (std::size_t k = 0; k < shape.outputs; ++k)
      most = std::max(most, std::abs(direction[shape.index(j, k)]));
    if (most * std::sqrt(parameters.mean_square(j)) > 1e3 * DirectionScan::rounding)
      features.push_back(j);
  }
  return features;
}

// Its time goes to the passes that it calls, so it is marked cold, to be compiled for size.
template <Real T>
class SoftmaxMethod final : public Method {
 public:
  [[gnu::cold]] SoftmaxMethod(Problem<T>& problem, Vector start, Goal goal)
      : problem_(problem),
        penalty_(problem.penalty()),
        goal_(goal),
        iterate_(problem, std::move(start), goal),
        here_(iterate_.here()),
        curvature_(make_class_curvature(problem)),
        parameters_(problem.shape(), penalty_, problem.mean_squares()),
        preconditioner_(parameters_, *curvature_),
        plan_(plan_softmax(parameters_, *curvature_, goal.most_passes)),
        convergence_(goal.tolerance),
        step_(problem.size()),
        suspicious_value_(problem.null_loss() * (goal.past_separation ? 1e-12 : 1e-2)) {}

  [[gnu::cold]] Progress step() override {
    if (!std::exchange(begun_, true)) {
      const Progress progress = begin();
      if (progress != Progress::going) return progress;
    }
    // Only a factored model means to cross zero. Any other step may be stretched, stopping there.
    const bool in_orthant =
        !model_ || !plan_.factored || !crosses_zero(penalty_, here_.theta, step_);
    const bool moved = iterate_.search(
        step_, in_orthant ? 1e12 : 1, in_orthant,
        [&](ConstSpan theta, Span gradient) { return problem_.loss(theta, gradient); });
    if (separates()) return Progress::separable;
    if (model_) model_->observe_step(iterate_.step_length());
    return model_ ? judge_newton(!moved) : judge_lbfgs(moved);
  }

  ConstSpan theta() const override { return here_.theta; }
  double value() override { return here_.value; }
  std::string_view name() const override {
    return !model_ ? "lbfgs" : plan_.factored ? "newton" : "newton-cg";
  }
  double step_length() const override { return iterate_.step_length(); }

  [[gnu::cold]] Diagnosis diagnosis() const override {
    Diagnosis found{.unbounded = unbounded_};
    for (std::size_t j = 0; j < problem_.shape().features; ++j) {
      if (parameters_.fixed(j) && parameters_.unpenalised(j)) found.redundant.push_back(j);
    }
    return found;
  }

 private:
  [[gnu::cold]] Progress begin() {
    const Statistics& statistics = problem_.statistics();
    const bool redundant =
        penalty_.free_features() != 0 && statistics.columns <= most_factored &&
        statistics.columns < statistics.rows_with_weight &&
        curvature_->costs().gram <= goal_.most_passes &&
        parameters_.fix_redundant(*curvature_, std::same_as<T, float> ? Pivot<T>::lost : 1e-13);
    if (redundant) here_.theta = problem_.start({});
    parameters_.level(here_.theta);
    iterate_.evaluate();
    if (iterate_.settle(4)) iterate_.evaluate();
    if (!std::isfinite(here_.value)) return Progress::diverged;
    if (redundant && std::same_as<T, float>) return Progress::stuck;
    return judge_lbfgs(false);
  }

  /// Whether θ itself runs away with half the weight. It looks only when the value suggests so.
  bool separates() {
    if (penalty_.free_features() == 0 || here_.value >= suspicious_value_) return false;
    suspicious_value_ = here_.value / 10;
    Vector direction = here_.theta;
    for (std::size_t j = 0; j < direction.size(); ++j) {
      if (!penalty_.lets_run(j, direction[j])) direction[j] = 0;
    }
    const DirectionScan found = curvature_->scan({here_.theta}, direction);
    return found.most_harm == 0 && is_separable(problem_.family(), found.share);
  }

  [[nodiscard]] bool gap_proves(GapScale scale) const {
    return duality_gap(problem_, here_.theta, here_.gradient, here_.value,
                       gradient_noise(problem_, here_.value)) <=
           (penalty_.has_l1() ? convergence_.allowed_l1_gap(scale)
                              : convergence_.allowed_gap(scale));
  }

  // With L1 or bounds this is OWL-QN.
  [[gnu::cold]] Progress judge_lbfgs(bool moved) {
    constexpr std::size_t most_idle_steps = 200;
    const bool blocked = !moved && memory_.empty() && convergence_.steps() != 0;
    moved ? memory_.add_move(iterate_.before(), here_) : memory_.clear();
    const GapScale scale = iterate_.gap_scale(preconditioner_.diagonal());
    const auto steps = static_cast<double>(convergence_.steps());
    const double steps_left = steps < 8 ? HUGE_VAL : convergence_.steps_left(scale, 1e4);
    preconditioner_.review(here_.theta, here_.value, 1, std::min(steps_left, goal_.most_passes));

    residuals_.resize(step_.size());
    parameters_.find_residuals(here_.theta, here_.gradient, residuals_);
    std::ranges::transform(residuals_, step_.begin(), std::negate());
    memory_.solve(step_, [&](Span x) { preconditioner_.solve(here_.theta, residuals_, x); }, true);
    parameters_.keep_to_orthant(here_.theta, residuals_, step_);
    const double decrement = std::abs(dot(residuals_, step_)) / 2;
    convergence_.observe(decrement);

    // A gap that does not prove it yet still may, while the gradient is falling.
    const bool has_gap = penalty_.free_features() == 0;
    const bool stalled =
        blocked || decrement <= scale.floor ||
        convergence_.idle_steps() >= (convergence_.at_rounding(scale) ? 20 : most_idle_steps);
    const bool near = convergence_.at_rounding(scale) || convergence_.within_tolerance(scale);
    if ((near || stalled) && penalty_.any() && gap_proves(scale))
      return iterate_.needs_double(scale) ? Progress::stuck : Progress::converged;
    const bool provable = convergence_.at_rounding(scale) ||
                          decrement <= convergence_.tolerated_gap(scale) * plan_.sample_share / 16;
    const bool slow =
        steps >= plan_.newton_passes ||
        (steps >= std::max(plan_.newton_passes / 4, 8.0) && steps_left > plan_.newton_passes);
    if (!stalled && !slow && (has_gap || !provable)) return Progress::going;
    return start_newton(provable);
  }

  [[gnu::cold]] Progress start_newton(bool provable) {
    memory_.clear();
    convergence_.forget();
    model_ = plan_.factored ? make_factored_model(parameters_, *curvature_)
                            : make_conjugate_model(parameters_, *curvature_, preconditioner_);
    if (provable && plan_.sample_share < 1) {
      model_->measure({here_.theta}, plan_.sample_share);
      const GapScale scale = iterate_.gap_scale(preconditioner_.diagonal());
      const double allowed = convergence_.allowed_gap(scale);
      Vector means;
      if (!find_far_centres(*model_, problem_.shape(), means) &&
          proves({here_.theta}, model_->plan(here_.gradient, allowed, step_), allowed) &&
          model_->flat_part().empty() &&
          !release_wrongly_fixed(parameters_, here_.gradient, preconditioner_.diagonal(), allowed))
        return iterate_.needs_double(scale) ? Progress::stuck : Progress::converged;
    }
    return judge_newton(false);
  }

  /// If the step parts no two classes of a row by over a half, the probabilities that it predicts
  /// are a point of the dual problem, whose gap is at most twice the decrement.
  bool proves(ClassPoint at, ModelStep planned, double allowed) {
    return planned.exact && 2 * planned.decrement <= allowed &&
           curvature_->scan(at, step_).spread <= 0.5;
  }

  /// Returns whether it had to move the centres.
  [[gnu::cold]] bool measure(ClassPoint at) {
    constexpr int most_rounds = 12;  // Each recovers up to 12 digits that a far value has cost.
    Vector means;
    for (int round = 0;; ++round) {
      model_->measure(at, 1);
      if (round == most_rounds || !find_far_centres(*model_, problem_.shape(), means) ||
          !centre_on(problem_, means, here_.theta))
        return round != 0;
      preconditioner_.forget();
      iterate_.evaluate();
    }
  }

  [[gnu::cold]] Progress judge_newton(bool blocked) {
    constexpr std::size_t most_idle_steps = 100;
    parameters_.level_within_bounds(here_.theta);
    measure({here_.theta});
    const GapScale scale = iterate_.gap_scale(model_->diagonal());
    const double allowed = convergence_.allowed_gap(scale);
    const double faint = Gap<T>::proved / 100 * scale.unit + scale.floor;
    const ModelStep planned =
        model_->plan(here_.gradient, std::max(faint, convergence_.tolerated_gap(scale)), step_);
    if (!std::isfinite(planned.decrement + here_.value)) return Progress::stuck;
    convergence_.observe(planned.decrement);

    const bool stalled = blocked || convergence_.idle_steps() >= most_idle_steps;
    const bool linear =
        planned.decrement <= faint && convergence_.steps() > 1 && convergence_.contraction() > 0.1;
    if (stalled || linear || convergence_.newton_may_end(scale)) {
      if (penalty_.any() && gap_proves(scale)) return conclude({here_.theta}, scale, planned.exact);
      if (proves({here_.theta}, planned, allowed)) return conclude({here_.theta}, scale, true);
      if (planned.decrement <= faint)
        return std::same_as<T, float> ? Progress::stuck
                                      : judge_without_faint_classes(scale, stalled);
    }
    if (!plan_.factored)
      preconditioner_.review(here_.theta, here_.value, planned.passes, goal_.most_passes);
    return stalled ? Progress::stuck : Progress::going;
  }

  /// A tiny decrement that proves nothing comes from classes that some rows are running away from.
  /// Leaving those out gives a loss that is nowhere higher, and whose minimum is finite.
  [[gnu::cold]] Progress judge_without_faint_classes(GapScale scale, bool stalled) {
    const double least =
        Gap<T>::proved * scale.unit / 4 / static_cast<double>(problem_.shape().outputs);
    const ClassPoint at{here_.theta, -std::log(least)};
    const bool recentred = measure(at);
    Vector gradient(step_.size());
    const double value = curvature_->loss(at, gradient) + penalty_.value(here_.theta);
    penalty_.add_smooth_gradient(here_.theta, gradient);
    const double allowed = convergence_.allowed_gap(scale) - (here_.value - value);
    Vector plain_step = step_;
    const ModelStep planned = model_->plan(gradient, allowed, step_);
    if (proves(at, planned, allowed)) return conclude(at, scale, true);

    // Otherwise a far row's curvature may have hidden a long step.
    if (planned.decrement > allowed && dot(here_.gradient, step_) < 0 && !stalled)
      return Progress::going;
    step_ = std::move(plain_step);
    if (recentred) {
      model_->measure({here_.theta}, 1);
      model_->plan(here_.gradient, 0, step_);
    }
    return stalled ? Progress::stuck : Progress::going;
  }

  /// The point is the minimum in every direction that has curvature. This deals with the others.
  [[gnu::cold]] Progress conclude(ClassPoint at, GapScale scale, bool with_step) {
    if (iterate_.needs_double(scale)) return Progress::stuck;
    if (release_wrongly_fixed(parameters_, here_.gradient, model_->diagonal(),
                              convergence_.allowed_gap(scale))) {
      convergence_.forget();
      return judge_newton(false);
    }
    const Vector flat = penalty_.free_features() == 0 ? Vector() : model_->flat_part();
    if (!flat.empty() && std::same_as<T, float>) return Progress::stuck;
    if (with_step) move_unless_worse(step_, 1);
    if (flat.empty()) return Progress::converged;

    const DirectionScan found = curvature_->scan({here_.theta, at.cutoff}, flat);
    if (found.most_gain < 1) return Progress::converged;
    unbounded_ = features_in(flat, parameters_);
    if (found.most_harm <= DirectionScan::rounding)
      move_unless_worse(flat, std::min(found.length, 1e3));
    return is_separable(problem_.family(), found.share) ? Progress::separable : Progress::converged;
  }

  /// For a move whose effect on the value is too small to search by.
  [[gnu::cold]] void move_unless_worse(ConstSpan step, double length) {
    const typename Iterate<T>::Point before = here_;
    axpy(length, step, here_.theta);
    parameters_.level_within_bounds(here_.theta);
    iterate_.evaluate();
    if (!(here_.value <= (1 + 16 * std::numeric_limits<T>::epsilon()) * before.value))
      here_ = before;
  }

  Problem<T>& problem_;
  const Penalty& penalty_;
  Goal goal_;
  Iterate<T> iterate_;
  Iterate<T>::Point& here_;
  std::unique_ptr<ClassCurvature> curvature_;
  ClassParameters parameters_;
  ClassPreconditioner preconditioner_;
  SoftmaxPlan plan_;
  Convergence<T> convergence_;
  LbfgsMemory memory_;
  std::unique_ptr<NewtonModel> model_;  ///< Once Newton's method has taken over.
  Vector step_;
  Vector residuals_;
  double suspicious_value_;
  bool begun_ = false;
  std::vector<std::size_t> unbounded_;
};

}  // namespace

template <Real T>
std::unique_ptr<Method> make_softmax_method(Problem<T>& problem, Vector start, Goal goal) {
  return std::make_unique<SoftmaxMethod<T>>(problem, std::move(start), goal);
}

template std::unique_ptr<Method> make_softmax_method(Problem<float>&, Vector, Goal);
template std::unique_ptr<Method> make_softmax_method(Problem<double>&, Vector, Goal);

}  // namespace descent::detail
