#include "support/sparse.hpp"

namespace descent::test {
namespace {

/// By the equations in docs/sparse.md, for rows in order. `rarities` are all 1 on dense rows.
std::vector<Exact> saga_by_hand(const Data<double>& data, const Options& options,
                                const std::vector<Exact>& rarities, bool only_entries) {
  const size_t columns = data.columns();
  const size_t batch_size = options.batch_size.value_or(1);
  const Exact rate = options.learning_rate.value_or(0);
  std::vector<Exact> theta(columns);
  std::vector<Exact> mean(columns);
  std::vector<Exact> slopes(data.rows());
  for (size_t done = 0; done < options.max_epochs * data.rows(); done += batch_size) {
    std::vector<Exact> change(columns);
    std::vector<bool> touched(columns, !only_entries);
    for (size_t i = done % data.rows(); i < done % data.rows() + batch_size; ++i) {
      Exact z = 0;
      for (size_t j = 0; j < columns; ++j) z += theta[j] * data.features(i, j);
      const Exact slope = loss_terms(options.loss, z, data.targets[i]).slope;
      for (size_t j = 0; j < columns; ++j) {
        change[j] += (slope - slopes[i]) * data.features(i, j);
        if (data.features(i, j) != 0) touched[j] = true;
      }
      slopes[i] = slope;
    }
    for (size_t j = 0; j < columns; ++j) {
      if (!touched[j]) continue;
      const Exact free = theta[j] - rate * (change[j] / batch_size + rarities[j] * mean[j]);
      const Exact size = std::max<Exact>(std::abs(free) - rate * rarities[j] * options.l1, 0);
      theta[j] = std::copysign(size, free) / (1 + rate * rarities[j] * options.l2);
      mean[j] += change[j] / data.rows();
    }
  }
  return theta;
}

TEST_CASE("SAGA follows its equations, on dense and sparse rows, in memory and in chunks") {
  const size_t batch_size = GENERATE(1, 4);
  const bool chunked = GENERATE(false, true);
  for (const Loss& loss : every_loss()) {
    const auto set = thin_example(64, 11, 0.3, loss);
    const Options options{.optimizer = Saga{},
                          .loss = loss,
                          .l1 = 0.01,
                          .l2 = 0.02,
                          .learning_rate = 0.03,
                          .batch_size = batch_size,
                          .sampling = Sampling::sequential,
                          .max_epochs = 3,
                          .tolerance = 0,
                          .standardize = false,
                          .intercept = false};
    const auto on = [&](const Data<double>& data) {
      return (chunked ? fit(in_chunks(data, 10), options) : fit(data, options)).model.coefficients;
    };
    std::vector<Exact> rarities(11, 1);
    require_close(on(set.data()), saga_by_hand(set.data(), options, rarities, false), 1e-13);

    for (size_t j = 0; j < 11; ++j) {
      const Exact zeros = std::ranges::count(std::span(set.features.column(j), 64), 0.0);
      rarities[j] = 1 / (1 - std::pow(zeros / 64, static_cast<Exact>(batch_size)));
    }
    const Sparsened sparse(set.data());
    require_close(on(sparse.data()), saga_by_hand(set.data(), options, rarities, true), 1e-13);
  }
}

TEST_CASE("at its constant rate SAGA reaches the minimiser, with exact zeros", "[slow]") {
  const size_t batch_size = GENERATE(1, 7);
  const bool chunked = GENERATE(false, true);
  size_t turn = 0;
  for (const Loss& loss : every_loss()) {
    const auto set = thin_example(500, 20, 0.3, loss, ++turn % 2 == 0);
    const Sparsened sparse(set.data(), storage_number(turn * 5));
    Options options{.loss = loss, .l1 = 0.01, .l2 = 0.01};
    const auto wanted = fit(set.data(), options).model;
    REQUIRE(std::ranges::contains(wanted.coefficients, 0));
    options.optimizer = Saga{};
    options.batch_size = batch_size;
    options.max_epochs = 600;
    options.tolerance = 0;
    for (const Data<double>& data : {set.data(), sparse.data()}) {
      CAPTURE(name(loss), batch_size, chunked, data.features.is_sparse());
      const auto result = chunked ? fit(in_chunks(data, 64), options) : fit(data, options);
      CHECK(result.method == "saga");
      require_close(theta_of(result.model), theta_of(wanted), 1e-8);
      for (size_t j = 0; j < 20; ++j)
        CHECK((result.model.coefficients[j] == 0) == (wanted.coefficients[j] == 0));
      if (name(loss) != "huber") CHECK(result.history.back().rate == result.history.front().rate);
    }
  }
}

TEST_CASE("dense SAGA goes on from a checkpoint bit for bit") {
  const auto set = example<float>(300, 9);
  const Options options{.optimizer = Saga{}, .max_epochs = 6, .tolerance = 0};
  Trainer<float> first(set.data(), options);
  for (int epoch = 0; epoch < 3; ++epoch) first.run_epoch();
  Trainer<float> second(set.data(), checkpoint_options(first.checkpoint()));
  second.restore(first.checkpoint());
  CHECK(theta_of(second.run().model) == theta_of(fit(set.data(), options).model));
}

}  // namespace
}  // namespace descent::test
