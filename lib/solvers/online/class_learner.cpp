#include "solvers/online/class_learner.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "solvers/online/one_row.hpp"

namespace descent::detail {

template <Real T>
ClassLearner<T>::ClassLearner(std::size_t columns, Members members)
    : members_(std::move(members)), row_(columns), offsets_(members_.size()) {}

template <Real T>
MatrixView<T> ClassLearner<T>::row_of(const MatrixView<T>& x, std::size_t i) {
  return x.is_sparse() ? x.slice(i, 1) : row_major(dense_row(x, i, row_.data()), 1, x.columns);
}

template <Real T>
void ClassLearner<T>::find_offsets(const MatrixView<T>& one_row) {
  margins(one_row, offsets_);
  // The leader's rivals are summed on their own scale, which its odds could swamp.
  T& leader = *std::ranges::max_element(offsets_);
  const double first = std::exchange(leader, -std::numeric_limits<T>::infinity());
  const double second = std::ranges::max(offsets_);
  double rivals = 0;
  for (T& odds : offsets_) rivals += odds = static_cast<T>(std::exp(odds - second));
  const double scale = std::exp(second - first);
  for (T& own : offsets_) own = static_cast<T>(-first - std::log1p(scale * (rivals - own)));
  leader = static_cast<T>(-second - std::log(rivals));
}

template <Real T>
bool ClassLearner<T>::learn(const T* row, T target, T weight, T /*offset*/, std::uint64_t index) {
  find_offsets(row_major(row, 1, row_.size()));
  for (std::size_t k = 0; k < members_.size(); ++k) {
    // The first would refuse any row that the others would.
    if (!members_[k]->learn(row, target == static_cast<T>(k), weight, offsets_[k], index))
      return false;
  }
  return true;
}

template <Real T>
void ClassLearner<T>::learn(const Data<T>& chunk, std::uint64_t index) {
  for (std::size_t i = 0; i < chunk.rows(); ++i) {
    const MatrixView<T> row = row_of(chunk.features, i);
    const T weight = weight_of(chunk, i);
    find_offsets(row);
    for (std::size_t k = 0; k < members_.size(); ++k) {
      const T own = chunk.targets[i] == static_cast<T>(k);
      members_[k]->learn({row, {&own, 1}, {&weight, 1}, {&offsets_[k], 1}}, index + i);
    }
  }
}

template <Real T>
void ClassLearner<T>::take_curvature(const Data<T>& rows) {
  const std::size_t count = rows.rows();
  std::vector<T> offsets(checked_product(count, members_.size()));
  for (std::size_t i = 0; i < count; ++i) {
    find_offsets(row_of(rows.features, i));
    for (std::size_t k = 0; k < members_.size(); ++k) offsets[k * count + i] = offsets_[k];
  }
  std::vector<T> own(count);
  for (std::size_t k = 0; k < members_.size(); ++k) {
    for (std::size_t i = 0; i < count; ++i) own[i] = rows.targets[i] == static_cast<T>(k);
    members_[k]->take_curvature({rows.features, own, rows.weights, {&offsets[k * count], count}});
  }
}

template <Real T>
bool ClassLearner<T>::diverged() const {
  return std::ranges::any_of(members_, &Learner<T>::diverged);
}

template <Real T>
T ClassLearner<T>::margin(const T* /*row*/) const {
  return std::numeric_limits<T>::quiet_NaN();
}

template <Real T>
T ClassLearner<T>::margin(const MatrixView<T>& /*one_row*/) const {
  return std::numeric_limits<T>::quiet_NaN();
}

template <Real T>
void ClassLearner<T>::margins(const MatrixView<T>& one_row, std::span<T> out) const {
  for (std::size_t k = 0; k < members_.size(); ++k)
    members_[k]->margins(one_row, out.subspan(k, 1));
}

template <Real T>
void ClassLearner<T>::snapshot(std::span<T> coefficients, std::span<T> intercepts) const {
  const std::size_t columns = row_.size();
  for (std::size_t k = 0; k < members_.size(); ++k)
    members_[k]->snapshot(coefficients.subspan(k * columns, columns), intercepts.subspan(k, 1));
}

template <Real T>
void ClassLearner<T>::transfer(Archive& archive) {
  for (std::size_t k = 0; k < members_.size(); ++k) {
    archive.within("class" + std::to_string(k) + ".",
                   [&](Archive& part) { members_[k]->transfer(part); });
  }
}

template <Real T>
void ClassLearner<T>::resume(std::uint64_t rows) {
  for (const auto& member : members_) member->resume(rows);
}

template <Real T>
void to_probabilities(std::span<T> margins) {
  const T top = std::ranges::max(margins);
  double total = 0;
  for (T& odds : margins) total += odds = std::exp(odds - top);
  for (T& odds : margins) odds = static_cast<T>(odds / total);
}

template class ClassLearner<float>;
template class ClassLearner<double>;
template void to_probabilities(std::span<float>);
template void to_probabilities(std::span<double>);

}  // namespace descent::detail
