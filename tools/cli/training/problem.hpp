#pragma once

#include <array>
#include <descent/fit.hpp>
#include <descent/io/table.hpp>
#include <descent/metrics.hpp>
#include <functional>
#include <optional>

#include "system/job.hpp"
#include "training/holdout.hpp"
#include "training/storage.hpp"

namespace descent::cli {

/// A table, split into training, validation and test rows. It hides whether they are in memory, on
/// disk or on other ranks, and its errors name the file's own lines and columns. On a cluster, the
/// constructor and every method that reads rows are collective.
template <Real T>
class Problem {
 public:
  /// Reads the table for the options' loss, and prints what was left out of it.
  Problem(const TrainingSettings& settings, const Options& options, bool stochastic,
          const Job& job);
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;
  ~Problem() = default;

  [[nodiscard]] const io::Description& description() const { return description_; }
  [[nodiscard]] bool streamed() const { return !part(Role::training).rows; }
  [[nodiscard]] bool has(Role role) const { return holdout_.total(role) != 0; }

  /// A trainer on the training rows, which stops early on the validation rows if there are any.
  [[nodiscard]] Trainer<T> trainer(const Options& options, Hooks<T> hooks = {});

  /// The minimiser of the options' objective on the training rows, by Auto.
  [[nodiscard]] Result<T> solve(const Options& options);

  /// One pass over the rows with the role. `also` sees each of this rank's chunks.
  [[nodiscard]] Metrics score(const Model<T>& model, Role role,
                              const std::function<void(const Data<T>&)>& also = {});

 private:
  struct Part {
    std::optional<Dataset<T>> rows;  ///< Unset while they are on disk.
    RowSource<T> source;             ///< Either way.
  };

  Problem(StoredTable<T> table, const TrainingSettings& settings, const Options& options,
          const Job& job);

  [[nodiscard]] Part& part(Role role) { return parts_[static_cast<std::size_t>(role)]; }
  [[nodiscard]] const Part& part(Role role) const { return parts_[static_cast<std::size_t>(role)]; }
  void keep(Role role, Dataset<T> rows);
  void divide(io::Table<T>& table);
  void divide(io::TableStream<T>& stream);
  [[nodiscard]] RowSource<T> filtered(const RowSource<T>& source, Role role);

  [[nodiscard]] Trainer<T> start(Options options, Hooks<T> hooks);
  [[nodiscard]] Scorer<T> scan(const Model<T>& model, Role role,
                               const std::function<void(const Data<T>&)>& also);
  void check(Role role);
  void check_classes(const Options& options);
  [[nodiscard]] Error explained(const Error& error, Role role, std::size_t rows_before);

  const Job& job_;
  std::size_t threads_;
  io::Description description_;
  Loss loss_;
  std::size_t first_row_;  ///< This rank's first, among the rows of all ranks.
  Holdout holdout_;
  std::array<Part, 3> parts_;
};

}  // namespace descent::cli
