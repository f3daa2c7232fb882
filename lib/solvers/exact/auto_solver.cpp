#include "solvers/exact/auto_solver.hpp"

#include <algorithm>

#include "data/widen.hpp"
#include "solvers/exact/quasi_newton.hpp"

namespace descent::detail {
namespace {

/// Solves in float while float can be trusted, and otherwise starts again in double, reading the
/// same rows through a small buffer.
class WideningSolver final : public Solver {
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
    QuasiNewton<float>::refuse(order);
    ++epochs_;
    if (!wide_) narrow_.run_epoch(order);
    if (!wide_ && narrow_.doubtful()) widen();
    if (!wide_) return (void)std::ranges::copy(narrow_.theta(), theta_.begin());
    wide_->solver.run_epoch(order);
    change_coordinates(wide_->problem.scaling(), wide_->solver.theta(), problem_.scaling(), theta_);
  }

  [[nodiscard]] ConstSpan theta() const override { return theta_; }
  double value() override {
    if (!wide_) return narrow_.value();
    const double felt_penalty = wide_->problem.penalty().value(wide_->solver.theta());
    return wide_->solver.value() + (problem_.penalty().value(theta_) - felt_penalty);
  }
  double measured_value() override { return value(); }
  [[nodiscard]] std::optional<Status> verdict() const override { return active().verdict(); }
  [[nodiscard]] std::string_view name() const override { return active().name(); }
  [[nodiscard]] std::size_t batch_size() const override { return narrow_.batch_size(); }
  [[nodiscard]] std::size_t epochs() const override { return epochs_; }
  [[nodiscard]] std::uint64_t updates() const override { return epochs_; }
  [[nodiscard]] double rate() const override { return active().rate(); }
  void transfer(Archive& archive) override {
    archive.field("epochs", epochs_);
    archive.field("theta", theta_);
  }

  void resume() override {
    wide_.reset();
    start_ = theta_;
    narrow_.restart(theta_);
  }

 private:
  struct Wide {
    Wide(WideningSolver& owner, bool with_products)
        : data({widened(owner.problem_.data().rows()), owner.problem_.data().rows().cluster()},
               owner.problem_.family(), with_products, owner.options_.threads),
          problem(data, owner.felt_options(), Spread::size),
          solver(problem, Vector(problem.size()), owner.tolerance_, data_noise<float>) {}

    PreparedData<double> data;
    Problem<double> problem;
    QuasiNewton<double> solver;
  };

  /// An L1 penalty below float's rounding would let dependent columns fit that rounding, with
  /// coefficients too large for float to hold. Without it, they are found to be dependent.
  [[nodiscard]] Options felt_options() {
    const double loss = std::min(problem_.null_loss(), narrow_.value());
    const double faint =
        data_noise<float> * problem_.margin_spread(loss) * problem_.curvature(loss);
    Options felt = options_;
    if (!problem_.properties().classifies && problem_.statistics().rows > problem_.size() &&
        std::ranges::max(problem_.penalty().l1()) < faint) {
      felt.l1 = 0;
    }
    return felt;
  }

  void widen() {
    wide_ = std::make_unique<Wide>(*this, narrow_.dense());
    Vector start(start_.size());
    change_coordinates(problem_.scaling(), start_, wide_->problem.scaling(), start);
    wide_->solver.restart(start);
  }

  [[nodiscard]] const Solver& active() const {
    return wide_ ? static_cast<const Solver&>(wide_->solver) : narrow_;
  }

  Problem<float>& problem_;
  const Options& options_;
  double tolerance_;
  std::uint64_t epochs_ = 0;
  Vector theta_;
  Vector start_;
  QuasiNewton<float> narrow_;
  std::unique_ptr<Wide> wide_;
};

}  // namespace

bool wants_products(const Options& options, std::size_t columns, std::optional<std::size_t> rows) {
  if (!rows) return columns <= most_dense_columns(false);
  // The solver would not use them for a problem that is not determined.
  const bool determined = *rows > columns || options.l1 > 0 || options.l2 > 0;
  return determined && columns <= 400;
}

std::unique_ptr<Solver> make_auto(Problem<double>& problem, const Options& /*options*/,
                                  const Vector& start, double tolerance) {
  return std::make_unique<QuasiNewton<double>>(problem, start, tolerance);
}

std::unique_ptr<Solver> make_auto(Problem<float>& problem, const Options& options,
                                  const Vector& start, double tolerance) {
  return std::make_unique<WideningSolver>(problem, options, start, tolerance);
}

}  // namespace descent::detail
