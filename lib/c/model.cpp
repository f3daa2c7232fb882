#include <algorithm>
#include <descent/fit.hpp>
#include <tuple>

#include "c/boundary.hpp"
#include "objective/family.hpp"
#include "runtime/require.hpp"

namespace descent::c {
namespace {

descent_status status_of(Status status) {
  if (status == Status::converged) return DESCENT_CONVERGED;
  return status == Status::stopped ? DESCENT_STOPPED : DESCENT_MAX_EPOCHS;
}

descent_code fit_model(const descent_options* options, descent_model** model,
                       descent_summary* summary, const auto&... data) {
  return guard([&] {
    descent_model*& made = output(model, "model");
    descent_summary& outcome = required(summary, "summary");
    const Options& settings = or_defaults(options);
    auto result = fit(rows(data...), settings);
    if (result.status == Status::diverged) return fail(DESCENT_DIVERGED, result.reason);
    if (result.status == Status::separable) return fail(DESCENT_SEPARABLE, result.reason);
    made = new descent_model{std::move(result.model), settings.threads, std::move(result.reason)};
    outcome = {status_of(result.status), made->reason.c_str(), result.objective, result.epochs};
    return DESCENT_OK;
  });
}

template <Real T>
descent_code create_model(const T* coefficients, std::size_t columns, const T* intercepts,
                          std::size_t outputs, const descent_options* options,
                          descent_model** model) {
  return guard([&] {
    descent_model*& made = output(model, "model");
    const Options& settings = or_defaults(options);
    Model<T> stored{.loss = settings.loss};
    auto* softmax = std::get_if<Softmax>(&stored.loss);
    detail::require(
        softmax != nullptr ? outputs >= 2 && outputs <= detail::most_classes : outputs == 1,
        "outputs", static_cast<double>(outputs),
        "the number of classes for softmax, and 1 for any other loss");
    const auto copy_finite = [](std::span<const T> values, std::string_view what) {
      for (const T value : values) detail::require(std::isfinite(value), what, value, "finite");
      return std::vector(values.begin(), values.end());
    };
    stored.coefficients =
        copy_finite(array(coefficients, columns * outputs, "coefficients"), "a coefficient");
    std::vector<T> biases = copy_finite(array(intercepts, outputs, "intercepts"), "intercept");
    if (softmax != nullptr) {
      softmax->classes = outputs;
      stored.intercepts = std::move(biases);
    } else {
      stored.intercept = biases.front();
    }
    made = new descent_model{std::move(stored), settings.threads};
  });
}

void require_outputs(std::size_t given, std::size_t outputs) {
  if (given == outputs) return;
  throw Error("the model's outputs are " + std::to_string(outputs) + ", not " +
              std::to_string(given) +
              "; several need descent_predict_data or descent_model_parameters_outputs");
}

template <Real T>
descent_code copy_parameters(const descent_model* model, T* coefficients, std::size_t columns,
                             T* intercepts, std::size_t outputs) {
  return guard([&] {
    const Model<T>& source = held<T>(model, "model");
    require_outputs(outputs, source.outputs());
    detail::require_size("coefficients", columns, source.columns());
    const auto values = array(coefficients, columns * outputs, "coefficients");
    required(intercepts, "intercept") = source.intercept;
    std::ranges::copy(source.intercepts, intercepts);
    std::ranges::copy(source.coefficients, values.begin());
  });
}

template <Real T>
descent_code predict_rows(const descent_model* model, const auto& features, T* predictions) {
  return guard([&] {
    const Model<T>& source = held<T>(model, "model");
    require_outputs(1, source.outputs());
    const MatrixView<T> x = matrix(features);
    source.predict(x, array(predictions, x.rows, "predictions"), model->threads);
  });
}

template <Real T>
descent_code predict_data(const descent_model* model, const auto* data, T* predictions,
                          std::size_t count) {
  return guard([&] {
    const Model<T>& source = held<T>(model, "model");
    const MatrixView<T> x = matrix(data);
    source.predict(x, optional_column(data->offsets, x.rows),
                   array(predictions, count, "predictions"), model->threads);
  });
}

template <Real T>
descent_code classify_data(const descent_model* model, const auto* data, T* classes) {
  return guard([&] {
    const Model<T>& source = held<T>(model, "model");
    const MatrixView<T> x = matrix(data);
    source.classify(x, optional_column(data->offsets, x.rows), array(classes, x.rows, "classes"),
                    model->threads);
  });
}

}  // namespace
}  // namespace descent::c

namespace c = descent::c;

descent_code descent_fit_f32(const float* features, descent_shape shape, const float* targets,
                             const float* weights, const descent_options* options,
                             descent_model** model, descent_summary* summary) {
  return c::fit_model(options, model, summary, c::Dense{features, shape}, targets, weights);
}

