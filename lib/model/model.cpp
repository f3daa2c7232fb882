#include <descent/model.hpp>

#include "data/any_design.hpp"
#include "data/checks.hpp"
#include "objective/link.hpp"
#include "runtime/require.hpp"
#include "runtime/slices.hpp"
#include "runtime/threads.hpp"

namespace descent {
namespace {

template <Real T>
void predict_rows(const Model<T>& model, bool linked, const MatrixView<T>& features,
                  std::span<T> out, std::size_t threads) {
  detail::check_shape(features);
  detail::require_size("a row of features", features.columns, model.coefficients.size());
  detail::require_size("out", out.size(), features.rows);

  detail::AnyDesign<T> held;
  const detail::Design<T>& design = held.of(features);
  const detail::LinearPredictor<T> predictor{model.coefficients.data(), nullptr, model.intercept};
  const auto loss = detail::to_spec<T>(model.loss);
  const detail::Slices slices(features.rows, (design.row_bytes() + sizeof(T)) * 2 / 3);
  const std::size_t team = slices.count() == 1 ? 1 : detail::allowed_threads(threads);
  detail::parallel_for(slices.tasks(), team, [&](std::size_t slice, auto) {
    // The link meets a tile's margins while they are in cache.
    const std::size_t height = linked ? detail::max_tile_rows : slices.size(slice);
    for (std::size_t done = 0; done < slices.size(slice); done += height) {
      const detail::RowRange tile{slices.first(slice) + done,
                                  std::min(height, slices.size(slice) - done)};
      design.margins(tile, {&predictor, 1}, &out[tile.first], 0);
      if (linked) detail::active_kernels<T>().means(loss, &out[tile.first], tile.count);
    }
  });
}

}  // namespace

template <Real T>
T Model<T>::margin(std::span<const T> row) const {
  detail::require_size("the row", row.size(), coefficients.size());
  return static_cast<T>(
      detail::active_kernels<T>().dot(row.data(), coefficients.data(), row.size()) + intercept);
}

template <Real T>
T Model<T>::predict(std::span<const T> row) const {
  return detail::mean_at(loss, margin(row));
}

template <Real T>
void Model<T>::margins(const MatrixView<T>& features, std::span<T> out, std::size_t threads) const {
  predict_rows(*this, false, features, out, threads);
}

template <Real T>
void Model<T>::predict(const MatrixView<T>& features, std::span<T> out, std::size_t threads) const {
  predict_rows(*this, !detail::properties_of(loss).identity_link, features, out, threads);
}

template <Real T>
std::vector<T> Model<T>::predict(const MatrixView<T>& features, std::size_t threads) const {
  std::vector<T> out(features.rows);
  predict(features, out, threads);
  return out;
}

template <Real T>
std::vector<T> Model<T>::classify(const MatrixView<T>& features, std::size_t threads) const {
  if (!detail::properties_of(loss).classifies) {
    std::string classifiers;
    for (const Loss& other : detail::every_alternative<Loss>()) {
      if (!detail::properties_of(other).classifies) continue;
      classifiers.append(classifiers.empty() ? "" : " or ").append(name(other));
    }
    throw Error("the model's loss is " + std::string(name(loss)) + "; it must be " + classifiers +
                " to classify");
  }
  std::vector<T> out(features.rows);
  margins(features, out, threads);
  for (T& z : out) z = z > 0 ? 1 : z <= 0 ? 0 : z;
  return out;
}

template struct Model<float>;
template struct Model<double>;

}  // namespace descent
