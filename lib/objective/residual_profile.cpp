#include "objective/residual_profile.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace descent::detail {
namespace {

/// Octave k holds sizes below 2ᵏ units, and the last holds all the rest. A bin is an octave with
/// the residual's sign.
constexpr int last_octave = 127;

/// Four times the median size is 2.7 deviations of normal noise, so little of that is cut off.
constexpr int ordinary_octaves_past_median = 2;

/// The sums: three for each bin, then three over all rows.
constexpr std::size_t weight_of(int bin) { return 3 * static_cast<std::size_t>(bin + last_octave); }
constexpr std::size_t residual_of(int bin) { return weight_of(bin) + 1; }
constexpr std::size_t loss_of(int bin) { return weight_of(bin) + 2; }
constexpr std::size_t change_sum = weight_of(last_octave + 1);
constexpr std::size_t move_sum = change_sum + 1;
constexpr std::size_t squared_move_sum = change_sum + 2;

/// A row's scalar work, as bytes to read.
constexpr std::size_t row_work = 128;

}  // namespace

template <Real T>
ResidualProfile<T>::ResidualProfile(PreparedData<T>& data, const Family& family, double corner,
                                    T target_centre)
    : data_(data),
      family_(family),
      corner_(corner),
      unit_(std::ldexp(corner, -ordinary_octaves_past_median)),
      sums_(squared_move_sum + 1),
      slice_sums_(
          Slices(data.rows().block_rows(), data.statistics().template row_bytes<T>() + row_work)
              .count(),
          sums_.size()) {
  if (corner == 0) unit_ = spread_of_targets(target_centre);
}

/// The median distance from one target to those that differ from it, to within a factor of 2. Ties
/// would make a plain median 0, and every other target an outlier.
template <Real T>
double ResidualProfile<T>::spread_of_targets(T target_centre) {
  const double deviation = data_.statistics().deviations[data_.statistics().target()];
  if (deviation == 0) return target_centre == 0 ? 1 : std::abs(target_centre);
  constexpr int octaves_above = 24;  // No row with any weight is more deviations away.
  unit_ = std::ldexp(deviation, octaves_above - last_octave);
  measure(0, target_centre);
  return std::ldexp(unit_, octave_holding((1 + sums_[weight_of(0)]) / 2));
}

template <Real T>
int ResidualProfile<T>::octave_of(double size) const {
  // The exponent's bits, which also put a NaN in the last octave.
  const auto exponent = static_cast<int>(std::bit_cast<std::uint64_t>(size / unit_) >> 52);
  return std::clamp(exponent - 1022, 0, last_octave);
}

template <Real T>
void ResidualProfile<T>::add_row(double target, double weight, double before, double now,
                                 double* sums) const {
  const double residual = target - now;
  const int bin = (residual < 0 ? -1 : 1) * octave_of(std::abs(residual));
  sums[weight_of(bin)] += weight;
  sums[residual_of(bin)] += weight * residual;
  sums[loss_of(bin)] += weight * family_.residual_loss(residual);
  if (now == before) return;

  // Past both margins' corners, a farther target adds the same to both losses.
  const double near =
      std::min(std::max(target, std::min(before, now) - corner_), std::max(before, now) + corner_);
  sums[change_sum] +=
      weight * (family_.residual_loss(near - now) - family_.residual_loss(near - before));
  sums[move_sum] += weight * std::abs(now - before);
  sums[squared_move_sum] += weight * (now - before) * (now - before);
}

