#pragma once

#include <descent/io/model_file.hpp>
#include <optional>
#include <string>
#include <vector>

#include "flags/option_flags.hpp"
#include "plot/figures.hpp"
#include "system/outputs.hpp"
#include "training/outcome.hpp"
#include "training/problem.hpp"

// The steps that fit and compare have in common.

namespace descent::cli {

/// As Options::record_every: a trace of just the starting point, where a plot begins.
inline constexpr std::size_t only_the_start = std::size_t{1} << 62;

/// The choices applied to `base`, for this machine. Throws Error for flags that make no sense.
[[nodiscard]] Options training_options(const TrainingSettings& settings, const Choices& choices,
                                       const Job& job, const Options& base = {});

/// The model file that --initial names, or an empty path.
[[nodiscard]] Path initial_path(const Choices& choices);

/// check_destinations for the report, the plot, the history and `outputs`, against the tables and
/// `inputs`.
void check_training_files(const TrainingSettings& settings, std::vector<Destination> outputs,
                          std::vector<Path> inputs);

/// A saved model's parameters in the order of the table's features and classes, for a fit with so
/// many outputs. It must have all the classes, and unless both are LIBSVM, all the features.
[[nodiscard]] Parameters load_parameters(const Path& path, const io::Schema& schema,
                                         std::size_t outputs);

/// Adds what needs the table: the number of classes, the values that flags give to features by
/// name, and the starting point if --initial names a model.
[[nodiscard]] Options complete_options(Options options, const Choices& choices,
                                       const io::Description& table, const Job& job);

template <Real T>
[[nodiscard]] Context context_of(const Problem<T>& problem, const Job& job) {
  return {problem.description(), std::same_as<T, float>, problem.streamed(), job.ranks()};
}

/// One for the features whose coefficients are unbounded, and one for those that are redundant.
template <Real T>
[[nodiscard]] std::vector<io::Notice> coefficient_notices(const Result<T>& result,
                                                          const io::Schema& schema);

/// A result with its metrics. If `picture` is given, it gets the test rows, or else the training
/// rows. A streamed table is not read again just for the training metrics.
template <Real T>
[[nodiscard]] Run assess(Problem<T>& problem, std::string label, Result<T> result,
                         const Options& options, FitPicture* picture = nullptr);

}  // namespace descent::cli
