#pragma once

// What every function of the C interface does on the way in and out: check pointers, make views,
// and turn exceptions into codes.

#include <descent/descent.h>

#include <descent/data.hpp>
#include <descent/error.hpp>
#include <descent/model.hpp>
#include <descent/online.hpp>
#include <descent/options.hpp>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>

namespace descent::c {

/// What a handle holds: an object in either precision.
template <template <class> class Object>
using Either = std::variant<Object<float>, Object<double>>;

/// Keeps `message` for descent_message(), without allocating, and returns `code`.
descent_code fail(descent_code code, std::string_view message) noexcept;

/// The code and message for what became of a row.
descent_code code_of(Update update) noexcept;

/// Runs `work`, which returns a code or nothing, and lets no exception out.
template <class Work>
descent_code guard(const Work& work) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return DESCENT_OK;
    } else {
      return work();
    }
  } catch (const Error& error) {
    return fail(DESCENT_INVALID_ARGUMENT, error.what());
  } catch (const std::bad_alloc&) {
    return fail(DESCENT_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return fail(DESCENT_INTERNAL_ERROR, error.what());
  }
}

[[noreturn]] void reject_null(std::string_view name);

template <class T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) reject_null(name);
  return *pointer;
}

/// An empty array may be NULL, as malloc(0) may return.
template <class T>
std::span<T> array(T* first, std::size_t count, std::string_view name) {
  if (first == nullptr && count != 0) reject_null(name);
  return {first, count};
}

/// Where a new handle goes, cleared first so that a failure leaves it safe to free.
template <class Handle>
Handle*& output(Handle** handle, std::string_view name) {
  return required(handle, name) = nullptr;
}

/// The object in a handle, which must be in the precision T.
template <Real T, class Handle>
auto& held(Handle* handle, std::string_view name) {
  constexpr std::size_t index = std::is_same_v<T, double> ? 1 : 0;
  auto* object = std::get_if<index>(&required(handle, name).object);
  if (object == nullptr) {
    throw Error(std::string(name) + " was made in the other precision; it needs the " +
                (index == 1 ? "_f32" : "_f64") + " functions");
  }
  return *object;
}

/// The two arguments that make a dense matrix.
template <Real T>
struct Dense {
  const T* values;
  descent_shape shape;
};

Layout layout_of(descent_layout layout, std::string_view name);

/// It may be NULL if there are none.
Indices indices_of(const descent_indices& indices, std::size_t count, std::string_view name);

template <Real T>
MatrixView<T> matrix(const Dense<T>& features) {
  const auto& [values, shape] = features;
  if (values == nullptr && shape.rows != 0 && shape.columns != 0) reject_null("features");
  return layout_of(shape.layout, "shape.layout") == Layout::row_major
             ? row_major(values, shape.rows, shape.columns, shape.stride)
             : column_major(values, shape.rows, shape.columns, shape.stride);
}

MatrixView<float> matrix(const descent_sparse_f32* features);
MatrixView<double> matrix(const descent_sparse_f64* features);

MatrixView<float> matrix(const descent_data_f32* data);
MatrixView<double> matrix(const descent_data_f64* data);

/// A value for each row, or none for NULL.
template <Real T>
Values<T> optional_column(const T* values, std::size_t count) {
  return {values, values == nullptr ? 0 : count};
}

/// `features` is anything that `matrix` takes.
template <Real T>
Data<T> rows(const auto& features, const T* targets, const T* weights) {
  const MatrixView<T> x = matrix(features);
  return {x, array(targets, x.rows, "targets"), optional_column(weights, x.rows)};
}

/// From a descent_data_f32 or descent_data_f64.
auto rows(const auto* data) {
  auto all = rows(data, required(data, "data").targets, required(data, "data").weights);
  all.offsets = optional_column(data->offsets, all.rows());
  return all;
}

/// The defaults for NULL.
const Options& or_defaults(const descent_options* options);

}  // namespace descent::c

struct descent_options {
  descent::Options object;
};

struct descent_model {
  descent::c::Either<descent::Model> object;
  std::size_t threads = 0;
  std::string reason{};
};
