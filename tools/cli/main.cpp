#include "commands/commands.hpp"

int main(int argc, char** argv) {
  const descent::cli::Ending ending = descent::cli::run_program(argc, argv, {});
  if (!ending.message.empty()) descent::cli::print_message(ending.message);
  return static_cast<int>(ending.code);
}
