#pragma once

#include <cstddef>
#include <descent/model.hpp>
#include <descent/online.hpp>
#include <memory>
#include <span>

namespace descent {

namespace detail {
class WindowFit;
}

/// The exact least-squares fit of the latest rows. One thread uses it at a time, even to read it.
///
/// Adding or dropping a row is O(columns²). About once in each turnover of the rows, a reading
/// first solves them afresh, in O(rows × columns²). After construction only model() allocates.
template <Real T>
class SlidingWindow {
 public:
  /// It keeps two copies of up to `capacity` rows, in double. Throws Error if that is 0.
  SlidingWindow(std::size_t columns, std::size_t capacity, bool intercept = true);

  SlidingWindow(SlidingWindow&&) noexcept;
  SlidingWindow& operator=(SlidingWindow&&) noexcept;
  ~SlidingWindow();

  /// If the window is full, the oldest row makes room. A refused row changes nothing. A value
  /// beyond ±1e100 counts as not finite. The offset is as in Data.
  Update add(std::span<const T> row, T target, T weight = 1, T offset = 0) noexcept;

  /// Drops the oldest row. Returns false if there is none.
  bool drop() noexcept;

  /// As Model::predict. NaN if the row has the wrong width.
  [[nodiscard]] T predict(std::span<const T> row, T offset = 0) noexcept;

  /// Copies the model out. A column that those before it explain gets 0. It allocates only if
  /// `model` has too little room.
  void snapshot(Model<T>& model);
  [[nodiscard]] Model<T> model();

  [[nodiscard]] std::size_t rows() const noexcept;

 private:
  std::unique_ptr<detail::WindowFit> window_;
};

}  // namespace descent
