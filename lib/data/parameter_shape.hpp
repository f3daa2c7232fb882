#pragma once

#include <cstddef>
#include <span>

namespace descent::detail {

/// Parameters are features × outputs. They lie output after output, each with its intercept last.
struct ParameterShape {
  std::size_t features = 0;
  std::size_t outputs = 1;

  [[nodiscard]] std::size_t per_output() const { return features + 1; }
  [[nodiscard]] std::size_t size() const { return per_output() * outputs; }

  [[nodiscard]] std::size_t index(std::size_t feature, std::size_t output) const {
    return output * per_output() + feature;
  }
  [[nodiscard]] std::size_t intercept(std::size_t output) const { return index(features, output); }

  template <class Number>
  [[nodiscard]] std::span<Number> of_output(std::span<Number> all, std::size_t output) const {
    return all.subspan(index(0, output), per_output());
  }
};

}  // namespace descent::detail
