#pragma once

// The peers for streams, by hand in Eigen. Size is the number of parameters, or Eigen::Dynamic.

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <cmath>

#include "race/worker.hpp"

namespace race {

template <class T, int Size>
class Stream {
 public:
  explicit Stream(Problem<T>& problem)
      : x_(problem.x(Layout::row_major)),
        y_(problem.y()),
        size_(static_cast<Eigen::Index>(problem.columns + 1)),
        row_(Column::Ones(size_)),
        theta_(Column::Zero(size_)),
        gain_(theta_),
        matrix_(Square::Zero(size_, size_)),
        cholesky_(size_) {}

  /// Recursive least squares over all the rows, with descent's default memory.
  void learn() {
    const T growth = 1 + 1 / static_cast<T>(100 * size_);
    theta_.setZero();
    matrix_ = 1000 * Square::Identity(size_, size_);
    for (std::size_t i = 0; i < x_.rows; ++i) {
      load(i);
      gain_.noalias() = matrix_ * row_;
      const T share = 1 / (1 + gain_.dot(row_));
      theta_ += share * (y_[i] - theta_.dot(row_)) * gain_;
      gain_ *= std::sqrt(share * growth);  // It keeps P symmetric, without which it blows up.
      matrix_ = growth * matrix_ - gain_.lazyProduct(gain_.transpose());
    }
  }

  /// A sliding XᵀX over all the rows, solved after each.
  void slide() {
    matrix_.setZero();
    gain_.setZero();
    const auto add = [&](std::size_t i, T sign) {
      load(i);
      matrix_.noalias() += (sign * row_) * row_.transpose();
      gain_ += sign * y_[i] * row_;
    };
    for (std::size_t i = 0; i < x_.rows; ++i) {
      add(i, 1);
      if (i < window_rows) continue;
      add(i - window_rows, -1);
      theta_ = cholesky_.compute(matrix_).solve(gain_);
      asm volatile("" : : "r"(theta_.data()) : "memory");  // Or only the last would be solved.
    }
  }

  [[nodiscard]] std::vector<double> parameters() const { return {theta_.begin(), theta_.end()}; }

 private:
  using Column = Eigen::Matrix<T, Size, 1>;
  using Square = Eigen::Matrix<T, Size, Size>;

  void load(std::size_t i) {
    constexpr int features = Size == Eigen::Dynamic ? Size : Size - 1;
    row_.template head<features>(size_ - 1) =
        Eigen::Map<const Eigen::Matrix<T, features, 1>>(x_.data + i * x_.stride, size_ - 1);
  }

  MatrixView<T> x_;
  std::span<const T> y_;
  Eigen::Index size_;
  Column row_;
  Column theta_;
  Column gain_;    ///< P x, or Xᵀy.
  Square matrix_;  ///< P, or XᵀX.
  Eigen::LLT<Square> cholesky_;
};

template <int Size, class T>
Form stream_form(Problem<T>& problem) {
  const auto stream = std::make_shared<Stream<T, Size>>(problem);
  const auto work = [stream, sliding = problem.work == "window"] {
    sliding ? stream->slide() : stream->learn();
  };
  work();
  return {Size == Eigen::Dynamic ? "dynamic" : "fixed", stream->parameters(), repeated(work)};
}

template <class T>
Forms stream_forms(Problem<T>& problem) {
  Forms forms{stream_form<Eigen::Dynamic>(problem)};
  if (problem.columns == 5) forms.push_back(stream_form<6>(problem));
  if (problem.columns == 20) forms.push_back(stream_form<21>(problem));
  return forms;
}

}  // namespace race
