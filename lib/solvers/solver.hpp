#pragma once

#include <cstddef>
#include <cstdint>
#include <descent/result.hpp>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/archive.hpp"
#include "solvers/position.hpp"

namespace descent::detail {

/// Features whose coefficients need a word of explanation, as in Result.
struct Diagnosis {
  std::vector<std::size_t> unbounded{};
  std::vector<std::size_t> redundant{};
};

/// A way to lower a Problem's value epoch by epoch: a rule, or Auto's solver.
class Solver {
 public:
  Solver() = default;
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  virtual ~Solver() = default;

  /// One epoch, over the given rows if there are any.
  virtual void run_epoch(std::optional<std::span<const std::size_t>> order) = 0;

  [[nodiscard]] virtual std::span<const double> theta() const = 0;
  [[nodiscard]] virtual Position position() const = 0;

  /// The problem's value at theta(), penalties included, by the cheapest accurate means.
  virtual double value() = 0;

  /// The same, from the data itself.
  virtual double measured_value() = 0;

  /// Earlier parameters with a lower value, if the method is in a phase that raises it for a time.
  virtual std::vector<double> settled_theta() { return {}; }

  /// How the method itself knows that it has ended.
  [[nodiscard]] virtual std::optional<Status> verdict() const = 0;
  [[nodiscard]] virtual Diagnosis diagnosis() const { return {}; }

  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual std::size_t batch_size() const = 0;
  [[nodiscard]] virtual std::size_t epochs() const = 0;
  [[nodiscard]] virtual std::uint64_t updates() const = 0;

  /// The rate of the last epoch's first update.
  [[nodiscard]] virtual double rate() const = 0;

  virtual void transfer(Archive& archive) = 0;

  /// Called once transfer has restored a state, to drop what was derived from the old one.
  virtual void resume() = 0;
};

}  // namespace descent::detail
