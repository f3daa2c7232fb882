#include <descent/online.hpp>

#include "c/boundary.hpp"

struct descent_online {
  descent::c::Either<descent::Online> object;
  std::size_t columns = 0;
  std::size_t threads = 0;
};

namespace descent::c {
namespace {

template <Real T>
descent_code create_online(std::size_t columns, const descent_options* options,
                           descent_online** online) {
  return guard([&] {
    descent_online*& made = output(online, "online");
    const Options& settings = or_defaults(options);
    made = new descent_online{Online<T>(columns, settings), columns, settings.threads};
  });
}

template <Real T>
bool has_rows(const Dense<T>& features, const T* /*targets*/, const T* /*weights*/) {
  return features.shape.rows != 0;
}
bool has_rows(const auto* sparse, const auto* /*targets*/, const auto* /*weights*/) {
  return required(sparse, "features").rows != 0;
}
bool has_rows(const auto* data) {
  return required(data, "data").shape.rows != 0 ||
         (data->sparse != nullptr && data->sparse->rows != 0);
}

template <Real T>
descent_code continue_model(const descent_model* model, const descent_options* options,
                            descent_online** online, const auto&... data) {
  return guard([&] {
    descent_online*& made = output(online, "online");
    const Model<T>& start = held<T>(model, "model");
    const Options& settings = or_defaults(options);
    const Data<T> history = has_rows(data...) ? rows(data...) : Data<T>{};
    made =
        new descent_online{Online<T>(start, history, settings), start.columns(), settings.threads};
  });
}

template <Real T>
descent_code learn_row(descent_online* online, const T* row, std::size_t columns, T target,
                       T weight) {
  return guard([&] {
    return code_of(held<T>(online, "online").update(array(row, columns, "row"), target, weight));
  });
}

template <Real T>
descent_code learn_chunk(descent_online* online, const auto&... data) {
  return guard([&] { return code_of(held<T>(online, "online").update(rows(data...))); });
}

/// `row` is as Online::predict takes it, and fits the learner.
template <Real T>
descent_code predict_outputs(const Online<T>& learner, T offset, std::span<T> out,
                             const auto&... row) {
  if (out.size() != learner.outputs()) {
    return fail(DESCENT_INVALID_ARGUMENT,
                "the outputs are not the learner's; several need descent_online_predict_outputs");
  }
  if (offset == 0) return code_of(learner.predict(row..., out));
  if (out.size() != 1) return code_of(Update::bad_offsets);
  out[0] = learner.predict(row..., offset);
  return DESCENT_OK;
}

template <Real T>
descent_code predict_row(const descent_online* online, const T* row, std::size_t columns, T offset,
                         T* predictions, std::size_t outputs) {
  return guard([&] {
    const Online<T>& learner = held<T>(online, "online");
    if (columns != online->columns) return code_of(Update::wrong_size);
    return predict_outputs(learner, offset, array(predictions, outputs, "prediction"),
                           array(row, columns, "row"));
  });
}

template <Real T>
descent_code learn_sparse_row(descent_online* online, const descent_indices& indices,
                              const T* values, std::size_t entries, T target, T weight) {
  return guard([&] {
    const RowIndices columns(indices_of(indices, entries, "indices"), entries);
    return code_of(held<T>(online, "online")
                       .update(columns, {values, values == nullptr ? 0 : entries}, target, weight));
  });
}

template <Real T>
descent_code predict_sparse_row(const descent_online* online, const descent_indices& indices,
                                const T* values, std::size_t entries, T offset, T* predictions,
                                std::size_t outputs) {
  return guard([&] {
    const Online<T>& learner = held<T>(online, "online");
    const RowIndices columns(indices_of(indices, entries, "indices"), entries);
    if (!columns.all_below(online->columns)) return code_of(Update::bad_index);
    return predict_outputs(learner, offset, array(predictions, outputs, "prediction"), columns,
                           std::span<const T>(optional_column(values, entries)));
  });
}

}  // namespace
}  // namespace descent::c

namespace c = descent::c;

descent_code descent_online_create_f32(size_t columns, const descent_options* options,
                                       descent_online** online) {
  return c::create_online<float>(columns, options, online);
}

descent_code descent_online_create_f64(size_t columns, const descent_options* options,
                                       descent_online** online) {
  return c::create_online<double>(columns, options, online);
}

descent_code descent_online_from_model_f32(const descent_model* model, const float* features,
                                           descent_shape shape, const float* targets,
                                           const float* weights, const descent_options* options,
                                           descent_online** online) {
  return c::continue_model<float>(model, options, online, c::Dense{features, shape}, targets,
                                  weights);
}

descent_code descent_online_from_model_f64(const descent_model* model, const double* features,
                                           descent_shape shape, const double* targets,
                                           const double* weights, const descent_options* options,
                                           descent_online** online) {
  return c::continue_model<double>(model, options, online, c::Dense{features, shape}, targets,
                                   weights);
}

void descent_online_free(descent_online* online) { delete online; }

descent_code descent_online_update_f32(descent_online* online, const float* row, size_t columns,
                                       float target, float weight) {
  return c::learn_row(online, row, columns, target, weight);
}

