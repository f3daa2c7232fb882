#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

#include "data/prepared_data.hpp"
#include "runtime/archive.hpp"

namespace descent::detail {

/// Ties a checkpoint to its data: by a hash of every value, or, where ranks would have to talk to
/// make one, by the columns' statistics.
template <Real T>
class Fingerprint {
 public:
  void transfer(Archive& archive, PreparedData<T>& data) {
    const Statistics& statistics = data.statistics();
    Archive::require_same(archive.matches("data.rows", statistics.rows) &&
                              archive.matches("data.columns", statistics.columns),
                          "data: the number of rows or columns differs");

    // Another instruction set, or other chunks, round them differently.
    const double tolerance = 256 * std::numeric_limits<T>::epsilon();
    const auto size = [&](std::size_t j) {
      return std::abs(statistics.centres[j]) + 16 * statistics.deviations[j];
    };
    const auto centres = archive.exchange("data.centres", statistics.centres);
    const auto deviations = archive.exchange("data.deviations", statistics.deviations);
    for (std::size_t j = 0; j < centres.size(); ++j) {
      const double limit = tolerance * size(j);
      Archive::require_same(std::abs(centres[j] - statistics.centres[j]) <= limit &&
                                std::abs(deviations[j] - statistics.deviations[j]) <= limit,
                            "data: the values differ");
    }

    // Neither of those sees offsets, or two balanced classes that have changed places.
    bool present = true;
    std::vector<double> products = statistics.target_products;
    double offsets = statistics.row_offset_size;
    archive.optional(present, [&](Archive& part) {
      products = part.exchange("data.target_products", products);
      offsets = part.exchange("data.offsets", offsets);
    });

    for (std::size_t j = 0; j < products.size(); ++j) {
      const double limit = tolerance * size(j) * size(statistics.target());
      Archive::require_same(std::abs(products[j] - statistics.target_products[j]) <= limit,
                            "data: the targets differ");
    }
    Archive::require_same(
        std::abs(offsets - statistics.row_offset_size) <= std::sqrt(tolerance) * offsets,
        "data: the offsets differ");

    if (!hash_) hash_ = data.rows().cluster() == nullptr ? data.content_hash() : 0;
    const std::uint64_t saved = archive.exchange("data.hash", *hash_);
    Archive::require_same(saved == *hash_ || saved == 0 || *hash_ == 0, "data: the values differ");
  }

 private:
  std::optional<std::uint64_t> hash_;
};

}  // namespace descent::detail
