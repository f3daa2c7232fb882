#pragma once

#include <mpi.h>

#include <cstddef>
#include <descent/cluster.hpp>
#include <span>

/// Training on many machines (target descent::mpi). Give each rank its own rows, and a
/// Communicator as Hooks::cluster.
namespace descent::mpi {

/// Keeps MPI running for its lifetime, for programs that do not start it themselves. Only the
/// thread that made it may communicate, which is all that training needs.
class Session {
 public:
  /// Starts MPI, which waits for the other ranks. Throws Error if it has been started before.
  Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();
};

/// A Cluster on the ranks of an MPI communicator. It works on a duplicate, so its messages never
/// mix with the caller's. Constructing and destroying it are collective.
class Communicator final : public Cluster {
 public:
  /// Throws Error unless MPI is running.
  explicit Communicator(MPI_Comm ranks = MPI_COMM_WORLD);
  ~Communicator() override;

  [[nodiscard]] std::size_t rank() const noexcept override { return rank_; }
  [[nodiscard]] std::size_t size() const noexcept override { return size_; }

  /// One all-reduce each, in place. A failure goes to the communicator's error handler, which by
  /// default ends the job; if the handler returns, they throw Error.
  void sum(std::span<double> values) override;
  void max(std::span<double> values) override;

  /// One MPI_Bcast, which fails as they do.
  void broadcast(std::span<std::byte> bytes, std::size_t root) override;

  [[nodiscard]] std::size_t ranks_on_this_machine() const noexcept override { return neighbours_; }

 private:
  MPI_Comm ranks_ = MPI_COMM_NULL;
  std::size_t rank_ = 0;
  std::size_t size_ = 0;
  std::size_t neighbours_ = 0;
};

}  // namespace descent::mpi
