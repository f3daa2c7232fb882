// descent as users get it: the default build, through the public interface.

#include <algorithm>
#include <descent/descent.hpp>
#include <descent/io/table.hpp>
#include <numeric>

#include "race/worker.hpp"

namespace race {
namespace {

template <class T>
std::vector<double> parameters(const descent::Model<T>& model) {
  std::vector<double> all;
  for (std::size_t k = 0; k < model.outputs(); ++k) {
    const auto own = std::span(model.coefficients).subspan(k * model.columns(), model.columns());
    all.insert(all.end(), own.begin(), own.end());
    all.push_back(model.intercepts.empty() ? model.intercept : model.intercepts[k]);
  }
  return all;
}

template <class T>
Form gradient(const descent::Data<T>& data, const descent::Options& options,
              std::span<const T> theta) {
  const auto objective = std::make_shared<descent::Objective<T>>(data, options);
  const auto out = std::make_shared<std::vector<T>>(theta.size());
  const auto work = [=] { return objective->evaluate(theta, *out); };
  const double loss = work();
  std::vector<double> answer(out->begin(), out->end());
  answer.push_back(loss);
  return {"evaluate", answer, repeated(work)};
}

/// The answer comes from an epoch in stored order, since no two libraries shuffle alike.
template <class T>
Form epochs(const descent::Data<T>& data, const descent::Options& options) {
  const auto trainer = std::make_shared<descent::Trainer<T>>(data, options);
  std::vector<std::size_t> order(data.rows());
  std::ranges::iota(order, 0UZ);
  trainer->run_epoch(order);
  return {"run_epoch", parameters(trainer->model()), repeated([=] { trainer->run_epoch(); })};
}

template <class T>
Form full_batch_epochs(const descent::Data<T>& data, descent::Options options) {
  options.batch_size = descent::full_batch;
  const auto trainer = std::make_shared<descent::Trainer<T>>(data, options);
  auto run = repeated([=] { trainer->run_epoch(); });
  run(compared_epochs);
  return {"run_epoch", parameters(trainer->model()), run};
}

template <class T>
Form whole_fit(const descent::Data<T>& data, const descent::Options& options) {
  const auto work = [=] { return descent::fit(data, options); };
  return {"fit", parameters(work().model), repeated(work)};
}

/// The answer is the last thousand parameters after three steps.
template <class T>
Form step(const Problem<T>& problem) {
  const std::size_t count = problem.rows;
  const auto adam = std::make_shared<descent::Stepper<T>>(descent::Adam{}, count, problem.threads);
  const auto theta = std::make_shared<Buffer<T>>(count);
  auto run =
      repeated([=, &problem] { adam->step({theta->data(), count}, problem.y(), problem.rate); });
  run(3);
  return {"step", {theta->end() - std::min<std::size_t>(count, 1000), theta->end()}, run};
}

/// One call for each row, on a new learner.
template <class T>
Form online(Problem<T>& problem) {
  const auto work = [x = problem.x(Layout::row_major), y = problem.y()] {
    descent::Online<T> learner(x.columns);
    for (std::size_t i = 0; i < x.rows; ++i)
      learner.update({x.data + i * x.stride, x.columns}, y[i]);
    return learner.model();
  };
  return {"update", parameters(work()), repeated(work)};
}

/// The model is read after each row, once the window is full.
template <class T>
Form window(Problem<T>& problem) {
  const auto work = [x = problem.x(Layout::row_major), y = problem.y()] {
    descent::SlidingWindow<T> latest(x.columns, window_rows);
    descent::Model<T> model;
    for (std::size_t i = 0; i < x.rows; ++i) {
      latest.add({x.data + i * x.stride, x.columns}, y[i]);
      if (i >= window_rows) latest.snapshot(model);
    }
    return model;
  };
  return {"add", parameters(work()), repeated(work)};
}

/// The answer is each column's sum.
template <class T>
Form read_csv(const Problem<T>& problem) {
  const auto work = [&problem] {
    return descent::io::read_table<T>({problem.path}, {.threads = problem.threads});
  };
  const descent::Dataset<T> table = work().dataset;
  std::vector<double> sums;
  const auto add = [&](const T* column) {
    sums.push_back(std::accumulate(column, column + table.targets.size(), 0.0));
  };
  for (std::size_t j = 0; j < table.features.columns(); ++j) add(table.features.column(j));
  add(table.targets.data());
  return {"read_table", sums, repeated(work)};
}

/// The answer is each column's sum, then the targets'.
template <class T>
Form read_libsvm(const Problem<T>& problem) {
  const auto work = [&problem] {
    const auto file = std::filesystem::path(problem.path) / "rows.libsvm";
    return descent::io::read_table<T>({file}, {.threads = problem.threads});
  };
  const descent::Dataset<T> table = work().dataset;
  const descent::SparseMatrix<T>& x = table.sparse;
  std::vector<double> sums(x.columns);
  for (std::size_t k = 0; k < x.indices.size(); ++k)
    sums.at(x.indices[k]) += x.values.empty() ? 1 : x.values[k];
  sums.push_back(std::accumulate(table.targets.begin(), table.targets.end(), 0.0));
  return {"read_table", sums, repeated(work)};
}

template <class T>
Form prepare(Problem<T>& problem) {
  if (problem.work == "step") return step(problem);
  if (problem.work == "online") return online(problem);
  if (problem.work == "window") return window(problem);
  if (problem.work == "csv") return read_csv(problem);
  if (problem.work == "libsvm") return read_libsvm(problem);

  const descent::Data<T> data = problem.data();
  descent::Options options{.threads = problem.threads};
  if (problem.loss == "softmax") options.loss = descent::Softmax{};
  if (problem.work == "gradient") return gradient(data, options, problem.theta());
  if (problem.loss == "logistic") options.loss = descent::Logistic{};
  if (problem.loss == "poisson") options.loss = descent::Poisson{};
  // On sparse rows LIBLINEAR penalises an intercept, and scikit-learn's SGD damps its steps.
  options.intercept = !(problem.is_sparse() && problem.loss == "logistic");
  options.l2 = problem.l2;
  if (problem.work == "ridge") options.l2 = problem.rate;
  if (problem.work == "lasso") options.l1 = problem.rate;
  if (problem.tolerance > 0) options.tolerance = problem.tolerance;
  for (const char* fit : {"squares", "logistic", "poisson", "softmax", "ridge", "lasso"}) {
    if (problem.work == fit) return whole_fit(data, options);
  }

  // The peers' algorithm: a constant rate on the raw columns, with nothing to stop it.
  options.optimizer = descent::Sgd{};
  if (problem.work == "adam") options.optimizer = descent::Adam{.epsilon = adam_epsilon};
  options.learning_rate = problem.rate;
  options.standardize = false;
  options.tolerance = 0;
  if (problem.work == "gd") {
    options.batch_size = descent::full_batch;
    options.max_epochs = gd_epochs;
    return whole_fit(data, options);
  }
  options.gram_shortcut = false;
  if (problem.work == "gd-epoch") return full_batch_epochs(data, options);
  options.batch_size = problem.batch;
  return epochs(data, options);
}

}  // namespace
}  // namespace race

int main() {
  const std::string version = "descent " + std::string(descent::version()) + " on " +
                              std::string(descent::instruction_set()) + ", built by " COMPILER;
  return race::serve(version, [](auto& problem) { return race::Forms{race::prepare(problem)}; });
}
