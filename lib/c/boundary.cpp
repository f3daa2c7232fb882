#include "c/boundary.hpp"

#include <array>

namespace descent::c {
namespace {

thread_local std::array<char, 1024> last_message{};

template <Real T>
MatrixView<T> sparse_matrix(const auto& x) {
  MatrixView<T> view = compressed_rows(indices_of(x.offsets, 1, "offsets"),
                                       indices_of(x.indices, x.entries, "indices"), x.values,
                                       x.entries, x.rows, x.columns);
  view.sparse.layout = layout_of(x.layout, "layout");
  if (x.dense == nullptr && x.dense_shape.columns == 0) return view;
  if (x.dense_shape.columns == 0) throw Error("dense is set, but dense_shape has no columns");
  if (x.dense == nullptr && x.rows != 0) reject_null("dense");
  const std::size_t places = x.dense_places == nullptr ? 0 : x.dense_shape.columns;
  return with_dense_columns(view, matrix(Dense<T>{x.dense, x.dense_shape}),
                            {x.dense_places, places});
}

template <Real T>
MatrixView<T> either_matrix(const auto& data) {
  if (data.sparse == nullptr) return matrix(Dense<T>{data.features, data.shape});
  if (data.features != nullptr) throw Error("features and sparse are both set; use one of them");
  return matrix(data.sparse);
}

}  // namespace

descent_code fail(descent_code code, std::string_view message) noexcept {
  last_message[message.copy(last_message.data(), last_message.size() - 1)] = '\0';
  return code;
}

void reject_null(std::string_view name) { throw Error(std::string(name) + " must not be NULL"); }

Layout layout_of(descent_layout layout, std::string_view name) {
  if (layout == DESCENT_ROW_MAJOR) return Layout::row_major;
  if (layout == DESCENT_COLUMN_MAJOR) return Layout::column_major;
  throw Error(std::string(name) + " must be DESCENT_ROW_MAJOR or DESCENT_COLUMN_MAJOR");
}

Indices indices_of(const descent_indices& indices, std::size_t count, std::string_view name) {
  if (count == 0) return {};
  if (indices.data == nullptr) reject_null(name);
  if (indices.size_of_each == 4) return static_cast<const std::uint32_t*>(indices.data);
  if (indices.size_of_each == 8) return static_cast<const std::uint64_t*>(indices.data);
  throw Error(std::string(name) + ".size_of_each must be 4 or 8");
}

MatrixView<float> matrix(const descent_sparse_f32* features) {
  return sparse_matrix<float>(required(features, "features"));
}

MatrixView<double> matrix(const descent_sparse_f64* features) {
  return sparse_matrix<double>(required(features, "features"));
}

MatrixView<float> matrix(const descent_data_f32* data) {
  return either_matrix<float>(required(data, "data"));
}

MatrixView<double> matrix(const descent_data_f64* data) {
  return either_matrix<double>(required(data, "data"));
}

const Options& or_defaults(const descent_options* options) {
  static const Options defaults;
  return options == nullptr ? defaults : options->object;
}

// Fixed texts, so that refusing a row allocates nothing.
descent_code code_of(Update update) noexcept {
  switch (update) {
    case Update::ok:
      break;
    case Update::wrong_size:
      return fail(DESCENT_INVALID_ARGUMENT, "the columns or the stride do not fit this learner");
    case Update::not_finite:
      return fail(DESCENT_INVALID_ARGUMENT, "a feature, target or weight is not finite");
    case Update::bad_target:
      return fail(DESCENT_INVALID_ARGUMENT, "a target is outside the loss's domain");
    case Update::bad_weight:
      return fail(DESCENT_INVALID_ARGUMENT, "a weight is negative");
    case Update::diverged:
      return fail(DESCENT_DIVERGED, "the model blew up; lower learning_rate or leave it unset");
    case Update::bad_index:
      return fail(DESCENT_INVALID_ARGUMENT, "an index is out of range, or repeated in its row");
    case Update::bad_offsets:
      return fail(DESCENT_INVALID_ARGUMENT,
                  "the sparse offsets fall or pass the entries, or a softmax row has an offset");
    case Update::wrong_layout:
      return fail(DESCENT_INVALID_ARGUMENT, "a sparse chunk must be compressed rows, not columns");
  }
  return DESCENT_OK;
}

}  // namespace descent::c

const char* descent_message() { return descent::c::last_message.data(); }

const char* descent_version() { return DESCENT_VERSION; }
