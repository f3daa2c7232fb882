// Softmax loss and its gradient as two OpenBLAS GEMMs, with Eigen's vector arithmetic between them.

#include <cblas.h>

#include <Eigen/Core>
#include <algorithm>

#include "race/worker.hpp"

namespace race {
namespace {

template <class T>
class SoftmaxPass {
 public:
  SoftmaxPass(const MatrixView<T>& x, std::span<const T> y, std::size_t classes)
      : x_(x), y_(y), z_(static_cast<Eigen::Index>(x.rows), static_cast<Eigen::Index>(classes)) {}

  /// Both arrays hold class after class, each with its intercept last. Returns the loss.
  double evaluate(const T* theta, T* gradient) {
    const auto rows = static_cast<int>(x_.rows);
    const auto columns = static_cast<int>(x_.columns);
    const auto classes = static_cast<int>(z_.cols());
    const bool by_row = x_.layout == Layout::row_major;
    const T share = T{1} / static_cast<T>(rows);
    gemm(by_row, rows, classes, columns, 1, theta, columns + 1, z_.data(), rows);
    double loss = 0;
    for (int k = 0; k < classes; ++k) gradient[k * (columns + 1) + columns] = 0;
    for (int first = 0; first < rows; first += tile)
      loss += to_slopes(first, std::min(tile, rows - first), theta + columns, gradient + columns);
    for (int k = 0; k < classes; ++k) gradient[k * (columns + 1) + columns] *= share;
    gemm(!by_row, columns, classes, rows, share, z_.data(), rows, gradient, columns + 1);
    return loss / rows;
  }

 private:
  static constexpr int tile = 256;  // Rows whose margins stay in cache through the softmax.
  using Column = Eigen::Array<T, Eigen::Dynamic, 1, 0, tile>;

  /// C = scale X B, or the same with X's memory transposed. All are column-major.
  void gemm(bool transposed, int m, int n, int k, T scale, const T* b, int b_stride, T* c,
            int c_stride) const {
    const auto call = [&](auto routine) {
      routine(CblasColMajor, transposed ? CblasTrans : CblasNoTrans, CblasNoTrans, m, n, k, scale,
              x_.data, static_cast<int>(x_.stride), b, b_stride, 0, c, c_stride);
    };
    if constexpr (std::is_same_v<T, float>) {
      call(cblas_sgemm);
    } else {
      call(cblas_dgemm);
    }
  }

  double to_slopes(int first, int count, const T* intercepts, T* intercept_slopes) {
    const std::size_t apart = x_.columns + 1;
    auto z = z_.middleRows(first, count);
    const auto label = [&](int i) { return static_cast<Eigen::Index>(y_[first + i]); };
    Column top = Column::Constant(count, std::numeric_limits<T>::lowest());
    for (int k = 0; k < z.cols(); ++k) top = top.max(z.col(k) += intercepts[k * apart]);
    double loss = 0;
    for (int i = 0; i < count; ++i) loss -= z(i, label(i));
    Column total = Column::Zero(count);
    for (int k = 0; k < z.cols(); ++k) total += z.col(k) = (z.col(k) - top).exp();
    loss += (total.log() + top).sum();
    total = total.inverse();
    for (int k = 0; k < z.cols(); ++k) z.col(k) *= total;
    for (int i = 0; i < count; ++i) z(i, label(i)) -= 1;
    for (int k = 0; k < z.cols(); ++k) intercept_slopes[k * apart] += z.col(k).sum();
    return loss;
  }

  MatrixView<T> x_;
  std::span<const T> y_;
  Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic> z_;
};

template <class T>
Form form(Problem<T>& problem, Layout layout) {
  const auto pass =
      std::make_shared<SoftmaxPass<T>>(problem.x(layout), problem.y(), problem.classes);
  const auto out = std::make_shared<Buffer<T>>(problem.theta().size());
  const auto work = [=, &problem] { return pass->evaluate(problem.theta().data(), out->data()); };
  const double loss = work();
  Form gradient{name(layout), {out->begin(), out->end()}, repeated(work)};
  gradient.answer.push_back(loss);
  return gradient;
}

}  // namespace
}  // namespace race

int main() {
  using namespace race;
  return serve(openblas_get_config(), [](auto& problem) {
    return Forms{form(problem, Layout::column_major), form(problem, Layout::row_major)};
  });
}
