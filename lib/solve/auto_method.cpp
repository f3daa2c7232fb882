#include "solve/auto_method.hpp"

#include <algorithm>

#include "data/widen.hpp"
#include "solve/solver.hpp"

namespace descent::detail {
namespace {

/// Solves in float while float can be trusted, and otherwise starts again in double, reading the
/// same rows through a small buffer.
class WideningSolver final : public Method {
 public:
  WideningSolver(Problem<float>& problem, const Options& options, const Vector& start,
                 double tolerance)
      : problem_(problem),
        options_(options),
        tolerance_(tolerance),
        theta_(start),
        start_(start),
        narrow_(problem, start, tolerance) {}

  void run_epoch(std::optional<std::span<const std::size_t>> order) override {
    Solver<float>::refuse(order);
    ++epochs_;
    if (!wide_) narrow_.run_epoch(order);
    if (!wide_ && narrow_.doubtful()) widen();
    if (!wide_) return (void)std::ranges::copy(narrow_.theta(), theta_.begin());
    wide_->solver.run_epoch(order);
    convert(wide_->problem.scaling(), wide_->solver.theta(), problem_.scaling(), theta_);
  }

  [[nodiscard]] ConstSpan theta() const override { return theta_; }
  double value() override {
    if (!wide_) return narrow_.value();
    const double felt_penalty = wide_->problem.penalty(wide_->solver.theta());
    return wide_->solver.value() + (problem_.penalty(theta_) - felt_penalty);
  }
  double measured_value() override { return value(); }
  [[nodiscard]] std::optional<Status> verdict() const override { return active().verdict(); }
  [[nodiscard]] std::string_view name() const override { return active().name(); }
  [[nodiscard]] std::size_t batch_size() const override { return narrow_.batch_size(); }
  [[nodiscard]] std::size_t epochs() const override { return epochs_; }
  [[nodiscard]] std::uint64_t updates() const override { return epochs_; }
  [[nodiscard]] double rate() const override { return active().rate(); }
  void transfer(Archive& archive) override { archive.fields(epochs_, theta_); }

  void resume() override {
    wide_.reset();
    start_ = theta_;
    narrow_.restart(theta_);
  }

 private:
  struct Wide {
    Wide(WideningSolver& owner, bool with_products)
        : examples({widened(owner.problem_.examples().rows()),
                    owner.problem_.examples().rows().cluster()},
                   owner.problem_.spec().kind, with_products, owner.options_.threads),
          problem(examples, owner.felt_options(), Spread::size),
          solver(problem, Vector(problem.size()), owner.tolerance_, data_noise<float>) {}

    Examples<double> examples;
    Problem<double> problem;
    Solver<double> solver;
  };

  template <Real From, Real To>
  static void convert(const Scaling<From>& from, ConstSpan theta, const Scaling<To>& to, Span out) {
    const std::size_t columns = from.columns();
    double bias = theta[columns] + (double{from.target_centre} - to.target_centre);
    for (std::size_t j = 0; j < columns; ++j) {
      const double slope = theta[j] * from.factors[j];
      bias += slope * (double{to.centres[j]} - from.centres[j]);
      out[j] = to.factors[j] == 0 ? 0 : slope / to.factors[j];
    }
    out[columns] = bias * to.factors[columns];
  }

  /// An L1 penalty below float's rounding would let dependent columns fit that rounding, with
  /// coefficients too large for float to hold. Without it, they are found to be dependent.
  [[nodiscard]] Options felt_options() {
    const double loss = std::min(problem_.null_loss(), narrow_.value());
    const double faint =
        data_noise<float> * problem_.margin_spread(loss) * problem_.curvature(loss);
    Options felt = options_;
    if (problem_.spec().kind != LossKind::logistic && problem_.survey().rows > problem_.size() &&
        std::ranges::max(problem_.l1()) < faint) {
      felt.l1 = 0;
    }
    return felt;
  }

  void widen() {
    wide_ = std::make_unique<Wide>(*this, narrow_.dense());
    Vector start(start_.size());
    convert(problem_.scaling(), start_, wide_->problem.scaling(), start);
    wide_->solver.restart(start);
  }

  [[nodiscard]] const Method& active() const {
    return wide_ ? static_cast<const Method&>(wide_->solver) : narrow_;
  }

  Problem<float>& problem_;
  const Options& options_;
  double tolerance_;
  std::uint64_t epochs_ = 0;
  Vector theta_;
  Vector start_;
  Solver<float> narrow_;
  std::unique_ptr<Wide> wide_;
};

}  // namespace

bool wants_products(const Options& options, std::size_t columns, std::optional<std::size_t> rows) {
  if (!rows) return columns <= most_dense_columns(false);
  // The solver would not use them for a problem that is not determined.
  const bool determined = *rows > columns || options.l1 > 0 || options.l2 > 0;
  return determined && columns <= 400;
}

std::unique_ptr<Method> make_auto(Problem<double>& problem, const Options& /*options*/,
                                  const Vector& start, double tolerance) {
  return std::make_unique<Solver<double>>(problem, start, tolerance);
}

std::unique_ptr<Method> make_auto(Problem<float>& problem, const Options& options,
                                  const Vector& start, double tolerance) {
  return std::make_unique<WideningSolver>(problem, options, start, tolerance);
}

}  // namespace descent::detail
