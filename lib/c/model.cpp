#include <algorithm>
#include <descent/fit.hpp>

#include "c/boundary.hpp"
#include "runtime/require.hpp"

namespace descent::c {
namespace {

descent_status status_of(Status status) {
  if (status == Status::converged) return DESCENT_CONVERGED;
  return status == Status::stopped ? DESCENT_STOPPED : DESCENT_MAX_EPOCHS;
}

template <Real T>
descent_code fit_model(const auto& features, const T* targets, const T* weights,
                       const descent_options* options, descent_model** model,
                       descent_summary* summary) {
  return guard([&] {
    descent_model*& made = output(model, "model");
    descent_summary& outcome = required(summary, "summary");
    const Options& settings = or_defaults(options);
    Result<T> result = fit(rows(features, targets, weights), settings);
    if (result.status == Status::diverged) return fail(DESCENT_DIVERGED, result.reason);
    if (result.status == Status::separable) return fail(DESCENT_SEPARABLE, result.reason);
    made = new descent_model{std::move(result.model), settings.threads, std::move(result.reason)};
    outcome = {status_of(result.status), made->reason.c_str(), result.objective, result.epochs};
    return DESCENT_OK;
  });
}

template <Real T>
descent_code create_model(const T* coefficients, std::size_t columns, T intercept,
                          const descent_options* options, descent_model** model) {
  return guard([&] {
    descent_model*& made = output(model, "model");
    const auto values = array(coefficients, columns, "coefficients");
    for (const T value : values)
      detail::require(std::isfinite(value), "a coefficient", value, "finite");
    detail::require(std::isfinite(intercept), "intercept", intercept, "finite");
    const Options& settings = or_defaults(options);
    made = new descent_model{Model<T>{{values.begin(), values.end()}, intercept, settings.loss},
                             settings.threads};
  });
}

template <Real T>
descent_code copy_parameters(const descent_model* model, T* coefficients, std::size_t columns,
                             T* intercept) {
  return guard([&] {
    const Model<T>& source = held<T>(model, "model");
    detail::require_size("coefficients", columns, source.coefficients.size());
    const auto values = array(coefficients, columns, "coefficients");
    required(intercept, "intercept") = source.intercept;
    std::copy(source.coefficients.begin(), source.coefficients.end(), values.begin());
  });
}

template <Real T>
descent_code predict_rows(const descent_model* model, const auto& features, T* predictions) {
  return guard([&] {
    const Model<T>& source = held<T>(model, "model");
    const MatrixView<T> x = matrix(features);
    source.predict(x, array(predictions, x.rows, "predictions"), model->threads);
  });
}

}  // namespace
}  // namespace descent::c

namespace c = descent::c;

descent_code descent_fit_f32(const float* features, descent_shape shape, const float* targets,
                             const float* weights, const descent_options* options,
                             descent_model** model, descent_summary* summary) {
  return c::fit_model(c::Dense{features, shape}, targets, weights, options, model, summary);
}

descent_code descent_fit_f64(const double* features, descent_shape shape, const double* targets,
                             const double* weights, const descent_options* options,
                             descent_model** model, descent_summary* summary) {
  return c::fit_model(c::Dense{features, shape}, targets, weights, options, model, summary);
}

descent_code descent_model_create_f32(const float* coefficients, size_t columns, float intercept,
                                      const descent_options* options, descent_model** model) {
  return c::create_model(coefficients, columns, intercept, options, model);
}

descent_code descent_model_create_f64(const double* coefficients, size_t columns, double intercept,
                                      const descent_options* options, descent_model** model) {
  return c::create_model(coefficients, columns, intercept, options, model);
}

void descent_model_free(descent_model* model) { delete model; }

descent_code descent_model_parameters_f32(const descent_model* model, float* coefficients,
                                          size_t columns, float* intercept) {
  return c::copy_parameters(model, coefficients, columns, intercept);
}

descent_code descent_model_parameters_f64(const descent_model* model, double* coefficients,
                                          size_t columns, double* intercept) {
  return c::copy_parameters(model, coefficients, columns, intercept);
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
  return c::fit_model(features, targets, weights, options, model, summary);
}

descent_code descent_fit_sparse_f64(const descent_sparse_f64* features, const double* targets,
                                    const double* weights, const descent_options* options,
                                    descent_model** model, descent_summary* summary) {
  return c::fit_model(features, targets, weights, options, model, summary);
}

descent_code descent_predict_sparse_f32(const descent_model* model,
                                        const descent_sparse_f32* features, float* predictions) {
  return c::predict_rows(model, features, predictions);
}

descent_code descent_predict_sparse_f64(const descent_model* model,
                                        const descent_sparse_f64* features, double* predictions) {
  return c::predict_rows(model, features, predictions);
}
