#include <algorithm>
#include <array>
#include <descent/model.hpp>

#include "data/any_design.hpp"
#include "data/checks.hpp"
#include "data/predictors.hpp"
#include "model/check_model.hpp"
#include "objective/link.hpp"
#include "runtime/require.hpp"
#include "runtime/slices.hpp"
#include "runtime/threads.hpp"

namespace descent {

template <Real T>
void detail::check_model(const Model<T>& model, std::size_t columns, bool with_offsets) {
  if (const auto* softmax = std::get_if<Softmax>(&model.loss)) {
    const std::size_t classes = model.intercepts.size();
    require(classes >= 2, "the number of intercepts", static_cast<double>(classes),
            "that of the classes, at least 2, for softmax loss");
    if (softmax->classes != 0) require_size("intercepts", classes, softmax->classes);
    require_size("coefficients", model.coefficients.size(), model.columns() * classes);
    if (with_offsets)
      throw Error("softmax loss takes no offsets: one that all classes share changes nothing");
  } else if (!model.intercepts.empty()) {
    throw Error("the model's loss is " + std::string(name(model.loss)) +
                ", which has one intercept; `intercepts` must be empty");
  }
  require_size("a row of features", columns, model.columns());
}

template void detail::check_model(const Model<float>&, std::size_t, bool);
template void detail::check_model(const Model<double>&, std::size_t, bool);

namespace {

enum class Answer { margins, predictions, classes };

/// Replaces the margins of some rows, which lie one after another.
template <Real T>
void to_probabilities(std::span<T> values, std::size_t classes) {
  for (std::size_t first = 0; first < values.size(); first += classes) {
    const std::span row = values.subspan(first, classes);
    const T top = std::ranges::max(row);
    for (T& z : row) z -= top;
  }
  detail::active_kernels<T>().exponentiate(values.data(), values.size());
  for (std::size_t first = 0; first < values.size(); first += classes) {
    const std::span row = values.subspan(first, classes);
    double total = 0;
    for (const T power : row) total += power;
    const double share = 1 / total;
    for (T& power : row) power = static_cast<T>(power * share);
  }
}

/// The rows must be few enough to stay in cache from one class to the next.
template <Real T>
void answer_for_classes(const Model<T>& model, Answer answer, const detail::Design<T>& design,
                        detail::RowRange tile, std::span<T> out) {
  const std::size_t classes = model.outputs();
  std::array<T, detail::max_tile_rows> z;
  std::array<T, detail::max_tile_rows> top;
  for (std::size_t k = 0; k < classes; ++k) {
    const detail::LinearPredictor<T> predictor = detail::predictor_of(model, k);
    design.margins(tile, {&predictor, 1}, z.data(), 0);
    for (std::size_t i = 0; i < tile.count; ++i) {
      if (answer != Answer::classes) {
        out[i * classes + k] = z[i];
      } else if (k == 0 || z[i] > top[i] || std::isnan(z[i])) {
        top[i] = z[i];
        out[i] = std::isnan(z[i]) ? z[i] : static_cast<T>(k);
      }
    }
  }
  if (answer == Answer::predictions) to_probabilities(out, classes);
}

template <Real T>
void predict_rows(const Model<T>& model, Answer answer, const MatrixView<T>& features,
                  std::span<const T> offsets, std::span<T> out, std::size_t threads) {
  const std::size_t outputs = model.outputs();
  const std::size_t each = answer == Answer::classes ? 1 : outputs;
  detail::check_shape(features);
  detail::check_model(model, features.columns, !offsets.empty());
  detail::require_size("out", out.size(), detail::checked_product(features.rows, each));
  if (!offsets.empty()) detail::require_size("offsets", offsets.size(), features.rows);

  detail::AnyDesign<T> held;
  const detail::Design<T>& design = held.of(features);
  const detail::LinearPredictor<T> predictor = detail::predictor_of(model, 0);
  const auto loss = detail::to_spec<T>(model.loss);
  const bool linked =
      answer == Answer::predictions && !detail::properties_of(model.loss).identity_link;
  const std::size_t row_bytes = design.row_bytes() + sizeof(T);
  const detail::Slices slices(features.rows, row_bytes * outputs * 2 / 3);
  const std::size_t team = slices.count() == 1 ? 1 : detail::allowed_threads(threads);

  // What follows the margins meets a tile of them while they are in cache.
  std::size_t height = linked || !offsets.empty() ? detail::max_tile_rows : features.rows;
  if (outputs > 1) {
    height = detail::second_level_cache / 4 / (row_bytes + each * sizeof(T)) / 16 * 16;
    height = std::clamp<std::size_t>(height, 64, detail::max_tile_rows);
  }
  detail::parallel_for(slices.tasks(), team, [&](std::size_t slice, auto) {
    for (std::size_t done = 0; done < slices.size(slice); done += height) {
      const detail::RowRange tile{slices.first(slice) + done,
                                  std::min(height, slices.size(slice) - done)};
      const std::span own = out.subspan(tile.first * each, tile.count * each);
      if (outputs > 1) {
        answer_for_classes(model, answer, design, tile, own);
        continue;
      }
      const auto& kernels = detail::active_kernels<T>();
      design.margins(tile, {&predictor, 1}, own.data(), 0);
      if (!offsets.empty()) kernels.axpy(1, &offsets[tile.first], own.data(), tile.count);
      if (linked) kernels.means(loss, own.data(), tile.count);
      if (answer != Answer::classes) continue;
      for (T& z : own) z = z > 0 ? 1 : z <= 0 ? 0 : z;
    }
  });
}

template <Real T>
T margin_of(const detail::LinearPredictor<T>& predictor, std::span<const T> row) {
  return static_cast<T>(detail::active_kernels<T>().dot(row.data(), predictor.slopes, row.size()) +
                        predictor.bias);
}

[[noreturn]] void reject_single_value() {
  throw Error("the model has a value for each class; give predict a span to write them to");
}

}  // namespace

template <Real T>
T Model<T>::margin(std::span<const T> row) const {
  if (!intercepts.empty() || std::holds_alternative<Softmax>(loss)) reject_single_value();
  detail::require_size("the row", row.size(), coefficients.size());
  return margin_of<T>({coefficients.data(), nullptr, intercept}, row);
}

template <Real T>
T Model<T>::predict(std::span<const T> row) const {
  return detail::mean_at(loss, margin(row));
}

template <Real T>
T Model<T>::predict(std::span<const T> row, T offset) const {
  return detail::mean_at(loss, margin(row) + offset);
}

template <Real T>
void Model<T>::predict(std::span<const T> row, std::span<T> out) const {
  detail::check_model(*this, row.size(), false);
  detail::require_size("out", out.size(), outputs());
  if (outputs() == 1) return void(out[0] = predict(row));
  for (std::size_t k = 0; k < out.size(); ++k)
    out[k] = margin_of(detail::predictor_of(*this, k), row);
  to_probabilities(out, out.size());
}

template <Real T>
void Model<T>::margins(const MatrixView<T>& features, Values<T> offsets, std::span<T> out,
                       std::size_t threads) const {
  predict_rows<T>(*this, Answer::margins, features, offsets, out, threads);
}

template <Real T>
void Model<T>::margins(const MatrixView<T>& features, std::span<T> out, std::size_t threads) const {
  margins(features, {}, out, threads);
}

template <Real T>
void Model<T>::predict(const MatrixView<T>& features, Values<T> offsets, std::span<T> out,
                       std::size_t threads) const {
  predict_rows<T>(*this, Answer::predictions, features, offsets, out, threads);
}

template <Real T>
void Model<T>::predict(const MatrixView<T>& features, std::span<T> out, std::size_t threads) const {
  predict(features, {}, out, threads);
}

template <Real T>
std::vector<T> Model<T>::predict(const MatrixView<T>& features, std::size_t threads) const {
  std::vector<T> out(detail::checked_product(features.rows, outputs()));
  predict(features, out, threads);
  return out;
}

template <Real T>
void Model<T>::classify(const MatrixView<T>& features, Values<T> offsets, std::span<T> out,
                        std::size_t threads) const {
  if (!detail::properties_of(loss).classifies) {
    std::string classifiers;
    for (const Loss& other : detail::every_alternative<Loss>()) {
      if (!detail::properties_of(other).classifies) continue;
      classifiers.append(classifiers.empty() ? "" : " or ").append(name(other));
    }
    throw Error("the model's loss is " + std::string(name(loss)) + "; it must be " + classifiers +
                " to classify");
  }
  predict_rows<T>(*this, Answer::classes, features, offsets, out, threads);
}

template <Real T>
std::vector<T> Model<T>::classify(const MatrixView<T>& features, std::size_t threads) const {
  std::vector<T> out(features.rows);
  classify(features, {}, out, threads);
  return out;
}

template struct Model<float>;
template struct Model<double>;

}  // namespace descent
