// ensmallen's SGD and Adam, on a least-squares function that copies and allocates nothing.

#include <algorithm>
#include <ensmallen.hpp>
#include <numeric>
#include <random>

#include "race/worker.hpp"

namespace race {
namespace {

// NOLINTBEGIN(readability-identifier-naming): ensmallen names the methods.
template <class T>
class LeastSquares {
 public:
  explicit LeastSquares(Problem<T>& problem)
      : x_(problem.x(Layout::row_major)), y_(problem.y()), order_(problem.rows) {
    std::ranges::iota(order_, 0UZ);
  }

  [[nodiscard]] std::size_t NumFunctions() const { return order_.size(); }

  // Armadillo's own shuffle sorts, and moving the rows themselves would cost a pass.
  void Shuffle() { std::shuffle(order_.begin(), order_.end(), random_); }

  // Plain vector loops: on single rows they beat Armadillo's expressions and its calls to BLAS.
  T EvaluateWithGradient(const arma::Mat<T>& theta, std::size_t first, arma::Mat<T>& gradient,
                         std::size_t count) {
    const std::size_t k = x_.columns;
    const T* w = theta.memptr();
    T* g = gradient.zeros().memptr();
    const T share = 1 / static_cast<T>(count);
    T loss = 0;
    for (const std::uint32_t i : std::span{order_}.subspan(first, count)) {
      const T* row = x_.data + i * x_.stride;
      T dot = 0;
#pragma omp simd reduction(+ : dot)
      for (std::size_t j = 0; j < k; ++j) dot += row[j] * w[j];
      const T r = dot + w[k] - y_[i];
      const T scaled = share * r;
#pragma omp simd
      for (std::size_t j = 0; j < k; ++j) g[j] += scaled * row[j];
      g[k] += scaled;
      loss += r * r / 2;
    }
    return loss;
  }

  // SGD calls it only for ExactObjective(), which is off.
  T Evaluate(const arma::Mat<T>& theta, std::size_t first, std::size_t count) {
    arma::Mat<T> unused(arma::size(theta));
    return EvaluateWithGradient(theta, first, unused, count);
  }

 private:
  MatrixView<T> x_;
  std::span<const T> y_;
  std::vector<std::uint32_t> order_;
  std::mt19937_64 random_{x_.rows};
};
// NOLINTEND(readability-identifier-naming)

template <class Optimizer, class T>
Form epochs(Problem<T>& problem) {
  const auto optimizer = std::make_shared<Optimizer>(problem.rate, problem.batch);
  optimizer->Tolerance() = -1;
  optimizer->ResetPolicy() = false;
  if constexpr (std::is_same_v<Optimizer, ens::Adam>) optimizer->Epsilon() = adam_epsilon;
  const auto function = std::make_shared<LeastSquares<T>>(problem);
  const auto theta = std::make_shared<arma::Mat<T>>(problem.columns + 1, 1, arma::fill::zeros);
  const auto run = [=](std::size_t repeats) {
    optimizer->MaxIterations() = repeats * function->NumFunctions();  // It counts rows.
    optimizer->Optimize(*function, *theta);
  };
  run(1);  // It shuffles after each epoch, so the first is in stored order.
  return {"rows", {theta->begin(), theta->end()}, run};
}

}  // namespace
}  // namespace race

int main() {
  using namespace race;
  const std::string version =
      "ensmallen " + ens::version::as_string() + ", Armadillo " + arma::arma_version::as_string();
  return serve(version, [](auto& problem) {
    return Forms{problem.work == "adam" ? epochs<ens::Adam>(problem)
                                        : epochs<ens::StandardSGD>(problem)};
  });
}
