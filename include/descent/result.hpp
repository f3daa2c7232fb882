#pragma once

#include <cstddef>
#include <cstdint>
#include <descent/model.hpp>
#include <descent/options.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace descent {

enum class Status {
  converged,   ///< Within the tolerance of the minimum.
  max_epochs,  ///< Out of epochs, or of progress, before that could be shown.
  stopped,     ///< By loss_change, validation loss or a hook.
  diverged,    ///< Blew up. The model is of no use.
  separable,   ///< Half the weight or more is classified perfectly only at infinity; set l2.
};

/// The enumerator's own spelling.
[[nodiscard]] std::string_view name(Status status) noexcept;

/// Where training stood after an epoch. For Auto, an epoch is one update.
struct Epoch {
  std::size_t epoch = 0;  ///< Epochs done, from 1.
  std::uint64_t updates = 0;
  double objective = 0;
  double rate = 0;     ///< Of the epoch's first update.
  double seconds = 0;  ///< Since training began, set-up included.
  std::optional<double> validation_loss{};
};

/// Where training stood after a multiple of Options::record_every updates, 0 included.
struct TracePoint {
  std::uint64_t updates = 0;
  double epochs = 0;
  double objective = 0;
  double seconds = 0;  ///< As in Epoch. Neither counts the time spent on trace points.
  Parameters parameters{};
};

template <Real T>
struct Result {
  Status status = Status::max_epochs;
  std::string reason{};  ///< Why training ended and what to do about it, for a person.
  Model<T> model{};
  double objective = 0;  ///< J at `model`, from a pass over the data.

  /// "gd" (Sgd on the full batch), a rule's name, or one of the methods in docs/auto.md.
  std::string_view method{};
  std::size_t rows = 0;        ///< Over all chunks and ranks.
  std::size_t batch_size = 0;  ///< As used: at most `rows`.
  std::size_t epochs = 0;
  std::uint64_t updates = 0;
  std::size_t passes = 0;   ///< Times this process read the rows, for any purpose.
  std::size_t threads = 0;  ///< The most that it was allowed.
  double seconds = 0;

  std::vector<Epoch> history{};  ///< One for each epoch of this call.
  std::vector<TracePoint> trace{};

  /// Features whose coefficients have no finite best value, since some rows are fitted perfectly
  /// only at infinity. They are large enough that J is its infimum, and mean nothing by themselves.
  std::vector<std::size_t> unbounded{};

  /// Features that are constant or a combination of those before them. Their coefficients are 0.
  std::vector<std::size_t> redundant{};
};

}  // namespace descent
