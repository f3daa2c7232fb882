#pragma once

#include <cstddef>
#include <descent/datasets.hpp>
#include <descent/io/table.hpp>
#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "flags/option_flags.hpp"

// What the command line asks for. An empty path is a flag that was not given.

namespace descent::cli {

using Path = std::filesystem::path;

struct HoldoutSettings {
  double test_fraction = 0;
  double validation_fraction = 0;
  SplitOrder order = SplitOrder::random;
};

/// What fit and compare share.
struct TrainingSettings {
  io::Files files;
  io::ReadOptions reading;
  HoldoutSettings holdout;
  Choices choices;
  bool float32 = false;
  bool stream = false;
  bool json = false;
  Path plot;
  Path history;
};

struct FitSettings : TrainingSettings {
  Path model;
  Path order;
  Path checkpoint;
  Path resume;
  double checkpoint_seconds = 10;
};

struct CompareSettings : TrainingSettings {
  std::vector<std::string> runs;
  Path truth;
};

/// What predict and evaluate share.
struct ScoringSettings {
  Path model;
  Path file;
  Path output = "-";
  io::Format format;
  std::size_t threads = 0;
  bool json = false;
};

struct PredictSettings : ScoringSettings {};
struct EvaluateSettings : ScoringSettings {};

struct GenerateSettings {
  Path file;
  Path model;
  Recipe recipe;
  bool float32 = false;
};

struct InfoSettings {
  bool json = false;
};

/// The answer to --help or --version.
struct HelpSettings {
  std::string text;
};

using Request = std::variant<HelpSettings, FitSettings, CompareSettings, PredictSettings,
                             EvaluateSettings, GenerateSettings, InfoSettings>;

/// Reads the command line, and no file. Throws Error for bad usage. On a cluster the program is
/// descent-mpi, and has only fit and info.
[[nodiscard]] Request parse_command_line(int argc, const char* const* argv, bool on_cluster);

}  // namespace descent::cli
