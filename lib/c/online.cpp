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
descent_code continue_model(const descent_model* model, const T* features,
                            const descent_shape& shape, const T* targets, const T* weights,
                            const descent_options* options, descent_online** online) {
  return guard([&] {
    descent_online*& made = output(online, "online");
    const Model<T>& start = held<T>(model, "model");
    const Options& settings = or_defaults(options);
    const Data<T> history = shape.rows == 0 ? Data<T>{} : rows(features, shape, targets, weights);
    made = new descent_online{Online<T>(start, history, settings), start.coefficients.size(),
                              settings.threads};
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
descent_code learn_chunk(descent_online* online, const T* features, const descent_shape& shape,
                         const T* targets, const T* weights) {
  return guard([&] {
    return code_of(held<T>(online, "online").update(rows(features, shape, targets, weights)));
  });
}

template <Real T>
descent_code predict_row(const descent_online* online, const T* row, std::size_t columns,
                         T* prediction) {
  return guard([&] {
    const Online<T>& learner = held<T>(online, "online");
    if (columns != online->columns) return code_of(Update::wrong_size);
    required(prediction, "prediction") = learner.predict(array(row, columns, "row"));
    return DESCENT_OK;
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
  return c::continue_model(model, features, shape, targets, weights, options, online);
}

descent_code descent_online_from_model_f64(const descent_model* model, const double* features,
                                           descent_shape shape, const double* targets,
                                           const double* weights, const descent_options* options,
                                           descent_online** online) {
  return c::continue_model(model, features, shape, targets, weights, options, online);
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
  return c::learn_chunk(online, features, shape, targets, weights);
}

descent_code descent_online_update_chunk_f64(descent_online* online, const double* features,
                                             descent_shape shape, const double* targets,
                                             const double* weights) {
  return c::learn_chunk(online, features, shape, targets, weights);
}

descent_code descent_online_predict_f32(const descent_online* online, const float* row,
                                        size_t columns, float* prediction) {
  return c::predict_row(online, row, columns, prediction);
}

descent_code descent_online_predict_f64(const descent_online* online, const double* row,
                                        size_t columns, double* prediction) {
  return c::predict_row(online, row, columns, prediction);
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
