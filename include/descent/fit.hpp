#pragma once

#include <cstddef>
#include <cstdint>
#include <descent/cluster.hpp>
#include <descent/data.hpp>
#include <descent/options.hpp>
#include <descent/result.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace descent {

/// The parts of a run that live in the caller's process, and so in no checkpoint. Callables run on
/// the calling thread, between kernels; their exceptions pass through.
template <Real T>
struct Hooks {
  /// Called after each epoch. Returning false ends the run as `stopped`.
  std::function<bool(const Epoch&)> on_epoch{};

  /// The rows of each epoch, counted from 0, in place of Options::sampling. In-memory data only.
  std::function<std::span<const std::size_t>(std::size_t epoch)> order{};

  /// Held-out rows. The run stops when their loss stops falling, and keeps the best model.
  std::optional<Data<T>> validation{};

  /// Fits the rows of all ranks together; a rank may have none. Every call on the trainer is then
  /// collective, and bad data on one rank throws on all.
  Cluster* cluster = nullptr;

  /// Asked during run() before each pass over the rows, and often during long work between passes,
  /// so it must be quick. Returning true ends the run as `stopped`, with the last whole epoch's
  /// model.
  std::function<bool()> cancelled{};
};

/// The loop inside fit, in the caller's hands. It borrows the data, which must not change.
template <Real T>
class Trainer {
 public:
  /// Checks the input and takes column statistics in one pass, and allocates all that a rule's
  /// epochs need. Stochastic rules pack one copy, unless X is row-major and that would take over
  /// 256 MiB. Throws Error on bad input.
  explicit Trainer(const Data<T>& data, const Options& options = {}, Hooks<T> hooks = {});

  /// The same for rows that come in chunks, in memory that does not grow with their number.
  explicit Trainer(RowSource<T> source, const Options& options = {}, Hooks<T> hooks = {});

  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// One epoch, with no stopping rule or callback. For the rules it does not allocate.
  void run_epoch();

  /// One epoch over the given rows, which may repeat. Throws Error for an index out of range, for
  /// chunked or distributed data, and for Auto's full-batch methods.
  void run_epoch(std::span<const std::size_t> order);

  /// Runs epochs until a stopping rule ends the run. max_epochs counts earlier epochs too.
  [[nodiscard]] Result<T> run();

  /// The current model, in O(columns).
  [[nodiscard]] Model<T> model() const;

  /// J at the current model, from one pass over the data.
  [[nodiscard]] double objective();

  [[nodiscard]] std::size_t epochs() const noexcept;
  [[nodiscard]] std::uint64_t updates() const noexcept;

  /// The whole state as versioned, checksummed bytes, in O(columns) after a first call that reads
  /// the data once. It may be called from Hooks::on_epoch, and needs no other rank.
  [[nodiscard]] std::vector<std::byte> checkpoint() const;

  /// Continues from a checkpoint: bit for bit for the rules, on the same instruction set. Throws
  /// Error if it is damaged, newer, or for other data or options. Options that only decide when to
  /// stop, what to record or how many threads to use may differ.
  void restore(std::span<const std::byte> checkpoint);

 private:
  class Run;
  std::unique_ptr<Run> run_;
};

/// The options that a Trainer's or an Online's checkpoint was made with. A CustomSchedule comes
/// back empty, to be supplied again. Throws Error if the bytes are damaged or newer.
[[nodiscard]] Options checkpoint_options(std::span<const std::byte> checkpoint);

/// Minimises the objective. The outcome is Result::status; bad input throws Error.
/// Well-conditioned least squares takes one or two passes over the data.
template <Real T>
[[nodiscard]] Result<T> fit(const Data<T>& data, const Options& options = {}, Hooks<T> hooks = {}) {
  return Trainer<T>(data, options, std::move(hooks)).run();
}

/// The same for rows that come in chunks.
template <Real T>
[[nodiscard]] Result<T> fit(RowSource<T> source, const Options& options = {}, Hooks<T> hooks = {}) {
  return Trainer<T>(std::move(source), options, std::move(hooks)).run();
}

}  // namespace descent
