#pragma once

#include <cstdint>
#include <optional>

#include "objective/problem.hpp"
#include "solvers/solver.hpp"

namespace descent::detail {

/// Tells when a rule is within its tolerance, which neither a small change nor a small gradient
/// shows. A few of Auto's steps from the rule's own point bound the minimum from below, once and
/// for all. If they cannot, it tries again at twice the epochs, so it never costs much more than
/// the rule.
template <Real T>
class MinimumBound {
 public:
  /// The rule's problem and options must outlive it.
  MinimumBound(Problem<T>& problem, const Options& options, double tolerance)
      : problem_(problem), options_(options), tolerance_(tolerance) {}

  /// `converged` or `separable`, if the rule has been shown to be. It may be cancelled.
  std::optional<Status> judge(const Solver& rule, double value);

  [[nodiscard]] const std::vector<std::size_t>& unbounded() const { return unbounded_; }

  /// After a checkpoint was restored. The minimum is still the same, but a search may be due
  /// sooner.
  void resume() { next_search_ = 1; }

 private:
  void search(const Solver& rule);

  Problem<T>& problem_;
  const Options& options_;
  double tolerance_;
  std::uint64_t next_search_ = 1;  ///< In the rule's epochs.

  std::optional<Status> found_;
  Vector near_minimum_;
  double value_ = 0;
  double allowance_ = 0;  ///< How far above that value counts as converged.
  std::vector<std::size_t> unbounded_;
};

}  // namespace descent::detail
