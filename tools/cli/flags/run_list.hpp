#pragma once

#include <string>
#include <vector>

#include "flags/option_flags.hpp"

namespace descent::cli {

/// One run of a comparison.
struct PlannedRun {
  std::string label;  ///< As --run would take it: "adam batch-size=32".
  Choices choices;
};

/// Each of `runs` with the common flags that it does not set itself, once for every combination of
/// the lists among those. With nothing chosen: GD, SGD, mini-batches and Adam. Throws Error for a
/// run that is misspelt or that would change the objective.
[[nodiscard]] std::vector<PlannedRun> plan_runs(const Choices& common,
                                                const std::vector<std::string>& runs);

/// The choices that all runs share: the objective, the machine and the seed.
[[nodiscard]] Choices shared_choices(const Choices& common);

}  // namespace descent::cli
