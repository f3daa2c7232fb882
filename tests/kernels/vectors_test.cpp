#include "kernels/rig.hpp"

namespace descent::test {
namespace {

template <class T>
void check_dot_and_axpy(Rig<T>& rig) {
  std::vector<size_t> lengths{4095, 4096, 4097, 9001};
  for (size_t count = 0; count <= 130; ++count) lengths.push_back(count);
  for (const size_t count : lengths) {
    CAPTURE(count);
    const auto x = rig.draw(count);
    const auto before = normals<T>(rig.random, count);
    const auto y = rig.place(before);

    ExactSum<T> dot;
    for (size_t i = 0; i < count; ++i) dot.add(Exact{x[i]} * y[i]);
    dot.require("x . y", rig.kernels.dot(x.data(), y.data(), count));

    rig.kernels.axpy(T{-1.5}, x.data(), y.data(), count);
    for (size_t i = 0; i < count; ++i) {
      require_near("y + a x", y[i], before[i] - 1.5L * x[i],
                   epsilon<T> * (std::abs(before[i]) + std::abs(1.5L * x[i])));
    }
    rig.finish();
  }
}
KERNEL_TEST("dot and axpy", check_dot_and_axpy)

template <class T>
void check_root_weights(Rig<T>& rig) {
  for (size_t count = 0; count <= 34; ++count) {
    for (const bool weighted : {false, true}) {
      CAPTURE(count, weighted);
      const Data<T> data = rig.draw_rows(count, 0, Layout::column_major, Squared{}, weighted);
      const auto out = rig.blank(rig.whole_vectors(count));
      rig.kernels.root_weights(detail::to_block(data).weights, count, weighted ? 3 : 1, out.data());
      for (size_t i = 0; i < out.size(); ++i) {
        const Exact root = i >= count ? 0 : weighted ? std::sqrt(3.0L * data.weights[i]) : 1;
        require_near("a root", out[i], root, epsilon<T> * root);
      }
      rig.finish();
    }
  }
}
KERNEL_TEST("root_weights", check_root_weights)

template <class T>
void check_row_moments(Rig<T>& rig) {
  for (size_t count = 0; count <= 34; ++count) {
    CAPTURE(count);
    const auto row = rig.draw(count);
    const auto pivots = rig.draw(detail::padded<T>(count));
    const auto sums = rig.place(std::vector<T>(pivots.size(), 1));
    const auto squares = rig.place(std::vector<T>(pivots.size(), 2));
    rig.kernels.row_moments(row.data(), count, pivots.data(), sums.data(), squares.data());
    for (size_t j = 0; j < pivots.size(); ++j) {
      const Exact offset = j < count ? Exact{row[j]} - pivots[j] : 0;
      require_near("a sum", sums[j], 1 + offset, epsilon<T> * (1 + std::abs(offset)));
      require_near("a square", squares[j], 2 + offset * offset,
                   2 * epsilon<T> * (2 + offset * offset));
    }
    rig.finish();
  }
}
KERNEL_TEST("row_moments", check_row_moments)

}  // namespace
}  // namespace descent::test
