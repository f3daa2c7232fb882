#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

#include "data/prepared_data.hpp"
#include "runtime/archive.hpp"

namespace descent::detail {

/// Ties a checkpoint to its data: by a hash of every value, or, where ranks would have to talk to
/// make one, by the column statistics that also define the scaling.
template <Real T>
class Fingerprint {
 public:
  void transfer(Archive& archive, PreparedData<T>& data) {
    const Statistics& statistics = data.statistics();
    const auto same = [&](std::uint64_t own) { return archive.exchange(own) == own; };
    Archive::require_same(same(statistics.rows) && same(statistics.columns),
                          "data: the number of rows or columns differs");

    // Another instruction set, or other chunks, round them differently.
    const double tolerance = 256 * std::numeric_limits<T>::epsilon();
    for (std::size_t j = 0; j < statistics.centres.size(); ++j) {
      const double size = std::abs(statistics.centres[j]) + 16 * statistics.deviations[j];
      for (const double own : {statistics.centres[j], statistics.deviations[j]}) {
        Archive::require_same(std::abs(archive.exchange(own) - own) <= tolerance * size,
                              "data: the values differ");
      }
    }

    if (!hash_) hash_ = data.rows().cluster() == nullptr ? data.content_hash() : 0;
    const std::uint64_t saved = archive.exchange(*hash_);
    Archive::require_same(saved == *hash_ || saved == 0 || *hash_ == 0, "data: the values differ");
  }

 private:
  std::optional<std::uint64_t> hash_;
};

}  // namespace descent::detail
