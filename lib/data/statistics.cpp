#include "data/statistics.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

#include "data/checks.hpp"
#include "data/gram_accumulator.hpp"
#include "runtime/require.hpp"
#include "runtime/threads.hpp"

// Sums are taken about pivots, values picked from each column, so that an offset costs no digits
// and a constant column sums to exactly zero. They are moved to the mean afterwards.

namespace descent::detail {
namespace {

/// Products of a column's values, summed over a tile, must stay normal numbers.
template <Real T>
constexpr double widest_spread = std::same_as<T, float> ? 1e16 : 1e140;

/// How far a pivot may lie from the mean, in variances, before the sums are taken again.
template <Real T>
constexpr double worst_pivot = std::same_as<T, float> ? 64 : 1e4;

/// Whether each is 0 or 1, by a test that the compiler vectorises.
template <Real T>
bool all_binary(std::span<const T> targets) {
  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t> others = 0;
  for (const T y : targets) others |= std::bit_cast<decltype(others)>(y * (y - 1));
  return others << 1 == 0;  // Only the sign may be set.
}

// These two have no branches, which a wide table would mispredict in every column.

template <Real T>
T median(std::span<const T, 5> v) {
  const auto least = [](T a, T b) { return a < b ? a : b; };
  const auto most = [](T a, T b) { return a > b ? a : b; };
  const T low = most(least(v[0], v[1]), least(v[2], v[3]));
  const T high = least(most(v[0], v[1]), most(v[2], v[3]));
  return most(least(low, high), least(most(low, high), v[4]));
}

template <Real T>
T nearest_zero(std::span<const T, 5> values) {
  std::size_t best = 0;
  for (std::size_t i = 1; i < values.size(); ++i)
    best += (i - best) * static_cast<std::size_t>(std::abs(values[i]) < std::abs(values[best]));
  return values[best];
}

template <Real T>
class StatisticsPass {
 public:
  StatisticsPass(Rows<T>& rows, const TargetDomain& targets, bool with_products,
                 std::size_t threads)
      : rows_(rows),
        targets_(targets),
        threads_(threads),
        extent_(with_products ? GramAccumulator<T>::Extent::products
                              : GramAccumulator<T>::Extent::moments),
        size_(rows.columns() + 2),
        pivots_(size_),
        frame_{.centres = pivots_.data()} {
    statistics_.columns = rows.columns();
    statistics_.small_values.assign(size_, -HUGE_VAL);
  }

  Statistics run() {
    for (int attempt = 1;; ++attempt) {
      sum_local_rows();
      agree_on_storage();
      agree_on_weights();
      find_centres();
      if (move_sums_to_centres() || attempt == 3) break;
      for (std::size_t j = 0; j < size_; ++j)
        set_pivot(j, static_cast<T>(statistics_.centres[j]), statistics_.deviations[j]);
      adopt_pivots();
      gram_->clear();
    }
    check_spreads();
    return std::move(statistics_);
  }

 private:
  double& linear(std::size_t j) {
    return gram_->product(std::max(j, statistics_.ones()), std::min(j, statistics_.ones()));
  }

  /// A sparse column keeps its zeros, unless its values lie far from them, beside their `spread`.
  void set_pivot(std::size_t j, T pivot, double spread) {
    const bool needless = statistics_.sparse && j < statistics_.columns &&
                          std::abs(pivot) < far_from_zero * spread &&
                          !std::ranges::binary_search(statistics_.dense_columns, j);
    pivots_[j] = needless ? 0 : pivot;
  }

  void adopt_pivots() {
    frame_.loss.target_centre = pivots_[statistics_.target()];
    pivoted_.clear();
    for (std::size_t j = 0; statistics_.sparse && j < statistics_.columns; ++j) {
      if (pivots_[j] != 0) pivoted_.push_back(j);
    }
    frame_.centred = {pivoted_.data(), pivoted_.size()};
  }

  /// Counts a block's values, and on the first makes room for their sums.
  void note_storage(const RowBlock<T>& block) {
    const SparseDesign<T>* x = block.x->sparse();
    statistics_.sparse = x != nullptr;
    statistics_.entries += x == nullptr
                               ? block.rows() * statistics_.columns
                               : x->compressed().values_in(block.range.first, block.rows());
    if (gram_) return;
    std::optional<std::size_t> entries;
    if (x != nullptr) {
      entries = divide_up(statistics_.entries, block.rows()) * rows_.block_rows();
      const Compressed<T>& storage = x->compressed().view().sparse;
      for (std::size_t k = 0; k < storage.dense_columns; ++k)
        statistics_.dense_columns.push_back(storage.dense_place(k));
    }
    gram_.emplace(extent_, rows_.block_rows(), statistics_.columns, threads_, entries);
  }