descent_code descent_online_update_f64(descent_online* online, const double* row, size_t columns,
                                       double target, double weight) {
  return c::learn_row(online, row, columns, target, weight);
}

descent_code descent_online_update_chunk_f32(descent_online* online, const float* features,
                                             descent_shape shape, const float* targets,
                                             const float* weights) {
  return c::learn_chunk<float>(online, c::Dense{features, shape}, targets, weights);
}

descent_code descent_online_update_chunk_f64(descent_online* online, const double* features,
                                             descent_shape shape, const double* targets,
                                             const double* weights) {
  return c::learn_chunk<double>(online, c::Dense{features, shape}, targets, weights);
}

descent_code descent_online_predict_f32(const descent_online* online, const float* row,
                                        size_t columns, float* prediction) {
  return c::predict_row(online, row, columns, 0.0F, prediction, 1);
}

descent_code descent_online_predict_f64(const descent_online* online, const double* row,
                                        size_t columns, double* prediction) {
  return c::predict_row(online, row, columns, 0.0, prediction, 1);
}

descent_code descent_online_from_model_sparse_f32(const descent_model* model,
                                                  const descent_sparse_f32* features,
                                                  const float* targets, const float* weights,
                                                  const descent_options* options,
                                                  descent_online** online) {
  return c::continue_model<float>(model, options, online, features, targets, weights);
}

descent_code descent_online_from_model_sparse_f64(const descent_model* model,
                                                  const descent_sparse_f64* features,
                                                  const double* targets, const double* weights,
                                                  const descent_options* options,
                                                  descent_online** online) {
  return c::continue_model<double>(model, options, online, features, targets, weights);
}

descent_code descent_online_update_sparse_f32(descent_online* online, descent_indices indices,
                                              const float* values, size_t entries, float target,
                                              float weight) {
  return c::learn_sparse_row(online, indices, values, entries, target, weight);
}

descent_code descent_online_update_sparse_f64(descent_online* online, descent_indices indices,
                                              const double* values, size_t entries, double target,
                                              double weight) {
  return c::learn_sparse_row(online, indices, values, entries, target, weight);
}

descent_code descent_online_update_chunk_sparse_f32(descent_online* online,
                                                    const descent_sparse_f32* features,
                                                    const float* targets, const float* weights) {
  return c::learn_chunk<float>(online, features, targets, weights);
}

descent_code descent_online_update_chunk_sparse_f64(descent_online* online,
                                                    const descent_sparse_f64* features,
                                                    const double* targets, const double* weights) {
  return c::learn_chunk<double>(online, features, targets, weights);
}

descent_code descent_online_predict_sparse_f32(const descent_online* online,
                                               descent_indices indices, const float* values,
                                               size_t entries, float* prediction) {
  return c::predict_sparse_row(online, indices, values, entries, 0.0F, prediction, 1);
}

descent_code descent_online_predict_sparse_f64(const descent_online* online,
                                               descent_indices indices, const double* values,
                                               size_t entries, double* prediction) {
  return c::predict_sparse_row(online, indices, values, entries, 0.0, prediction, 1);
}

descent_code descent_online_from_model_data_f32(const descent_model* model,
                                                const descent_data_f32* data,
                                                const descent_options* options,
                                                descent_online** online) {
  return c::continue_model<float>(model, options, online, data);
}

descent_code descent_online_from_model_data_f64(const descent_model* model,
                                                const descent_data_f64* data,
                                                const descent_options* options,
                                                descent_online** online) {
  return c::continue_model<double>(model, options, online, data);
}

descent_code descent_online_update_data_f32(descent_online* online, const descent_data_f32* data) {
  return c::learn_chunk<float>(online, data);
}

descent_code descent_online_update_data_f64(descent_online* online, const descent_data_f64* data) {
  return c::learn_chunk<double>(online, data);
}

descent_code descent_online_predict_outputs_f32(const descent_online* online, const float* row,
                                                size_t columns, float offset, float* predictions,
                                                size_t outputs) {
  return c::predict_row(online, row, columns, offset, predictions, outputs);
}

descent_code descent_online_predict_outputs_f64(const descent_online* online, const double* row,
                                                size_t columns, double offset, double* predictions,
                                                size_t outputs) {
  return c::predict_row(online, row, columns, offset, predictions, outputs);
}

descent_code descent_online_predict_outputs_sparse_f32(const descent_online* online,
                                                       descent_indices indices, const float* values,
                                                       size_t entries, float offset,
                                                       float* predictions, size_t outputs) {
  return c::predict_sparse_row(online, indices, values, entries, offset, predictions, outputs);
}

descent_code descent_online_predict_outputs_sparse_f64(const descent_online* online,
                                                       descent_indices indices,
                                                       const double* values, size_t entries,
                                                       double offset, double* predictions,
                                                       size_t outputs) {
  return c::predict_sparse_row(online, indices, values, entries, offset, predictions, outputs);
}

descent_code descent_online_model(const descent_online* online, descent_model** model) {
  return c::guard([&] {
    descent_model*& made = c::output(model, "model");
    const auto copy = [&](const auto& learner) {
      return new descent_model{learner.model(), online->threads};
    };
    made = std::visit(copy, c::required(online, "online").object);
  });
}
