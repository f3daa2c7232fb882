#pragma once

#include <cstddef>
#include <descent/cluster.hpp>
#include <functional>
#include <string_view>

namespace descent::cli {

inline constexpr const char* out_of_memory =
    "out of memory; a fit needs less with --stream, --float32 or fewer features";

/// The processes that run one command: this one alone, or the ranks of a cluster. Commands are
/// written once, against this.
struct Job {
  Cluster* cluster = nullptr;

  [[nodiscard]] std::size_t ranks() const { return cluster == nullptr ? 1 : cluster->size(); }
  [[nodiscard]] std::size_t ranks_on_this_machine() const {
    return cluster == nullptr ? 1 : cluster->ranks_on_this_machine();
  }

  /// The leader alone prints and writes.
  [[nodiscard]] bool leads() const { return cluster == nullptr || cluster->rank() == 0; }

  /// Runs `work` on every rank. If it throws on one, it throws on all.
  void together(const std::function<void()>& work) const;

  /// Runs `work` on the leader. If it throws, it throws on all.
  void on_leader(const std::function<void()>& work) const;

  /// The largest value on any rank.
  [[nodiscard]] double max(double value) const;

  /// The sum of `count` over the ranks before this one.
  [[nodiscard]] std::size_t sum_before(std::size_t count) const;

  /// A line on the leader's standard error.
  void notice(std::string_view text) const;
};

/// Writes "descent: text" to standard error, as one printable line.
void print_message(std::string_view text);

}  // namespace descent::cli
