#include <algorithm>
#include <array>
#include <descent/error.hpp>
#include <descent/mpi.hpp>
#include <limits>
#include <string>

namespace descent::mpi {
namespace {

void check(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw Error("MPI failed: " + std::string(text.data(), static_cast<std::size_t>(length)));
}

bool ask(int (*question)(int*)) {
  int answer = 0;
  check(question(&answer));
  return answer != 0;
}

std::size_t ask(int (*question)(MPI_Comm, int*), MPI_Comm ranks) {
  int answer = 0;
  check(question(ranks, &answer));
  return static_cast<std::size_t>(answer);
}

// MPI counts elements in an int.
template <class Value, class Send>
void in_pieces(std::span<Value> values, Send send) {
  constexpr std::size_t largest_count = std::numeric_limits<int>::max();
  while (!values.empty()) {
    const std::size_t count = std::min(values.size(), largest_count);
    check(send(values.data(), static_cast<int>(count)));
    values = values.subspan(count);
  }
}

// The MPI standard requires an all-reduce to give every rank identical results.
void all_reduce(std::span<double> values, MPI_Op operation, MPI_Comm ranks) {
  in_pieces(values, [&](double* piece, int count) {
    return MPI_Allreduce(MPI_IN_PLACE, piece, count, MPI_DOUBLE, operation, ranks);
  });
}

}  // namespace

Session::Session() {
  if (ask(MPI_Initialized)) throw Error("MPI has been started before; it starts only once");
  int provided = 0;
  check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided));
}

Session::~Session() { MPI_Finalize(); }

Communicator::Communicator(MPI_Comm ranks) {
  if (!ask(MPI_Initialized) || ask(MPI_Finalized)) {
    throw Error("MPI is not running; make a descent::mpi::Session first, or call MPI_Init");
  }
  rank_ = ask(MPI_Comm_rank, ranks);
  size_ = ask(MPI_Comm_size, ranks);

  MPI_Comm machine = MPI_COMM_NULL;
  check(MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine));
  neighbours_ = ask(MPI_Comm_size, machine);
  check(MPI_Comm_free(&machine));

  check(MPI_Comm_dup(ranks, &ranks_));
}

Communicator::~Communicator() {
  // A caller's own MPI_Finalize at the end of main comes before this, and has freed everything.
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (finalized == 0) MPI_Comm_free(&ranks_);
}

void Communicator::sum(std::span<double> values) { all_reduce(values, MPI_SUM, ranks_); }

void Communicator::max(std::span<double> values) { all_reduce(values, MPI_MAX, ranks_); }

void Communicator::broadcast(std::span<std::byte> bytes, std::size_t root) {
  in_pieces(bytes, [&](std::byte* piece, int count) {
    return MPI_Bcast(piece, count, MPI_BYTE, static_cast<int>(root), ranks_);
  });
}

}  // namespace descent::mpi
