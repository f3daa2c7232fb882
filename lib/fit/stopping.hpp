#pragma once

#include <cstddef>
#include <descent/options.hpp>
#include <descent/result.hpp>
#include <optional>
#include <string>

#include "linalg/vectors.hpp"
#include "runtime/archive.hpp"
#include "solvers/position.hpp"

namespace descent::detail {

/// Why a run ended.
struct Ending {
  Status status;
  std::string reason;
};

/// The stopping rules that need only the objective's values, whatever it is.
class LossWatch {
 public:
  /// How a method blows up: plain steps grow without limit, while adaptive ones are bounded.
  enum class Risk { none, overflow, growth };

  LossWatch(const Options& options, Risk risk) : loss_change_(options.loss_change), risk_(risk) {}

  /// `ordinary` is a value that a sound run would not exceed by much, such as its first.
  void start(double ordinary) { ordinary_ = ordinary; }

  /// Takes an epoch's value.
  std::optional<Ending> observe(double value);

  void transfer(Archive& archive) {
    archive.field("watch.ordinary", ordinary_);
    archive.field("watch.previous", previous_);
    archive.field("watch.rises", rises_);
  }

 private:
  double loss_change_;
  Risk risk_;
  double ordinary_ = 0;
  double previous_ = HUGE_VAL;

  std::uint64_t rises_ = 0;
};

/// Remembers the parameters with the lowest validation loss.
class ValidationWatch {
 public:
  /// `start` gives the best point its size.
  ValidationWatch(const Options& options, Position start)
      : patience_(options.patience), best_(std::move(start)) {}

  std::optional<Ending> observe(double loss, const Position& position);

  /// Null until a loss has been observed.
  [[nodiscard]] const Position* best() const { return best_loss_ < HUGE_VAL ? &best_ : nullptr; }

  void resume(const Coordinates& standard) { best_.resume(standard); }

  void transfer(Archive& archive) {
    best_.transfer(archive, "validation.best_theta");
    archive.field("validation.best_loss", best_loss_);
    archive.field("validation.stale", stale_);
  }

 private:
  std::size_t patience_;
  Position best_;
  double best_loss_ = HUGE_VAL;
  std::uint64_t stale_ = 0;
};

/// The usual words for a status.
Ending ending_for(Status status);

}  // namespace descent::detail
