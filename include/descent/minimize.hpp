#pragma once

#include <descent/options.hpp>
#include <descent/result.hpp>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace descent {

/// Returns the objective at `parameters` and writes its gradient.
template <Real T>
using Differentiable = std::function<double(std::span<const T> parameters, std::span<T> gradient)>;

struct Minimum {
  Status status = Status::max_epochs;
  std::string reason{};
  double objective = 0;  ///< At the returned parameters.
  std::vector<Epoch> history{};
};

/// Improves `parameters` in place, with one call of `objective` and one update for each epoch.
///
/// It uses the options' optimizer (Auto is Adam), learning_rate (default 0.01), schedule,
/// max_epochs, loss_change and threads. The minimum of an arbitrary function cannot be estimated,
/// so `tolerance` (default 1e-6, or 1e-4 in float) bounds the gradient's norm as a fraction of its
/// first. Its square root bounds each parameter's slope as a fraction of that parameter's steepest,
/// and the way left, by the last step's curvature, as a fraction of the way come.
/// `on_epoch` is as in Hooks. Throws Error for an invalid option, `average`, bounds,
/// `penalty_factors` or an empty function.
template <Real T>
[[nodiscard]] Minimum minimize(const std::type_identity_t<Differentiable<T>>& objective,
                               std::span<T> parameters, const Options& options = {},
                               const std::function<bool(const Epoch&)>& on_epoch = {});

}  // namespace descent
