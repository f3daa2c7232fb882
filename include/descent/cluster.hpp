#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace descent {

/// Processes that each hold some of the rows and fit one model together. descent::mpi implements
/// it. Every rank must make the same calls in the same order, and gets the same bits back.
class Cluster {
 public:
  Cluster() = default;
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  virtual ~Cluster() = default;

  [[nodiscard]] virtual std::size_t rank() const noexcept = 0;
  [[nodiscard]] virtual std::size_t size() const noexcept = 0;

  /// How many of the ranks share this rank's machine. With `threads = 0` they divide its CPUs, or
  /// its container's, among them.
  [[nodiscard]] virtual std::size_t ranks_on_this_machine() const noexcept { return 1; }

  /// Replaces each value by its sum over the ranks, in one round.
  virtual void sum(std::span<double> values) = 0;

  /// Replaces each value by its maximum over the ranks, in one round.
  virtual void max(std::span<double> values) = 0;

  /// Replaces `bytes` by those of rank `root`, in one round. Every rank passes the same length and
  /// the same root, below size(). The default is exact, but goes through sum() and sends twice as
  /// much.
  virtual void broadcast(std::span<std::byte> bytes, std::size_t root);

  /// Runs `work`, which must not communicate, then takes one round to compare outcomes. If it
  /// threw on any rank, every rank throws an Error with the lowest such rank's message.
  void together(const std::function<void()>& work);
};

}  // namespace descent