descent_code descent_fit_f64(const double* features, descent_shape shape, const double* targets,
                             const double* weights, const descent_options* options,
                             descent_model** model, descent_summary* summary) {
  return c::fit_model(options, model, summary, c::Dense{features, shape}, targets, weights);
}

descent_code descent_model_create_f32(const float* coefficients, size_t columns, float intercept,
                                      const descent_options* options, descent_model** model) {
  return c::create_model(coefficients, columns, &intercept, 1, options, model);
}

descent_code descent_model_create_f64(const double* coefficients, size_t columns, double intercept,
                                      const descent_options* options, descent_model** model) {
  return c::create_model(coefficients, columns, &intercept, 1, options, model);
}

void descent_model_free(descent_model* model) { delete model; }

descent_code descent_model_parameters_f32(const descent_model* model, float* coefficients,
                                          size_t columns, float* intercept) {
  return c::copy_parameters(model, coefficients, columns, intercept, 1);
}

descent_code descent_model_parameters_f64(const descent_model* model, double* coefficients,
                                          size_t columns, double* intercept) {
  return c::copy_parameters(model, coefficients, columns, intercept, 1);
}

descent_code descent_predict_f32(const descent_model* model, const float* features,
                                 descent_shape shape, float* predictions) {
  return c::predict_rows(model, c::Dense{features, shape}, predictions);
}

descent_code descent_predict_f64(const descent_model* model, const double* features,
                                 descent_shape shape, double* predictions) {
  return c::predict_rows(model, c::Dense{features, shape}, predictions);
}

descent_code descent_fit_sparse_f32(const descent_sparse_f32* features, const float* targets,
                                    const float* weights, const descent_options* options,
                                    descent_model** model, descent_summary* summary) {
  return c::fit_model(options, model, summary, features, targets, weights);
}

descent_code descent_fit_sparse_f64(const descent_sparse_f64* features, const double* targets,
                                    const double* weights, const descent_options* options,
                                    descent_model** model, descent_summary* summary) {
  return c::fit_model(options, model, summary, features, targets, weights);
}

descent_code descent_predict_sparse_f32(const descent_model* model,
                                        const descent_sparse_f32* features, float* predictions) {
  return c::predict_rows(model, features, predictions);
}

descent_code descent_predict_sparse_f64(const descent_model* model,
                                        const descent_sparse_f64* features, double* predictions) {
  return c::predict_rows(model, features, predictions);
}

descent_code descent_model_shape(const descent_model* model, size_t* columns, size_t* outputs) {
  return c::guard([&] {
    std::visit(
        [&](const auto& held) {
          std::tie(c::required(columns, "columns"), c::required(outputs, "outputs")) =
              std::pair(held.columns(), held.outputs());
        },
        c::required(model, "model").object);
  });
}

descent_code descent_model_create_outputs_f32(const float* coefficients, size_t columns,
                                              const float* intercepts, size_t outputs,
                                              const descent_options* options,
                                              descent_model** model) {
  return c::create_model(coefficients, columns, intercepts, outputs, options, model);
}

descent_code descent_model_create_outputs_f64(const double* coefficients, size_t columns,
                                              const double* intercepts, size_t outputs,
                                              const descent_options* options,
                                              descent_model** model) {
  return c::create_model(coefficients, columns, intercepts, outputs, options, model);
}

descent_code descent_model_parameters_outputs_f32(const descent_model* model, float* coefficients,
                                                  size_t columns, float* intercepts,
                                                  size_t outputs) {
  return c::copy_parameters(model, coefficients, columns, intercepts, outputs);
}

descent_code descent_model_parameters_outputs_f64(const descent_model* model, double* coefficients,
                                                  size_t columns, double* intercepts,
                                                  size_t outputs) {
  return c::copy_parameters(model, coefficients, columns, intercepts, outputs);
}

descent_code descent_fit_data_f32(const descent_data_f32* data, const descent_options* options,
                                  descent_model** model, descent_summary* summary) {
  return c::fit_model(options, model, summary, data);
}

descent_code descent_fit_data_f64(const descent_data_f64* data, const descent_options* options,
                                  descent_model** model, descent_summary* summary) {
  return c::fit_model(options, model, summary, data);
}

descent_code descent_predict_data_f32(const descent_model* model, const descent_data_f32* data,
                                      float* predictions, size_t count) {
  return c::predict_data(model, data, predictions, count);
}

descent_code descent_predict_data_f64(const descent_model* model, const descent_data_f64* data,
                                      double* predictions, size_t count) {
  return c::predict_data(model, data, predictions, count);
}

descent_code descent_classify_data_f32(const descent_model* model, const descent_data_f32* data,
                                       float* classes) {
  return c::classify_data(model, data, classes);
}

descent_code descent_classify_data_f64(const descent_model* model, const descent_data_f64* data,
                                       double* classes) {
  return c::classify_data(model, data, classes);
}
