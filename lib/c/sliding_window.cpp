#include <algorithm>
#include <descent/sliding_window.hpp>

#include "c/boundary.hpp"

struct descent_window {
  descent::c::Either<descent::SlidingWindow> object;
  descent::c::Either<descent::Model> model;  ///< Room for a reading.
  std::size_t columns = 0;
};

namespace descent::c {
namespace {

template <Real T>
descent_code create_window(std::size_t columns, std::size_t capacity, bool intercept,
                           descent_window** window) {
  return guard([&] {
    descent_window*& made = output(window, "window");
    made = new descent_window{SlidingWindow<T>(columns, capacity, intercept),
                              Model<T>{std::vector<T>(columns)}, columns};
  });
}

template <Real T>
descent_code add_row(descent_window* window, const T* row, std::size_t columns, T target,
                     T weight) {
  return guard([&] {
    return code_of(held<T>(window, "window").add(array(row, columns, "row"), target, weight));
  });
}

template <Real T>
descent_code read_parameters(descent_window* window, T* coefficients, std::size_t columns,
                             T* intercept) {
  return guard([&] {
    SlidingWindow<T>& rows = held<T>(window, "window");
    if (columns != window->columns) return code_of(Update::wrong_size);
    T& bias = required(intercept, "intercept");
    const std::span<T> out = array(coefficients, columns, "coefficients");
    auto& model = std::get<Model<T>>(window->model);
    rows.snapshot(model);
    std::ranges::copy(model.coefficients, out.begin());
    bias = model.intercept;
    return DESCENT_OK;
  });
}

}  // namespace
}  // namespace descent::c

namespace c = descent::c;

descent_code descent_window_create_f32(size_t columns, size_t capacity, int intercept,
                                       descent_window** window) {
  return c::create_window<float>(columns, capacity, intercept != 0, window);
}

descent_code descent_window_create_f64(size_t columns, size_t capacity, int intercept,
                                       descent_window** window) {
  return c::create_window<double>(columns, capacity, intercept != 0, window);
}

void descent_window_free(descent_window* window) { delete window; }

descent_code descent_window_add_f32(descent_window* window, const float* row, size_t columns,
                                    float target, float weight) {
  return c::add_row(window, row, columns, target, weight);
}

descent_code descent_window_add_f64(descent_window* window, const double* row, size_t columns,
                                    double target, double weight) {
  return c::add_row(window, row, columns, target, weight);
}

descent_code descent_window_drop(descent_window* window) {
  return c::guard([&] {
    const auto drop = [](auto& rows) { return rows.drop(); };
    return std::visit(drop, c::required(window, "window").object)
               ? DESCENT_OK
               : c::fail(DESCENT_INVALID_ARGUMENT, "the window has no rows");
  });
}

descent_code descent_window_parameters_f32(descent_window* window, float* coefficients,
                                           size_t columns, float* intercept) {
  return c::read_parameters(window, coefficients, columns, intercept);
}

descent_code descent_window_parameters_f64(descent_window* window, double* coefficients,
                                           size_t columns, double* intercept) {
  return c::read_parameters(window, coefficients, columns, intercept);
}
