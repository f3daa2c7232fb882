#pragma once

#include <cstddef>
#include <descent/data.hpp>
#include <descent/loss.hpp>
#include <descent/matrix.hpp>
#include <span>
#include <vector>

namespace descent {

/// A fitted linear model, in the user's units. It has one output, or for Softmax one for each
/// class. Results for many rows lie row after row, with outputs() values for each.
///
/// Each method reads its features once, and throws Error if the sizes do not match. Those that
/// write to a span or take one row do not allocate. A NaN in a row gives a NaN for that row.
/// `threads` is as in Options, and `offsets` as in Data.
template <Real T>
struct Model {
  std::vector<T> coefficients{};  ///< Those of one output after another.
  T intercept = 0;
  Loss loss = Squared{};
  std::vector<T> intercepts{};  ///< For Softmax: one for each class, in place of `intercept`.

  [[nodiscard]] std::size_t outputs() const noexcept {
    return intercepts.empty() ? 1 : intercepts.size();
  }
  [[nodiscard]] std::size_t columns() const noexcept { return coefficients.size() / outputs(); }

  /// The expected target, which loss.hpp gives for each loss as a function of z = x·w + b. The
  /// forms that return a single value throw Error if there are several outputs.
  [[nodiscard]] T predict(std::span<const T> row) const;
  [[nodiscard]] T predict(std::span<const T> row, T offset) const;
  void predict(std::span<const T> row, std::span<T> out) const;
  [[nodiscard]] std::vector<T> predict(const MatrixView<T>& features,
                                       std::size_t threads = 0) const;
  void predict(const MatrixView<T>& features, std::span<T> out, std::size_t threads = 0) const;
  void predict(const MatrixView<T>& features, Values<T> offsets, std::span<T> out,
               std::size_t threads = 0) const;

  /// z = x·w + b, whatever the loss.
  [[nodiscard]] T margin(std::span<const T> row) const;
  void margins(const MatrixView<T>& features, std::span<T> out, std::size_t threads = 0) const;
  void margins(const MatrixView<T>& features, Values<T> offsets, std::span<T> out,
               std::size_t threads = 0) const;

  /// Each row's likeliest class: that of its largest margin, or with one output, 1 where z > 0 and
  /// otherwise 0. Throws Error unless the loss classifies.
  [[nodiscard]] std::vector<T> classify(const MatrixView<T>& features,
                                        std::size_t threads = 0) const;
  void classify(const MatrixView<T>& features, Values<T> offsets, std::span<T> out,
                std::size_t threads = 0) const;
};

}  // namespace descent
