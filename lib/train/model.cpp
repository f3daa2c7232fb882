#include <descent/model.hpp>

#include "data/checks.hpp"
#include "runtime/require.hpp"
#include "runtime/slices.hpp"
#include "runtime/threads.hpp"
#include "train/link.hpp"

namespace descent {
namespace {

template <Real T>
void predict_rows(const Model<T>& model, detail::LossKind link, const MatrixView<T>& features,
                  std::span<T> out, std::size_t threads) {
  detail::check_shape(features);
  detail::require_size("a row of features", features.columns, model.coefficients.size());
  detail::require_size("out", out.size(), features.rows);

  const auto& kernels = detail::active_kernels<T>();
  const detail::Tiling tiling = detail::tiling_for(features);
  const detail::Slices slices(features.rows, (features.columns + 1) * sizeof(T) * 2 / 3);
  const std::size_t team = slices.count() == 1 ? 1 : detail::allowed_threads(threads);
  detail::parallel_for(slices.count(), team, [&](std::size_t slice, auto) {
    kernels.predict(detail::to_block(features.slice(slices.first(slice), slices.size(slice))),
                    {model.coefficients.data(), nullptr, model.intercept}, link, tiling,
                    out.data() + slices.first(slice));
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
  return detail::mean_at(detail::active_kernels<T>(), detail::to_spec<T>(loss).kind, margin(row));
}

template <Real T>
void Model<T>::margins(const MatrixView<T>& features, std::span<T> out, std::size_t threads) const {
  predict_rows(*this, detail::LossKind::squared, features, out, threads);
}

template <Real T>
void Model<T>::predict(const MatrixView<T>& features, std::span<T> out, std::size_t threads) const {
  predict_rows(*this, detail::to_spec<T>(loss).kind, features, out, threads);
}

template <Real T>
std::vector<T> Model<T>::predict(const MatrixView<T>& features, std::size_t threads) const {
  std::vector<T> out(features.rows);
  predict(features, out, threads);
  return out;
}

template <Real T>
std::vector<T> Model<T>::classify(const MatrixView<T>& features, std::size_t threads) const {
  if (!std::holds_alternative<Logistic>(loss)) {
    throw Error("the model's loss is " + std::string(name(loss)) +
                "; it must be logistic to classify");
  }
  std::vector<T> out(features.rows);
  margins(features, out, threads);
  for (T& z : out) z = z > 0 ? 1 : z <= 0 ? 0 : z;
  return out;
}

template struct Model<float>;
template struct Model<double>;

}  // namespace descent
