// Fits Eigen matrices, and blocks of them, in either storage order and with no copy.

#include <Eigen/Core>
#include <cstddef>
#include <descent/descent.hpp>
#include <iostream>

namespace {

/// Views a matrix, block or map whose inner stride is 1. The matrix must outlive the view.
template <class Matrix>
descent::MatrixView<double> view(const Matrix& matrix) {
  static_assert(Matrix::InnerStrideAtCompileTime == 1);
  return {
      .data = matrix.data(),
      .rows = static_cast<std::size_t>(matrix.rows()),
      .columns = static_cast<std::size_t>(matrix.cols()),
      .stride = static_cast<std::size_t>(matrix.outerStride()),
      .layout = Matrix::IsRowMajor ? descent::Layout::row_major : descent::Layout::column_major};
}

/// Makes targets from known coefficients, and says whether the fit finds them again.
template <class Matrix>
bool recovers_coefficients(const char* label, const Matrix& x) {
  const Eigen::VectorXd truth = Eigen::VectorXd::LinSpaced(x.cols(), 1, 2);
  const Eigen::VectorXd y = x.lazyProduct(truth);

  const descent::Data<double> data{view(x), {y.data(), static_cast<std::size_t>(y.size())}};
  const auto result = descent::fit(data);

  // The answer comes back without a copy too.
  const Eigen::Map<const Eigen::VectorXd> found(result.model.coefficients.data(), x.cols());
  const double error = (found - truth).norm();
  std::cout << label << ": " << descent::name(result.status) << ", off by " << error << '\n';
  return result.status == descent::Status::converged && error < 1e-10;
}

}  // namespace

int main() {
  using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::MatrixXd by_column = Eigen::MatrixXd::Random(500, 8);
  const RowMajorMatrix by_row = by_column;

  const bool right = recovers_coefficients("column-major", by_column) &&
                     recovers_coefficients("row-major", by_row) &&
                     recovers_coefficients("a block", by_column.block(101, 2, 300, 5));
  return right ? 0 : 1;
}
