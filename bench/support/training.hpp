#pragma once

#include <array>
#include <cstddef>
#include <descent/descent.hpp>
#include <string>

namespace bench {

inline constexpr std::array<descent::Optimizer, 5> rules{
    descent::Sgd{}, descent::Momentum{}, descent::AdaGrad{}, descent::RmsProp{}, descent::Adam{}};

inline constexpr std::array<descent::Loss, 4> losses{descent::Squared{}, descent::Huber{},
                                                     descent::Logistic{}, descent::Poisson{}};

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
