#pragma once

#include <string>
#include <utility>

#include "data/scaling.hpp"
#include "linalg/vectors.hpp"
#include "runtime/archive.hpp"

namespace descent::detail {

/// θ together with its coordinates, which Auto may change as it goes.
struct Position {
  Vector theta;
  Coordinates coordinates;

  /// False after a checkpoint that has θ alone, which is then in the standard coordinates.
  bool has_coordinates = true;

  void transfer(Archive& archive, const std::string& name) {
    archive.field(name, theta);
    archive.optional(has_coordinates, [&](Archive& part) {
      part.field(name + ".centres", coordinates.centres);
      part.field(name + ".factors", coordinates.factors);
      part.field(name + ".target_centre", coordinates.target_centre);
    });
  }

  void resume(const Coordinates& standard) {
    if (!std::exchange(has_coordinates, true)) coordinates = standard;
  }

  template <Real T>
  [[nodiscard]] Model<T> model(const Loss& loss) const {
    Model<T> made{.loss = loss};
    to_model(coordinates, ConstSpan(theta), made);
    return made;
  }
};

}  // namespace descent::detail
