#include "solvers/online/learner_choice.hpp"

#include "runtime/require.hpp"
#include "solvers/online/filter.hpp"
#include "solvers/online/rule_learner.hpp"
#include "solvers/online/sparse_filter.hpp"
#include "solvers/online/sparse_rule_learner.hpp"

namespace descent::detail {
namespace {

Rule given_rule(const Options& options) { return named_rule(options.optimizer).value_or(Sgd{}); }

}  // namespace

template <Real T>
LearnerPointer<T> make_dense_learner(std::size_t columns, const Options& options) {
  if (!options.learning_rate) return std::make_unique<Filter<T>>(columns, options);
  return std::make_unique<RuleLearner<T>>(columns, options, given_rule(options));
}

template <Real T>
LearnerPointer<T> make_sparse_learner(std::size_t columns, const Options& options) {
  const bool as_fit_does = options.learning_rate && !options.standardize;
  if (!as_fit_does && !is_wide(columns, options)) return nullptr;
  if (!options.learning_rate) return std::make_unique<SparseFilter<T>>(columns, options);
  return std::make_unique<SparseRuleLearner<T>>(columns, options, given_rule(options));
}

std::vector<Options> class_options(const Options& options, ParameterShape shape) {
  const auto* start = std::get_if<Parameters>(&options.initial);
  if (start != nullptr && !start->intercepts.empty())
    require_size("initial.intercepts", start->intercepts.size(), shape.outputs);
  if (shape.outputs == 1) return {};
  Options shared = options;
  shared.loss = Logistic{};
  shared.initial = ZeroStart{};
  std::vector<Options> all(shape.outputs, shared);
  if (start == nullptr) return all;
  require_size("initial.coefficients", start->coefficients.size(), shape.features * shape.outputs);
  for (std::size_t k = 0; k < shape.outputs; ++k) {
    const double* own = start->coefficients.data() + k * shape.features;
    all[k].initial =
        Parameters{{own, own + shape.features},
                   start->intercepts.empty() ? start->intercept : start->intercepts[k]};
  }
  return all;
}

template LearnerPointer<float> make_dense_learner<float>(std::size_t, const Options&);
template LearnerPointer<double> make_dense_learner<double>(std::size_t, const Options&);
template LearnerPointer<float> make_sparse_learner<float>(std::size_t, const Options&);
template LearnerPointer<double> make_sparse_learner<double>(std::size_t, const Options&);

}  // namespace descent::detail