  void agree_on_storage() {
    if (rows_.cluster() == nullptr) return;
    std::array<double, 3> totals{static_cast<double>(statistics_.entries),
                                 statistics_.sparse ? 1.0 : 0.0,
                                 !statistics_.sparse && statistics_.local_rows != 0 ? 1.0 : 0.0};
    rows_.sum_over_ranks(totals);
    if (totals[1] != 0 && totals[2] != 0) throw Error("either every rank must be sparse, or none");
    statistics_.entries = static_cast<std::size_t>(totals[0]);
    statistics_.sparse = totals[1] != 0;
    if (!statistics_.sparse) return;
    std::vector<double> dense(statistics_.columns);
    for (const std::size_t j : std::exchange(statistics_.dense_columns, {})) dense[j] = 1;
    rows_.max_over_ranks(dense);
    for (std::size_t j = 0; j < dense.size(); ++j) {
      if (dense[j] != 0) statistics_.dense_columns.push_back(j);
    }
  }

  void sum_local_rows() {
    statistics_.local_rows = statistics_.entries = weightless_rows_ = 0;
    statistics_.perfect_loss = statistics_.row_offset_size = 0;
    rows_.for_each([&](const RowBlock<T>& block, std::size_t first_row) {
      note_storage(block);

      statistics_.weighted = !block.weights.empty();
      statistics_.has_row_offsets = !block.offsets.empty();
      for (const T offset : block.offsets) statistics_.row_offset_size += std::abs(offset);
      statistics_.local_rows += block.rows();
      weightless_rows_ += static_cast<std::size_t>(std::ranges::count(block.weights, T{0}));
      if (!has_pivots_) choose_pivots(block);

      gram_->add(block, frame_);
      bool sound = check_targets(block);
      // Every NaN, infinity and negative weight ends up in a sum of squares.
      for (std::size_t j = 0; j < size_; ++j) sound &= std::isfinite(gram_->product(j, j));
      if (!sound) reject_bad_values(block, targets_.domain(), first_row);
      for (std::size_t j = 0; !sound && j < size_; ++j) {
        // Finite values overflowed. If the weights did, they are to blame for every column.
        const std::size_t column = (statistics_.ones() + j) % size_;
        if (!std::isfinite(gram_->product(column, column))) reject_spread(column, "large");
      }
    });
    if (!gram_) gram_.emplace(extent_, 0, statistics_.columns, 1);
  }

  /// Takes the median of five rows with weight, spread over the block.
  void choose_pivots(const RowBlock<T>& block) {
    std::array<std::size_t, 5> picks{};
    for (std::size_t i = 0; i < picks.size(); ++i) {
      picks[i] = (2 * i + 1) * block.rows() / (2 * picks.size());
    }
    if (statistics_.weighted) {
      const auto heaviest = std::max_element(block.weights.begin(), block.weights.end());
      if (!(*heaviest > 0 && std::isfinite(*heaviest))) return;
      for (std::size_t& pick : picks) {
        if (!(block.weights[pick] > 0))
          pick = static_cast<std::size_t>(heaviest - block.weights.begin());
      }
      frame_.loss.weight_scale = weight_scale_for(*heaviest);
    }
    std::vector<T> values(size_ * picks.size());
    for (std::size_t i = 0; i < picks.size(); ++i) {
      values[statistics_.target() * picks.size() + i] = block.targets[picks[i]];
      picks[i] += block.range.first;
    }
    block.x->pick_rows(picks, values.data());
    for (std::size_t j = 0; j < size_; ++j) {
      const std::span<const T, picks.size()> v(&values[j * picks.size()], picks.size());
      statistics_.small_values[j] = nearest_zero(v);
      const T middle = median(v);
      // Five values may well lie closer than most. A pivot that is missed costs only a second pass.
      set_pivot(j, middle, 8 * std::abs(middle - statistics_.small_values[j]));
    }
    adopt_pivots();
    has_pivots_ = true;
  }

