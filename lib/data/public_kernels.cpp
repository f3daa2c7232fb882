// The public face of the kernels.

#include <algorithm>
#include <array>
#include <descent/error.hpp>
#include <descent/kernels.hpp>

#include "data/checks.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/require.hpp"
#include "runtime/slices.hpp"

namespace descent::kernels {
namespace {

using detail::active_kernels;
using detail::require_size;

template <Real T>
double checked_dot(In<T> x, In<T> y) {
  require_size("y", y.size(), x.size());
  return active_kernels<T>().dot(x.data(), y.data(), x.size());
}

template <Real T>
void checked_axpy(T a, In<T> x, Out<T> y) {
  require_size("y", y.size(), x.size());
  active_kernels<T>().axpy(a, x.data(), y.data(), x.size());
}

template <Real T>
void check_dense(const MatrixView<T>& x) {
  if (x.is_sparse())
    throw Error("x is sparse, and the kernels take only dense matrices; use Model or Objective");
  detail::check_shape(x);
}

template <Real T>
void margins_less(const MatrixView<T>& x, In<T> w, T b, const T* y, Out<T> out) {
  check_dense(x);
  require_size("w", w.size(), x.columns);
  require_size("out", out.size(), x.rows);
  active_kernels<T>().margins(detail::to_block(x, y), {w.data(), nullptr, b}, detail::tiling_for(x),
                              out.data());
}

}  // namespace

double dot(In<float> x, In<float> y) { return checked_dot<float>(x, y); }
double dot(In<double> x, In<double> y) { return checked_dot<double>(x, y); }
void axpy(float a, In<float> x, Out<float> y) { checked_axpy(a, x, y); }
void axpy(double a, In<double> x, Out<double> y) { checked_axpy(a, x, y); }

template <Real T>
void predict(const MatrixView<T>& x, In<T> w, std::type_identity_t<T> b, Out<T> out) {
  margins_less<T>(x, w, b, nullptr, out);
}

template <Real T>
void residuals(const MatrixView<T>& x, In<T> w, std::type_identity_t<T> b, In<T> y, Out<T> out) {
  require_size("y", y.size(), x.rows);
  margins_less<T>(x, w, b, y.data(), out);
}

template <Real T>
void transposed_product(const MatrixView<T>& x, In<T> r, Out<T> out) {
  check_dense(x);
  require_size("r", r.size(), x.rows);
  require_size("out", out.size(), x.columns);

  std::array<double, 1024> sums;
  for (std::size_t first = 0; first < x.columns; first += sums.size()) {
    const MatrixView<T> band = detail::column_range(x, first, first + sums.size());
    std::fill_n(sums.begin(), band.columns, 0.0);
    active_kernels<T>().transposed_product(detail::to_block(band, r.data()), nullptr,
                                           detail::tiling_for(band), sums.data());
    for (std::size_t j = 0; j < band.columns; ++j) out[first + j] = static_cast<T>(sums[j]);
  }
}

template void predict(const MatrixView<float>&, In<float>, float, Out<float>);
template void predict(const MatrixView<double>&, In<double>, double, Out<double>);
template void residuals(const MatrixView<float>&, In<float>, float, In<float>, Out<float>);
template void residuals(const MatrixView<double>&, In<double>, double, In<double>, Out<double>);
template void transposed_product(const MatrixView<float>&, In<float>, Out<float>);
template void transposed_product(const MatrixView<double>&, In<double>, Out<double>);

}  // namespace descent::kernels
