#include "objective/gram_shortcut.hpp"

#include <algorithm>
#include <cmath>

namespace descent::detail {
namespace {

/// Beyond this XᵀX leaves the caches, and the room to make it is no longer small.
constexpr std::size_t most_shortcut_columns = 512;

/// How many times the loss the quadratic's terms may be.
template <Real T>
constexpr double most_cancellation = std::same_as<T, float> ? 8 : 1e5;

}  // namespace

template <Real T>
GramShortcut<T>::GramShortcut(Problem<T>& problem, const Options& options) : problem_(problem) {
  const Statistics& statistics = problem.statistics();
  enabled_ = options.gram_shortcut && problem.properties().quadratic &&
             statistics.columns <= most_shortcut_columns && statistics.rows >= 2 * problem.size();
  // XᵀX costs about a pass for every 16 columns. Spend half that before buying it.
  first_shortcut_epoch_ = statistics.products.empty() ? 2 + statistics.columns / 32 : 0;
  if (enabled_ || !statistics.products.empty()) {
    gram_ = Square(padded<double>(problem.size() + 1));
    padded_in_ = Buffer<double>(problem.size());
    padded_out_ = Buffer<double>(problem.size());
  }
  if (!enabled_) return;
  if (statistics.products.empty()) problem.reserve_products();
  change_ = product_ = anchor_ = anchor_gradient_ = Vector(problem.size());
}

template <Real T>
void GramShortcut<T>::multiply(ConstSpan vector, Span out) {
  if (!has_gram_) {
    problem_.gram(gram_);
    std::fill_n(gram_[out.size()], gram_.size(), 0.0);  // The target's row.
    for (std::size_t j = 0; j < out.size(); ++j) gram_[j][j] /= 2;
    has_gram_ = true;
  }
  const Kernels<double>& kernels = active_kernels<double>();
  std::ranges::copy(vector, padded_in_.begin());
  kernels.symmetric_product({gram_[0], gram_.stride(), round_up(out.size(), kernels.lanes)},
                            padded_in_.data(), padded_out_.data());
  std::ranges::copy(padded_out_, out.begin());
}

template <Real T>
void GramShortcut<T>::gram_product(ConstSpan vector, Span out) {
  if (problem_.statistics().products.empty()) return problem_.gram_product(vector, out);
  multiply(vector, out);
}

template <Real T>
double GramShortcut<T>::loss(std::size_t epochs, ConstSpan theta, Span gradient) {
  estimated_ = false;
  if (!enabled_ || epochs < first_shortcut_epoch_) return problem_.loss(theta, gradient);

  if (anchor_loss_ >= 0) {
    for (std::size_t j = 0; j < theta.size(); ++j) change_[j] = theta[j] - anchor_[j];
    multiply(change_, product_);
    double loss = anchor_loss_;
    double terms = anchor_loss_;
    for (std::size_t j = 0; j < theta.size(); ++j) {
      loss += change_[j] * (anchor_gradient_[j] + product_[j] / 2);
      terms += change_[j] * change_[j] * problem_.mean_squares()[j];
    }
    // Below the rounding floor, a pass would be no more accurate.
    const double limit = terms / most_cancellation<T>;
    if (loss >= limit || problem_.rounding_floor(theta, loss) >= limit) {
      for (std::size_t j = 0; j < gradient.size(); ++j)
        gradient[j] = anchor_gradient_[j] + product_[j];
      estimated_ = true;
      return std::max(loss, 0.0);
    }
  }
  anchor_loss_ = problem_.loss(theta, anchor_gradient_);
  std::ranges::copy(theta, anchor_.begin());
  std::copy_n(anchor_gradient_.begin(), gradient.size(), gradient.begin());
  return anchor_loss_;
}

template <Real T>
void GramShortcut<T>::transfer(Archive& archive) {
  bool anchored = anchor_loss_ >= 0;
  archive.optional(anchored, [&](Archive& part) {
    part.field("shortcut.anchor", anchor_);
    part.field("shortcut.gradient", anchor_gradient_);
    part.field("shortcut.loss", anchor_loss_);
  });
  if (!anchored) anchor_loss_ = -1;
}

template class GramShortcut<float>;
template class GramShortcut<double>;

}  // namespace descent::detail