  /// Whether the targets are in the loss's domain. Also adds up the perfect loss.
  bool check_targets(const RowBlock<T>& block) {
    const Range domain = targets_.domain();
    const bool summing = targets_.has_perfect_loss();
    if (!summing && domain == any_number) return true;
    const bool two_classes = domain.least == 0 && domain.most == 1;
    const Slices slices(block.rows(), summing && !two_classes ? 128 : 2 * sizeof(T));
    std::array<double, 2> totals{};  // Slices with a bad target, and the perfect loss.
    SliceSums(slices.count(), totals.size())
        .add(slices, 1, threads_, totals, [&](std::size_t slice, auto, auto, double* sums) {
          const RowBlock<T> part = block.slice(slices.first(slice), slices.size(slice));
          if (two_classes && all_binary(part.targets)) return;  // Those can be fitted exactly.
          const auto within = [&](T y) { return domain.contains(y); };
          sums[0] += std::ranges::all_of(part.targets, within) ? 0 : 1;
          for (std::size_t i = 0; summing && i < part.rows(); ++i) {
            const double weight =
                part.weights.empty() ? 1 : part.weights[i] * frame_.loss.weight_scale;
            if (weight > 0) sums[1] += weight * targets_.perfect_loss(part.targets[i]);
          }
        });
    statistics_.perfect_loss += totals[1];
    return totals[0] == 0;
  }

  /// Brings every rank's sums to one scale of weights.
  void agree_on_weights() {
    const double own_scale = frame_.loss.weight_scale;
    std::array<double, 4> most{has_pivots_ ? 1 / own_scale : 0, statistics_.weighted ? 1.0 : 0.0,
                               !statistics_.weighted && statistics_.local_rows != 0 ? 1.0 : 0.0,
                               statistics_.has_row_offsets ? 1.0 : 0.0};
    rows_.max_over_ranks(most);
    if (most[1] != 0 && most[2] != 0) throw Error("either every rank must have weights, or none");
    statistics_.weighted = most[1] != 0;
    statistics_.has_row_offsets = most[3] != 0;

    const double change = has_pivots_ ? 1 / most[0] / own_scale : 1;
    if (change != 1) {
      for (double& sum : gram_->sums()) sum *= change;
    }
    std::array<double, 5> totals{static_cast<double>(statistics_.local_rows),
                                 linear(statistics_.ones()), statistics_.perfect_loss * change,
                                 static_cast<double>(weightless_rows_),
                                 statistics_.row_offset_size};
    rows_.sum_over_ranks(totals);
    if (totals[0] == 0) throw Error("there are no rows; there must be at least one");
    if (totals[1] == 0) {
      throw Error("the weight of every row, from row 0 on, is zero; at least one must be positive");
    }
    statistics_.rows = static_cast<std::size_t>(totals[0]);
    statistics_.rows_with_weight = static_cast<std::size_t>(totals[0] - totals[3]);
    statistics_.row_offset_size = totals[4] / totals[0];
    weight_ = totals[1];
    statistics_.perfect_loss = totals[2] / weight_;

    const double scale = totals[0] / weight_ / most[0];
    if (scale > std::numeric_limits<T>::max()) reject_spread(statistics_.ones(), "small");
    statistics_.weight_scale = static_cast<T>(scale);
    statistics_.total_weight = weight_ * (most[0] * statistics_.weight_scale);
  }

  void find_centres() {
    // For each column: the highest pivot, the lowest, and whether it varied about its pivot.
    std::vector<double> most(3 * size_, -std::numeric_limits<double>::infinity());
    for (std::size_t j = 0; has_pivots_ && j < size_; ++j) {
      most[3 * j] = pivots_[j];
      most[3 * j + 1] = -pivots_[j];
      most[3 * j + 2] = gram_->varied(j) ? 1 : 0;
    }
    rows_.max_over_ranks(most);

    if (statistics_.centres.empty()) statistics_.typical_target = most[3 * statistics_.target()];
    statistics_.centres.resize(size_);
    for (std::size_t j = 0; j < size_; ++j) {
      statistics_.centres[j] = linear(j) + (pivots_[j] - most[3 * j]) * linear(statistics_.ones());
    }
    rows_.sum_over_ranks(statistics_.centres);
    varies_.resize(size_);
    for (std::size_t j = 0; j < size_; ++j) {
      statistics_.centres[j] = static_cast<T>(most[3 * j] + statistics_.centres[j] / weight_);
      varies_[j] =
          j != statistics_.ones() && (most[3 * j] != -most[3 * j + 1] || most[3 * j + 2] > 0);
    }
    statistics_.centres[statistics_.ones()] = 0;
  }

