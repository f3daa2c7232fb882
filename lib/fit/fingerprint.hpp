#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

#include "data/examples.hpp"
#include "train/archive.hpp"

namespace descent::detail {

/// Ties a checkpoint to its data: by a hash of every value, or, where ranks would have to talk to
/// make one, by the column statistics that also define the scaling.
template <Real T>
class Fingerprint {
 public:
  void transfer(Archive& archive, Examples<T>& examples) {
    const Survey& survey = examples.survey();
    const auto same = [&](std::uint64_t own) { return archive.exchange(own) == own; };
    Archive::require_same(same(survey.rows) && same(survey.columns),
                          "data: the number of rows or columns differs");

    // Another instruction set, or other chunks, round them differently.
    const double tolerance = 256 * std::numeric_limits<T>::epsilon();
    for (std::size_t j = 0; j < survey.centres.size(); ++j) {
      const double size = std::abs(survey.centres[j]) + 16 * survey.deviations[j];
      for (const double own : {survey.centres[j], survey.deviations[j]}) {
        Archive::require_same(std::abs(archive.exchange(own) - own) <= tolerance * size,
                              "data: the values differ");
      }
    }

    if (!hash_) hash_ = examples.rows().cluster() == nullptr ? examples.content_hash() : 0;
    const std::uint64_t saved = archive.exchange(*hash_);
    Archive::require_same(saved == *hash_ || saved == 0 || *hash_ == 0, "data: the values differ");
  }

 private:
  std::optional<std::uint64_t> hash_;
};

}  // namespace descent::detail
