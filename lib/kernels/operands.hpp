#pragma once

#include <cstddef>

// Rows, predictors and losses as all the kernels take them. It is plain data, as table.hpp is.
namespace descent::detail {

/// Rows as the caller stores them.
template <class T>
struct DenseBlock {
  const T* x;
  std::size_t rows;
  std::size_t columns;
  std::size_t stride;
  bool row_major;
  const T* targets;            ///< Null stands for zeros.
  const T* weights;            ///< Null stands for ones.
  const T* offsets = nullptr;  ///< Added to the margins that meet a loss. Null stands for zeros.
};

/// The columns whose centre may be other than zero, rising. Only sparse data needs them listed.
struct CentredColumns {
  const std::size_t* first = nullptr;
  std::size_t count = 0;
};

/// z = Σ slopes[j] (x[j] − centres[j]) + bias.
template <class T>
struct LinearPredictor {
  const T* slopes;
  const T* centres;  ///< Null stands for zeros.
  T bias;
  bool sparse = false;  ///< Whether to leave unread the columns whose slope is zero.
  CentredColumns centred{};
};

template <class T>
struct LossSpec {
  std::size_t index;     ///< In the Loss variant.
  T constant = 0;        ///< The loss's own, if it has one.
  T target_centre = 0;   ///< Subtracted from each raw target.
  T weight_scale = 1;    ///< Multiplies each raw weight.
  T tail_curvature = 0;  ///< What a loss that turns linear lends the rows just past its corner.
  T rounding =
      0;  ///< If not 0, a loss's kink is rounded over this width, and the loss scaled by it.
  bool proportions = false;  ///< Whether a classifier's targets may lie between its classes.
};

/// The margin past which a row that only infinity would fit has no loss, slope or curvature left.
template <class T>
inline constexpr double saturation = sizeof(T) == 4 ? 40 : 300;

/// A tile of rows on its way through the loss. Its buffers are padded to whole vectors, and hold
/// one output after another.
template <class T>
struct LossTile {
  std::size_t rows;
  const T* targets;            ///< Null stands for zeros.
  const T* weights;            ///< Null stands for ones.
  T* margins;                  ///< Replaced by the weighted slopes.
  T* curvatures;               ///< Weighted; null if they are not wanted.
  const T* offsets = nullptr;  ///< Added to the margins. Null stands for zeros.
};

/// How a pass walks a block. It changes the rounding, so it must not depend on the threads.
struct Tiling {
  std::size_t rows;  ///< A multiple of 16, at most max_tile_rows.
  bool prefetch;
  std::size_t strip_bytes = 0;    ///< Sweep column-major tiles this much of each column at a time.
  std::size_t columns_ahead = 0;  ///< Request the column this far on, unless it is 0.

  /// Whether columns that are read side by side come from far apart, as cards are dealt. Short ones
  /// then form a few long streams, which hardware follows with no requests.
  bool dealt = false;
};

inline constexpr std::size_t max_tile_rows = 2048;

/// What a sweep adds to, in weighted sums over the rows. Null parts are skipped.
template <class T>
struct SweepOutput {
  double* loss;      ///< Above the loss of perfect predictions.
  double* gradient;  ///< One for each centred column, then one for the bias.
  T* curvatures;     ///< Written, not added: one for each row, padded to whole vectors.
};

}  // namespace descent::detail
