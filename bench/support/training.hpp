#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <descent/descent.hpp>
#include <string>

namespace bench {

inline constexpr std::array<descent::Optimizer, 5> rules{
    descent::Sgd{}, descent::Momentum{}, descent::AdaGrad{}, descent::RmsProp{}, descent::Adam{}};

inline constexpr std::array<descent::Loss, 10> losses{
    descent::Squared{},      descent::Huber{},   descent::Logistic{}, descent::Poisson{},
    descent::Gamma{},        descent::Tweedie{}, descent::Quantile{}, descent::Hinge{},
    descent::SquaredHinge{}, descent::Softmax{}};
static_assert(losses.size() == std::variant_size_v<descent::Loss>);

inline std::size_t outputs_of(const descent::Loss& loss) {
  const auto* softmax = std::get_if<descent::Softmax>(&loss);
  return softmax == nullptr ? 1 : softmax->classes;
}

/// A target in the loss's domain for a row of one of two kinds. Every class has early rows.
inline double target_for(const descent::Loss& loss, std::size_t row, bool high) {
  const std::size_t classes = outputs_of(loss);
  if (classes != 1)
    return static_cast<double>(row < classes ? row : (row % (classes - 1) + (high ? 1 : 0)));
  // A quantile among two values would tie half the rows.
  if (std::holds_alternative<descent::Quantile>(loss))
    return (high ? 1 : 0) + std::sin(static_cast<double>(row));
  return high ? 1 : std::holds_alternative<descent::Gamma>(loss) ? 0.25 : 0;
}

template <class T>
constexpr const char* type_name = sizeof(T) == 4 ? "float32" : "float64";

inline std::string batch_name(std::size_t batch) {
  return batch == descent::full_batch ? "full" : std::to_string(batch);
}

/// Epochs that are real passes over X, at a rate small enough for any rule and loss.
inline descent::Options epoch_options(const descent::Optimizer& rule, std::size_t batch,
                                      std::size_t columns, std::size_t threads) {
  return {.optimizer = rule,
          .learning_rate = 0.01 / static_cast<double>(columns),
          .batch_size = batch,
          .tolerance = 0,
          .threads = threads,
          .gram_shortcut = false};
}

}  // namespace bench
