#pragma once

#include <string>

#include "settings.hpp"
#include "system/job.hpp"

namespace descent::cli {

enum class ExitCode { success = 0, bad_input = 2, no_model = 3 };

/// How the program ends, and the line for standard error unless that is with success.
struct Ending {
  ExitCode code = ExitCode::success;
  std::string message{};
};

/// The whole program. It prints all but the ending's message, and throws nothing.
[[nodiscard]] Ending run_program(int argc, const char* const* argv, const Job& job);

// One for each command. They throw Error for bad usage or input.
[[nodiscard]] Ending run_command(const FitSettings& settings, const Job& job);
[[nodiscard]] Ending run_command(const CompareSettings& settings, const Job& job);
[[nodiscard]] Ending run_command(const PredictSettings& settings, const Job& job);
[[nodiscard]] Ending run_command(const EvaluateSettings& settings, const Job& job);
[[nodiscard]] Ending run_command(const GenerateSettings& settings, const Job& job);

}  // namespace descent::cli
