#pragma once

#include <cstddef>
#include <descent/options.hpp>
#include <descent/result.hpp>
#include <optional>
#include <string>

#include "linalg/vectors.hpp"
#include "runtime/archive.hpp"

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

  /// By what fraction of itself the value fell in the last epoch.
  [[nodiscard]] double last_fall() const { return last_fall_; }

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
  double last_fall_ = HUGE_VAL;
  std::uint64_t rises_ = 0;
};

/// Remembers the parameters with the lowest validation loss.
class ValidationWatch {
 public:
  ValidationWatch(const Options& options, std::size_t parameters)
      : patience_(options.patience), best_theta_(parameters) {}

  std::optional<Ending> observe(double loss, ConstSpan theta);

  /// Empty until a loss has been observed.
  [[nodiscard]] ConstSpan best_theta() const {
    return best_loss_ < HUGE_VAL ? best_theta_ : ConstSpan();
  }

  void transfer(Archive& archive) {
    archive.field("validation.best_theta", best_theta_);
    archive.field("validation.best_loss", best_loss_);
    archive.field("validation.stale", stale_);
  }

 private:
  std::size_t patience_;
  Vector best_theta_;
  double best_loss_ = HUGE_VAL;
  std::uint64_t stale_ = 0;
};

/// The usual words for a status.
Ending ending_for(Status status);

}  // namespace descent::detail
