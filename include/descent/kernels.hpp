#pragma once

#include <descent/matrix.hpp>
#include <span>
#include <type_traits>

/// The vector loops that training is built on. Each reads its operands once, at any alignment, on
/// the calling thread and without allocating, and throws Error if their sizes do not match or a
/// matrix is sparse.
namespace descent::kernels {

template <Real T>
using In = std::type_identity_t<std::span<const T>>;
template <Real T>
using Out = std::type_identity_t<std::span<T>>;

/// x·y. Partial sums are added in double.
[[nodiscard]] double dot(In<float> x, In<float> y);
[[nodiscard]] double dot(In<double> x, In<double> y);

/// y += a x.
void axpy(float a, In<float> x, Out<float> y);
void axpy(double a, In<double> x, Out<double> y);

/// out = X w + b.
template <Real T>
void predict(const MatrixView<T>& x, In<T> w, std::type_identity_t<T> b, Out<T> out);

/// out = X w + b − y. `out` must not overlap `y`.
template <Real T>
void residuals(const MatrixView<T>& x, In<T> w, std::type_identity_t<T> b, In<T> y, Out<T> out);

/// out = Xᵀ r. Partial sums are added in double.
template <Real T>
void transposed_product(const MatrixView<T>& x, In<T> r, Out<T> out);

}  // namespace descent::kernels