template <Real T>
void ResidualProfile<T>::sum_rows(T target_centre, auto margins) {
  const Statistics& statistics = data_.statistics();
  std::ranges::fill(sums_, 0.0);
  data_.rows().for_each([&](const RowBlock<T>& block, auto) {
    const Slices slices(block.rows(), block.x->row_bytes() + row_work, slice_sums_.capacity());
    const auto add_slice = [&](std::size_t slice, auto, auto, double* sums) {
      std::array<T, max_tile_rows> before{};
      std::array<T, max_tile_rows> now{};
      for (std::size_t done = 0; done < slices.size(slice); done += now.size()) {
        const RowBlock<T> tile = block.slice(slices.first(slice) + done,
                                             std::min(now.size(), slices.size(slice) - done));
        margins(tile, before.data(), now.data());
        for (std::size_t i = 0; i < tile.rows(); ++i) {
          const double weight =
              tile.weights.empty() ? 1 : tile.weights[i] * statistics.weight_scale;
          if (weight > 0)
            add_row(double{tile.targets[i]} - target_centre, weight, before[i], now[i], sums);
        }
      }
    };
    slice_sums_.add(slices, 1, data_.threads(), sums_, add_slice);
  });
  data_.rows().sum_over_ranks(sums_);
  for (double& sum : sums_) sum /= statistics.total_weight;
}

template <Real T>
void ResidualProfile<T>::measure(double margin, T target_centre) {
  sum_rows(target_centre, [&](const RowBlock<T>& tile, T* before, T* now) {
    std::fill_n(before, tile.rows(), static_cast<T>(margin));
    std::fill_n(now, tile.rows(), static_cast<T>(margin));
  });
}

template <Real T>
void ResidualProfile<T>::measure(const LinearPredictor<T>& before, const LinearPredictor<T>& now,
                                 T target_centre) {
  sum_rows(target_centre, [&](const RowBlock<T>& tile, T* margins_before, T* margins_now) {
    tile.x->margins(tile.range, {&before, 1}, margins_before, 0);
    tile.x->margins(tile.range, {&now, 1}, margins_now, 0);
  });
}

template <Real T>
double ResidualProfile<T>::median() const {
  int bin = -last_octave;
  for (double weight = sums_[weight_of(bin)]; weight < 0.5 && bin < last_octave;)
    weight += sums_[weight_of(++bin)];
  return sums_[residual_of(bin)] / sums_[weight_of(bin)];
}

template <Real T>
int ResidualProfile<T>::octave_holding(double share) const {
  int octave = 0;
  for (double weight = sums_[weight_of(0)]; weight < share && octave < last_octave;) {
    ++octave;
    weight += sums_[weight_of(octave)] + sums_[weight_of(-octave)];
  }
  return octave;
}

template <Real T>
double ResidualProfile<T>::median_size() const {
  return std::ldexp(unit_, octave_holding(0.5));
}

template <Real T>
int ResidualProfile<T>::last_ordinary_octave(double reach) const {
  return std::max(octave_holding(0.5), octave_of(reach)) + ordinary_octaves_past_median;
}

template <Real T>
double ResidualProfile<T>::winsorised_mean() const {
  const int last = last_ordinary_octave(0);
  double mean = 0;
  for (int bin = -last_octave; bin <= last_octave; ++bin) {
    mean += std::abs(bin) <= last
                ? sums_[residual_of(bin)]
                : sums_[weight_of(bin)] * std::copysign(std::ldexp(unit_, last), bin);
  }
  return mean;
}

template <Real T>
double ResidualProfile<T>::ordinary_loss(double reach) const {
  const int last = last_ordinary_octave(reach);
  const double stand_in = family_.residual_loss(
      std::max(median_size(), std::ldexp(reach, ordinary_octaves_past_median)));
  double mean = 0;
  for (int bin = -last_octave; bin <= last_octave; ++bin)
    mean += std::abs(bin) <= last ? sums_[loss_of(bin)] : sums_[weight_of(bin)] * stand_in;
  return mean;
}

template <Real T>
double ResidualProfile<T>::loss_change() const {
  return sums_[change_sum];
}

template <Real T>
double ResidualProfile<T>::movement() const {
  return sums_[move_sum] > 0 ? sums_[squared_move_sum] / sums_[move_sum] : 0;
}

template class ResidualProfile<float>;
template class ResidualProfile<double>;

}  // namespace descent::detail
