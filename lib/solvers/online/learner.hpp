#pragma once

#include <cstdint>
#include <descent/data.hpp>
#include <span>

#include "runtime/archive.hpp"

namespace descent::detail {

/// One way to learn from a stream. Its caller has checked all that is not said here, and has taken
/// any offset from the target if the loss sees only their difference.
template <Real T>
class Learner {
 public:
  Learner() = default;
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;
  virtual ~Learner() = default;

  /// Returns false, having changed nothing, if a feature is not finite. `index` counts the rows
  /// before this one.
  virtual bool learn(const T* row, T target, T weight, T offset, std::uint64_t index) = 0;

  /// The chunk may be dense, or compressed rows.
  virtual void learn(const Data<T>& chunk, std::uint64_t index) = 0;

  /// Takes the curvature of these rows at the starting model, in place of a guess at it.
  virtual void take_curvature(const Data<T>& rows) = 0;

  [[nodiscard]] virtual bool diverged() const = 0;

  /// Threads may share a const learner. A sparse row may repeat an index.
  [[nodiscard]] virtual T margin(const T* row) const = 0;
  [[nodiscard]] virtual T margin(const MatrixView<T>& one_row) const = 0;

  /// One for each output. A dense row must be contiguous.
  virtual void margins(const MatrixView<T>& one_row, std::span<T> out) const {
    out[0] = one_row.is_sparse() ? margin(one_row) : margin(one_row.data);
  }

  /// The model's numbers, as Model orders them.
  virtual void snapshot(std::span<T> coefficients, std::span<T> intercepts) const = 0;

  virtual void transfer(Archive& archive) = 0;

  /// After a transfer that read a checkpoint of so many rows.
  virtual void resume(std::uint64_t rows) = 0;
};

}  // namespace descent::detail
