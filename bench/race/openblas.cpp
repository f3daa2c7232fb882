// The gradient as two GEMVs, and gradient descent as a loop over it.

#include <cblas.h>

#include <algorithm>

#include "race/worker.hpp"

namespace race {
namespace {

/// out += scale X v, or the same with Xᵀ.
template <class T>
void gemv(const MatrixView<T>& x, CBLAS_TRANSPOSE transpose, T scale, const T* v, T* out) {
  const auto call = [&](auto routine) {
    routine(x.layout == Layout::row_major ? CblasRowMajor : CblasColMajor, transpose,
            static_cast<int>(x.rows), static_cast<int>(x.columns), scale, x.data,
            static_cast<int>(x.stride), v, 1, 1, out, 1);
  };
  if constexpr (std::is_same_v<T, float>) {
    call(cblas_sgemv);
  } else {
    call(cblas_dgemv);
  }
}

template <class T>
class Pass {
 public:
  Pass(const MatrixView<T>& x, std::span<const T> y) : x_(x), y_(y), residuals_(x.rows) {}

  /// Adds scale times the gradient to `out`, which may be `theta`, and returns the loss.
  T add_gradient(const T* theta, T scale, T* out) {
    const std::size_t rows = x_.rows;
    const T intercept = theta[x_.columns];
    T* r = residuals_.data();
    for (std::size_t i = 0; i < rows; ++i) r[i] = intercept - y_[i];
    gemv<T>(x_, CblasNoTrans, 1, theta, r);
    T sum = 0;
    T squares = 0;
#pragma omp simd reduction(+ : sum, squares)
    for (std::size_t i = 0; i < rows; ++i) {
      sum += r[i];
      squares += r[i] * r[i];
    }
    const auto count = static_cast<T>(rows);
    gemv<T>(x_, CblasTrans, scale / count, r, out);
    out[x_.columns] += scale * sum / count;
    return squares / (2 * count);
  }

 private:
  MatrixView<T> x_;
  std::span<const T> y_;
  Buffer<T> residuals_;
};

template <class T>
Form form(Problem<T>& problem, Layout layout) {
  const auto pass = std::make_shared<Pass<T>>(problem.x(layout), problem.y());
  const auto out = std::make_shared<Buffer<T>>(problem.columns + 1);
  const auto answer = [=] { return std::vector<double>(out->begin(), out->end()); };
  if (problem.work == "gradient") {
    const auto work = [=, &problem] {
      std::ranges::fill(*out, 0);
      return pass->add_gradient(problem.theta().data(), 1, out->data());
    };
    const T loss = work();
    Form gradient{name(layout), answer(), repeated(work)};
    gradient.answer.push_back(loss);
    return gradient;
  }

  auto epochs = repeated([=, rate = static_cast<T>(problem.rate)] {
    pass->add_gradient(out->data(), -rate, out->data());
  });
  if (problem.work == "gd-epoch") {
    epochs(compared_epochs);
    return {name(layout), answer(), epochs};
  }
  auto fit = [=]() mutable {
    std::ranges::fill(*out, 0);
    epochs(gd_epochs);
  };
  fit();
  return {name(layout), answer(), repeated(fit)};
}

}  // namespace
}  // namespace race

int main() {
  using namespace race;
  return serve(openblas_get_config(), [](auto& problem) {
    return Forms{form(problem, Layout::column_major), form(problem, Layout::row_major)};
  });
}
