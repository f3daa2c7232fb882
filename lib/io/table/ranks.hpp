#pragma once

#include <descent/cluster.hpp>
#include <functional>
#include <vector>

#include "io/table/profile.hpp"

namespace descent::io {

/// The ranks that read one table, or this process alone. Every call is collective.
class Ranks {
 public:
  explicit Ranks(Cluster* cluster)
      : cluster_(cluster != nullptr && cluster->size() > 1 ? cluster : nullptr) {}

  [[nodiscard]] std::size_t rank() const { return cluster_ != nullptr ? cluster_->rank() : 0; }
  [[nodiscard]] std::size_t size() const { return cluster_ != nullptr ? cluster_->size() : 1; }

  /// As Cluster::together.
  void together(const std::function<void()>& work) const;

  /// Each rank's value, in one round.
  [[nodiscard]] std::vector<double> gather(double value) const;

  /// Gives every rank the value of rank 0.
  void share(Header& header) const;

  /// Replaces each rank's profile by that of all, in one round for each rank.
  void merge(const Plan& plan, Profile& profile) const;

 private:
  Cluster* cluster_;
};

}  // namespace descent::io