  /// Returns false if that cancelled too many digits.
  bool move_sums_to_centres() {
    const std::size_t ones = statistics_.ones();
    const bool with_products = extent_ == GramAccumulator<T>::Extent::products;
    std::vector<double> shifts(size_);
    std::vector<double> linears(size_);
    std::vector<double> squares_before(size_);
    for (std::size_t j = 0; j < size_; ++j) {
      shifts[j] = pivots_[j] - statistics_.centres[j];
      linears[j] = linear(j);
      squares_before[j] = gram_->product(j, j);
    }
    for (std::size_t i = 0; i < size_; ++i) {
      const double moved = linears[i] + shifts[i] * linears[ones];
      for (std::size_t j = with_products || i == statistics_.target() ? 0 : i; j <= i; ++j) {
        gram_->product(i, j) += shifts[i] * linears[j] + shifts[j] * moved;
      }
    }
    for (std::size_t j = 0; j < size_; ++j) linear(j) = linears[j] + shifts[j] * linears[ones];
    rows_.sum_over_ranks(gram_->sums());
    rows_.sum_over_ranks(squares_before);

    statistics_.cancellation = 1;
    statistics_.offsets.resize(size_);
    statistics_.deviations.resize(size_);
    for (std::size_t j = 0; j < size_; ++j) {
      statistics_.offsets[j] = linear(j) / weight_;
      const double variance =
          gram_->product(j, j) / weight_ - statistics_.offsets[j] * statistics_.offsets[j];
      statistics_.deviations[j] = varies_[j] ? std::sqrt(std::max(variance, 0.0)) : 0;
      if (!varies_[j]) continue;
      const double ratio = variance > 0 ? squares_before[j] / weight_ / variance : HUGE_VAL;
      statistics_.cancellation = std::max(statistics_.cancellation, ratio);
    }
    statistics_.target_products.resize(statistics_.columns);
    for (std::size_t j = 0; j < statistics_.columns; ++j)
      statistics_.target_products[j] = gram_->product(statistics_.target(), j) / weight_;
    if (with_products) {
      statistics_.products = Square(size_);
      for (std::size_t i = 0; i < size_; ++i) {
        const double* sums = &gram_->product(i, 0);
        for (std::size_t j = 0; j <= i; ++j) statistics_.products[i][j] = sums[j] * (1 / weight_);
      }
    }
    return statistics_.cancellation <= worst_pivot<T>;
  }

  void check_spreads() const {
    for (std::size_t j = 0; j < size_; ++j) {
      const double spread = statistics_.deviations[j];
      if (spread > widest_spread<T>) reject_spread(j, "large");
      if (varies_[j] && spread < 1 / widest_spread<T>) reject_spread(j, "small");
    }
  }

  [[noreturn]] void reject_spread(std::size_t j, const std::string& size) const {
    const bool feature = j < statistics_.columns;
    const std::string subject = feature                   ? "the feature's values"
                                : j == statistics_.ones() ? "the weights"
                                                          : "the targets";
    const std::string range = to_text(1 / widest_spread<T>) + " to " + to_text(widest_spread<T>);
    throw Error(feature ? Place{.column = j} : Place{},
                subject + " are too " + size + " for " + (sizeof(T) == 4 ? "float" : "double") +
                    " arithmetic; rescale them to a spread of " + range);
  }

  Rows<T>& rows_;
  const TargetDomain& targets_;
  std::size_t threads_;
  typename GramAccumulator<T>::Extent extent_;
  std::size_t size_;
  Buffer<T> pivots_;
  std::vector<std::size_t> pivoted_;  ///< The sparse columns that have one.
  bool has_pivots_ = false;
  Frame<T> frame_;
  std::optional<GramAccumulator<T>> gram_;
  double weight_ = 0;
  std::size_t weightless_rows_ = 0;
  std::vector<bool> varies_;
  Statistics statistics_;
};

}  // namespace

template <Real T>
Statistics take_statistics(Rows<T>& rows, const TargetDomain& targets, bool with_products,
                           std::size_t threads) {
  if (targets.shifts_with_target()) rows.subtract_offsets();
  Statistics statistics = StatisticsPass<T>(rows, targets, with_products, threads).run();
  rows.trust();
  return statistics;
}

template Statistics take_statistics(Rows<float>&, const TargetDomain&, bool, std::size_t);
template Statistics take_statistics(Rows<double>&, const TargetDomain&, bool, std::size_t);

}  // namespace descent::detail
