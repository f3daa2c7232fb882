#include "solvers/online/rule_learner.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/slices.hpp"
#include "solvers/online/one_row.hpp"

namespace descent::detail {

template <Real T>
RuleLearner<T>::RuleLearner(std::size_t columns, const Options& options, const Rule& rule)
    : options_(options),
      family_(make_family(options.loss)),
      columns_(columns),
      scaling_(columns, options.intercept),
      unscaled_(columns, false),
      penalty_(options, {columns}),
      packing_(scaling_.packing(true, 1, !family_->properties().identity_link)),
      loop_(rule, options, {{columns}}, penalty_,
            options.batch_size.value_or(traits_of(rule).batch_size)),
      scale_(columns),
      piece_rows_(round_up(divide_up(first_level_cache / 4, packing_.stride * sizeof(T)), 16)),
      packed_(piece_rows_ * packing_.stride + padded<T>(1)),
      turned_(packed_.size()) {
  const auto* start = std::get_if<Parameters>(&options.initial);
  if (start != nullptr || penalty_.has_bounds()) {
    Vector theta(columns + 1);
    if (start != nullptr) from_parameters(*start, scaling_, theta);
    penalty_.confine(theta);
    loop_.write(theta);
  }
  adopt_scaling();
}

template <Real T>
bool RuleLearner<T>::learn(const T* row, T target, T weight, T offset, std::uint64_t /*index*/) {
  const Data<T> one{
      row_major(row, 1, columns_), {&target, 1}, {&weight, 1}, {&offset, offset == 0 ? 0UZ : 1}};
  // Packing doubles as the check: with weight, a finite norm means that every feature is finite.
  const bool sound = std::isfinite(pack(one)) && weight > 0;
  if (!sound && !std::all_of(row, row + columns_, [](T value) { return std::isfinite(value); }))
    return false;
  learn_packed(one);
  return true;
}

template <Real T>
void RuleLearner<T>::learn(const Data<T>& chunk, std::uint64_t /*index*/) {
  for (std::size_t first = 0; first < chunk.rows();) {
    const std::size_t room = options_.standardize ? scale_.room() : piece_rows_;
    Data<T> piece = chunk.slice(first, std::min({chunk.rows() - first, piece_rows_, room}));
    if (piece.features.is_sparse()) {
      piece.features = scatter(piece.features);
    } else if (options_.standardize && piece.features.layout == Layout::column_major) {
      piece.features = turn_to_rows(piece);
    }
    first += piece.rows();
    pack(piece);
    learn_packed(piece);
  }
}

template <Real T>
bool RuleLearner<T>::diverged() const {
  return !std::isfinite(loop_.theta().front() + loop_.theta().back());
}

template <Real T>
T RuleLearner<T>::margin(const T* row) const {
  return kernels_.packed_dot(row, columns_, packing_, loop_.theta().data()) +
         scaling_.target_centre;
}

template <Real T>
T RuleLearner<T>::margin(const MatrixView<T>& one_row) const {
  const auto slope = [&](std::size_t j) {
    return static_cast<long double>(loop_.theta()[j]) * scaling_.factors[j];
  };
  long double sum = slope(columns_) + scaling_.target_centre;
  for (std::size_t j = 0; j < columns_; ++j) sum -= slope(j) * scaling_.centres[j];
  for_each_stored(one_row, 0, [&](std::size_t j, T x) { sum += slope(j) * x; });
  return static_cast<T>(sum);
}

template <Real T>
void RuleLearner<T>::snapshot(std::span<T> coefficients, std::span<T> intercepts) const {
  const std::span<const T> theta = loop_.theta();
  intercepts[0] = change_coordinates(scaling_, theta, theta.back(), UserUnits{}, coefficients);
}

template <Real T>
MatrixView<T> RuleLearner<T>::scatter(const MatrixView<T>& x) {
  for (std::size_t i = 0; i < x.rows; ++i) dense_row(x, i, &turned_[i * packing_.stride]);
  return row_major(turned_.data(), x.rows, columns_, packing_.stride);
}

template <Real T>
T RuleLearner<T>::pack(const Data<T>& piece) {
  DenseBlock<T> block = to_block(piece);
  block.offsets = piece.offsets.data();
  packing_.offsets = !piece.offsets.empty();
  return kernels_.pack(block, {nullptr, piece.rows(), 0}, packing_, packed_.data());
}

template <Real T>
MatrixView<T> RuleLearner<T>::turn_to_rows(const Data<T>& piece) {
  const Packing<T> plain = unscaled_.packing(true, 1);
  kernels_.pack(to_block(piece), {nullptr, piece.rows(), 0}, plain, turned_.data());
  return row_major(turned_.data(), piece.rows(), columns_, plain.stride);
}

template <Real T>
void RuleLearner<T>::learn_packed(const Data<T>& piece) {
  if (!options_.standardize || scale_.ready()) {
    loop_.advance({packed_.data(),
                   packing_.stride,
                   columns_ + 1,
                   !piece.weights.empty(),
                   {nullptr, piece.rows(), 0},
                   packing_.offsets});
  }
  for (std::size_t i = 0; options_.standardize && i < piece.rows(); ++i) {
    const T weight = weight_of(piece, i);
    if (weight == 0) continue;
    // The intercept starts from the targets' mean, which under a log link is per unit of exposure.
    const T offset = loop_.rule().updates() != 0 ? 0 : offset_of(piece, i);
    const T target = offset == 0 ? piece.targets[i] : piece.targets[i] * std::exp(-offset);
    if (scale_.add(piece.features.slice(i, 1).data, target, weight) && scale_.ready())
      follow_stream();
  }
}

template <Real T>
void RuleLearner<T>::follow_stream() {
  rescale();
  const LossProperties properties = family_->properties();
  T& bias = loop_.theta().back();
  if (options_.intercept && loop_.rule().updates() == 0 &&
      !std::holds_alternative<Parameters>(options_.initial)) {
    // A few rows may all lie at the edge of the domain, where the best margin is infinite.
    const double margin = properties.classifies ? 0 : family_->link(scale_.mean(columns_), 0);
    bias = static_cast<T>(std::isfinite(margin) ? margin - scaling_.target_centre : 0);
  }
  if (options_.intercept && properties.identity_link) {
    // Keeps the bias small, so that small steps are not lost to the target's offset.
    const T centre = scaling_.target_centre + bias;
    bias -= centre - std::exchange(scaling_.target_centre, centre);
  }
  adopt_scaling();
}

/// Moves the scaling to the stream's, and the parameters with it, so that no prediction changes.
template <Real T>
void RuleLearner<T>::rescale() {
  const std::span<T> theta = loop_.theta();
  long double bias = theta.back();
  for (std::size_t j = 0; j < columns_; ++j) {
    const double mean = scale_.mean(j);
    const double spread =
        options_.intercept ? scale_.spread(j) : std::hypot(scale_.spread(j), mean);
    const double slope = double{theta[j]} * scaling_.factors[j];
    const auto centre = static_cast<T>(options_.intercept ? mean : 0);
    // A column that has never varied is left out, unless the starting model uses it.
    const auto factor = static_cast<T>(spread > 0   ? 1 / spread
                                       : slope == 0 ? 0
                                                    : scaling_.factors[j]);
    if (std::isfinite(factor)) scaling_.move_column(j, centre, factor, theta[j], bias);
  }
  theta.back() = static_cast<T>(bias);
}

template <Real T>
void RuleLearner<T>::adopt_scaling() {
  packing_.target_centre = scaling_.target_centre;
  for (std::size_t j = 0; penalty_.any() && j < columns_; ++j)
    penalty_.rescale(j, scaling_.factors[j]);
  loop_.adopt(penalty_);
}

template <Real T>
void RuleLearner<T>::transfer(Archive& archive) {
  archive.field("scaling.centres", scaling_.centres);
  archive.field("scaling.factors", scaling_.factors);
  archive.field("scaling.target_centre", scaling_.target_centre);
  loop_.transfer(archive);
  scale_.transfer(archive);
}

template class RuleLearner<float>;
template class RuleLearner<double>;

}  // namespace descent::detail
