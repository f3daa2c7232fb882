#include <new>
#include <system_error>

#include "commands/commands.hpp"
#include "report/report.hpp"
#include "system/limits.hpp"
#include "system/outputs.hpp"
#include "system/process.hpp"

namespace descent::cli {
namespace {

Ending run_command(const HelpSettings& settings, const Job& job) {
  job.on_leader([&] { write_whole("-", settings.text); });
  return {};
}

Ending run_command(const InfoSettings& settings, const Job& job) {
  job.on_leader([&] { write_whole("-", settings.json ? info_json() : info_text()); });
  return {};
}

}  // namespace

Ending run_program(int argc, const char* const* argv, const Job& job) {
  prepare_process();
  economise_address_space();
  try {
    return std::visit([&job](const auto& settings) { return run_command(settings, job); },
                      parse_command_line(argc, argv, job.cluster != nullptr));
  } catch (const std::bad_alloc&) {
    return {ExitCode::bad_input, out_of_memory};
  } catch (const std::system_error& error) {
    const bool no_thread = error.code() == std::errc::resource_unavailable_try_again;
    return {ExitCode::bad_input,
            no_thread ? "cannot start a thread: out of memory, or of processes" : error.what()};
  } catch (const std::exception& error) {
    return {ExitCode::bad_input, error.what()};
  }
}

}  // namespace descent::cli
