#pragma once

#include <cstddef>
#include <descent/options.hpp>
#include <memory>
#include <vector>

#include "data/parameter_shape.hpp"
#include "solvers/online/learner.hpp"

namespace descent::detail {

template <Real T>
using LearnerPointer = std::unique_ptr<Learner<T>>;

/// The learner for one output and dense rows. The options must outlive it.
template <Real T>
LearnerPointer<T> make_dense_learner(std::size_t columns, const Options& options);

/// The same for sparse rows, or null if the dense learner serves those as well.
template <Real T>
LearnerPointer<T> make_sparse_learner(std::size_t columns, const Options& options);

/// For Softmax, the options of each class's logistic learner; otherwise none. Throws Error if the
/// starting model has the wrong size.
std::vector<Options> class_options(const Options& options, ParameterShape shape);

}  // namespace descent::detail
