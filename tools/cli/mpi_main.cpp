#include <chrono>
#include <descent/error.hpp>
#include <descent/mpi.hpp>
#include <thread>

#include "commands/commands.hpp"

namespace {

// Bad input fails on every rank at once. A rank that fails alone, say for lack of memory, has left
// the others waiting in a collective, and they will never reach this barrier.
bool all_ranks_failed() {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 10s;
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
  int done = 0;
  while (done == 0 && std::chrono::steady_clock::now() < deadline) {
    MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
    std::this_thread::sleep_for(1ms);
  }
  return done != 0;
}

}  // namespace

int main(int argc, char** argv) try {
  namespace cli = descent::cli;
  const descent::mpi::Session session;
  descent::mpi::Communicator ranks;
  const cli::Job job{&ranks};

  const cli::Ending ending = cli::run_program(argc, argv, job);
  if (ending.code == cli::ExitCode::success) return 0;
  if (all_ranks_failed()) {
    job.notice(ending.message);
  } else {
    cli::print_message("rank " + std::to_string(ranks.rank()) + ": " + ending.message);
    MPI_Abort(MPI_COMM_WORLD, static_cast<int>(ending.code));
  }
  return static_cast<int>(ending.code);
} catch (const descent::Error& error) {
  descent::cli::print_message(error.what());
  return static_cast<int>(descent::cli::ExitCode::bad_input);
}
