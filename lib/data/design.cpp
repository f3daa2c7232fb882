#include "data/design.hpp"

#include <algorithm>
#include <array>

#include "runtime/dispatch.hpp"

namespace descent::detail {

std::size_t table_width(std::size_t classes) {
  return round_up(classes, active_kernels<double>().lanes);
}

template <Real T>
void Design<T>::sweep(RowRange rows, Labels<T> labels, Predictors<T> predictors,
                      const LossSpec<T>& loss, const SweepOutput<T>& out) const {
  std::array<T, max_tile_rows> buffer;
  constexpr std::size_t height = max_tile_rows;

  for (std::size_t done = 0; done < rows.count; done += height) {
    const RowRange tile{rows.first + done, std::min(height, rows.count - done)};
    const std::size_t stride = padded<T>(tile.count);
    margins(tile, predictors, buffer.data(), stride);
    active_kernels<T>().loss_terms(
        loss, labels.from(done).tile(tile.count, buffer.data(), advanced(out.curvatures, done)),
        out.loss, advanced(out.gradient, columns()));
    if (out.gradient != nullptr)
      add_products(tile, predictors, buffer.data(), stride, out.gradient);
  }
}

template class Design<float>;
template class Design<double>;

}  // namespace descent::detail
