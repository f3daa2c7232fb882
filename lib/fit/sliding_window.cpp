#include <algorithm>
#include <cmath>
#include <descent/error.hpp>
#include <descent/sliding_window.hpp>
#include <limits>

#include "solvers/online/window_fit.hpp"

namespace descent {

template <Real T>
SlidingWindow<T>::SlidingWindow(std::size_t columns, std::size_t capacity, bool intercept) {
  if (capacity == 0) throw Error("capacity is 0; it must be at least 1");
  detail::checked_product(std::max(columns, capacity), 64);
  window_ = std::make_unique<detail::WindowFit>(columns, capacity, intercept);
}

template <Real T>
SlidingWindow<T>::SlidingWindow(SlidingWindow&&) noexcept = default;
template <Real T>
SlidingWindow<T>& SlidingWindow<T>::operator=(SlidingWindow&&) noexcept = default;
template <Real T>
SlidingWindow<T>::~SlidingWindow() = default;

template <Real T>
Update SlidingWindow<T>::add(std::span<const T> row, T target, T weight, T offset) noexcept {
  if (row.size() != window_->columns()) return Update::wrong_size;
  // Squares must be finite too, with room for their sums.
  const auto usable = [](double value) { return std::abs(value) <= 1e100; };
  if (!std::ranges::all_of(row, usable) || !usable(target) || !usable(weight) || !usable(offset))
    return Update::not_finite;
  if (weight < 0) return Update::bad_weight;
  window_->add(row.data(), double{target} - offset, weight);
  return Update::ok;
}

template <Real T>
bool SlidingWindow<T>::drop() noexcept {
  if (window_->rows() == 0) return false;
  window_->drop();
  return true;
}

template <Real T>
T SlidingWindow<T>::predict(std::span<const T> row, T offset) noexcept {
  if (row.size() != window_->columns()) return std::numeric_limits<T>::quiet_NaN();
  return static_cast<T>(window_->fit().margin(row.data()) + offset);
}

template <Real T>
void SlidingWindow<T>::snapshot(Model<T>& model) {
  model.coefficients.resize(window_->columns());
  model.intercept = window_->fit().snapshot(std::span(model.coefficients));
  model.intercepts.clear();
  model.loss = Squared{};
}

template <Real T>
Model<T> SlidingWindow<T>::model() {
  Model<T> model;
  snapshot(model);
  return model;
}

template <Real T>
std::size_t SlidingWindow<T>::rows() const noexcept {
  return window_->rows();
}

template class SlidingWindow<float>;
template class SlidingWindow<double>;

}  // namespace descent
