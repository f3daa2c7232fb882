#include "guest/counting_new.hpp"
#include "train/plain_loop.hpp"

// Streams with every loss, softmax, offsets, bounds and penalty factors.

namespace descent::test {
namespace {

constexpr size_t narrow_stream = 5;
constexpr size_t wide_stream = 300;  // For the sparse learners.

/// Rows whose first few columns have entries, and the options for one of the five learners.
struct Lesson {
  Lesson(size_t rows, const Loss& loss, size_t learner)
      : set(full_example(rows, narrow_stream, loss)),
        sparse(set.data()),
        data(learner < 3 ? set.data() : sparse.data()),
        options{.loss = loss} {
    if (learner >= 3) data.features.columns = wide_stream;
    if (learner == 1) options.optimizer = Sgd{};
    if (learner == 2 || learner == 4) {
      options.learning_rate = 0.02;
      options.schedule = Polynomial{0.5, 0.01};
    }
  }

  static constexpr size_t learners = 5;

  [[nodiscard]] Online<double> start() const { return Online<double>(data.columns(), options); }

  /// The model's mean loss on the rows, above that of perfect predictions, and its penalties.
  [[nodiscard]] Exact value(const Model<double>& model) const {
    const std::vector<double> theta = parameters_of(model);
    const size_t width = model.columns() + 1;
    Exact sum = 0;
    Exact weight = 0;
    for (size_t i = 0; i < data.rows(); ++i) {
      std::vector<Exact> z(model.outputs(), set.offsets.empty() ? 0 : set.offsets[i]);
      for (size_t k = 0; k < z.size(); ++k) {
        z[k] += theta[k * width + width - 1];
        for (size_t j = 0; j < narrow_stream; ++j)
          z[k] += theta[k * width + j] * set.features(i, j);
      }
      const double y = set.targets[i];
      const LossTerms terms = loss_terms(model.loss, z[0], y);
      sum += set.weights[i] *
             (z.size() == 1 ? terms.value - terms.perfect
                            : -std::log1p(slopes_of(model.loss, z, y)[static_cast<size_t>(y)]));
      weight += set.weights[i];
    }
    Exact penalty = 0;
    for (size_t at = 0; at < model.coefficients.size() && options.l2 > 0; ++at) {
      const double size = std::abs(model.coefficients[at]);
      penalty += options.penalty_factors[at % model.columns()] * size *
                 (options.l1 + options.l2 * size / 2);
    }
    return sum / weight + penalty;
  }

  Dataset<double> set;
  Sparsened<double> sparse;
  Data<double> data;
  Options options;
};

std::vector<double> row_at(const Dataset<double>& set, size_t i) {
  std::vector<double> row(set.features.columns());
  for (size_t j = 0; j < row.size(); ++j) row[j] = set.features(i, j);
  return row;
}

TEST_CASE("every learner nears the minimum of every loss, within bounds and with factors",
          "[slow]") {
  for (const Loss& loss : losses_and_softmax()) {
    for (size_t extras = 0; extras < 3; ++extras) {
      std::optional<Exact> least;
      for (size_t learner = 0; learner < Lesson::learners; ++learner) {
        CAPTURE(name(loss), extras, learner);
        Lesson lesson(5000, loss, learner);
        Options& options = lesson.options;
        if (extras == 1) add_bounds(options, lesson.data.columns());
        if (extras == 2) add_factors(options, lesson.data.columns(), 3);
        options.l1 = 0;
        options.l2 *= 10;
        if (!least) least = lesson.value(fit(lesson.data, options).model);
        if (!options.learning_rate) options.memory = 20'000;
        Online<double> online = lesson.start();
        REQUIRE(online.update(lesson.data) == Update::ok);
        const Model<double> model = online.model();
        CHECK(lesson.value(model) < 1.03 * *least);
        for (size_t at = 0; extras == 1 && at < model.coefficients.size(); ++at) {
          const size_t j = at % model.columns();
          REQUIRE(std::clamp(model.coefficients[at], options.lower[j], options.upper[j]) ==
                  model.coefficients[at]);
        }
      }
    }
  }
}

TEST_CASE("with a rate, a stream takes the plain loop's steps for every loss") {
  size_t turn = 0;
  for (const Loss& loss : losses_and_softmax()) {
    auto set = full_example(300, 6, loss);
    set.weights.clear();
    const Sparsened<double> sparse(set.data());
    for (const Rule& rule : {Rule{Sgd{}}, every_rule().back()}) {
      CAPTURE(name(loss), rule.index(), ++turn);
      Options options = plain_options(rule, loss, rule.index() == 0 ? 1 : 4, 1);
      if (turn % 3 != 0) add_bounds(options, 6);
      if (turn % 3 != 1) add_factors(options, 6, 3);
      const auto wanted = plain_loop(set, rule, options);
      for (const Data<double>& data : {set.data(), sparse.data()}) {
        Online<double> online(6, options);
        REQUIRE(online.update(data) == Update::ok);
        require_close(contrasts(online.model()), wanted, 1e-11);
      }
    }
  }
}

TEST_CASE("single rows, chunks and checkpoints agree for every learner, with no allocation") {
  const std::array<int, narrow_stream> indices{0, 1, 2, 3, 4};
  for (const Loss& loss : losses_and_softmax()) {
    for (size_t learner = 0; learner < Lesson::learners; ++learner) {
      CAPTURE(name(loss), learner);
      Lesson lesson(300, loss, learner);
      const Dataset<double>& set = lesson.set;
      if ((learner + loss.index()) % 2 == 1) add_bounds(lesson.options, lesson.data.columns());
      Online<double> whole = lesson.start();
      Model<double> model = whole.model();
      CHECK(allocations_in([&] {
              whole.update(lesson.data);
              whole.snapshot(model);
            }) == 0);

      Online<double> first = lesson.start();
      Online<double> resumed = lesson.start();
      REQUIRE(first.update(lesson.data.slice(0, 100)) == Update::ok);
      resumed.restore(first.checkpoint());
      for (size_t i = 100; i < 300; ++i) {
        const std::vector<double> row = row_at(set, i);
        const double offset = set.offsets.empty() ? 0 : set.offsets[i];
        for (Online<double>* online : {&first, &resumed}) {
          learner < 3 ? online->update(row, set.targets[i], set.weights[i], offset)
                      : online->update(indices, row, set.targets[i], set.weights[i], offset);
        }
      }
      REQUIRE(resumed.rows() == 300);
      CHECK(parameters_of(resumed.model()) == parameters_of(first.model()));
      require_close(parameters_of(resumed.model()), parameters_of(model), 1e-10);

      require_near("the intercepts' sum",
                   std::ranges::fold_left(model.intercepts, 0.0, std::plus{}), 0, 1e-12);

      std::vector<double> row = row_at(set, 0);
      std::vector<double> got(whole.outputs());
      std::vector<double> wanted(whole.outputs());
      CHECK(allocations_in([&] { whole.predict(indices, row, got); }) == 0);
      const double shifted = whole.predict(indices, row, 0.25);
      row.resize(lesson.data.columns());
      model.predict(row, wanted);
      require_close(got, wanted, 1e-12);
      REQUIRE(whole.predict(row, got) == Update::ok);
      require_close(got, wanted, 1e-12);
      if (whole.outputs() != 1) continue;
      require_near("a prediction", shifted, model.predict(row, 0.25), 1e-12);
      require_near("a prediction", whole.predict(row, 0.25), shifted, 1e-12);
    }
  }
}

TEST_CASE("a stream goes on from a batch fit of any loss") {
  for (const Loss& loss : losses_and_softmax()) {
    for (const size_t learner : {0, 3}) {
      CAPTURE(name(loss), learner);
      const Lesson lesson(1000, loss, learner);
      const Data<double> history = lesson.data.slice(0, 950);
      const Model<double> model = fit(history, {.loss = loss, .l2 = 1e-4}).model;
      Online<double> online(model, history);
      require_close(contrasts(online.model()), contrasts(model), 1e-9);
      REQUIRE(online.update(lesson.data.slice(950, 50)) == Update::ok);
      CHECK(lesson.value(online.model()) < 1.02 * lesson.value(model));
    }
  }
}

TEST_CASE("a stream refuses what it cannot honour") {
  const auto refused = [](const char* words, const Options& options) {
    check_refused(words, [&] { (void)Online<double>(2, options); });
  };
  refused("classes", {.loss = Softmax{}});
  refused("balanced", {.loss = Logistic{}, .class_weights = ClassWeights::balanced});
  refused("standard", {.penalty_units = PenaltyUnits::standard});
  refused("penalty_factors", {.penalty_factors = {1, 2, 3}});
  refused("lower", {.lower = {1, 2, 3}});
  refused("initial.coefficients", {.loss = Softmax{3}, .initial = Parameters{{1, 2}}});

  const std::array row{1.0, 2.0};
  std::array<double, 2> two{};
  Online<double> classes(2, {.loss = Softmax{3}});
  CHECK(classes.update(row, 3) == Update::bad_target);
  CHECK(classes.update(row, 0.5) == Update::bad_target);
  CHECK(classes.update(row, 1, 1, 0.5) == Update::bad_offsets);
  CHECK(classes.update(std::array{1.0, infinity<double>}, 1) == Update::not_finite);
  CHECK(classes.predict(row, two) == Update::wrong_size);
  CHECK(std::isnan(classes.predict(row)));
  CHECK(classes.rows() == 0);

  Online<double> gamma(2, {.loss = Gamma{}});
  CHECK(gamma.update(row, 0) == Update::bad_target);
  CHECK(gamma.update(row, 1, 1, not_a_number<double>) == Update::not_finite);
  CHECK(gamma.update({row_major(row.data(), 1, 2), {row.data(), 1}, {}, row}) ==
        Update::wrong_size);
  CHECK(gamma.rows() == 0);
}

TEST_CASE("a sliding window takes offsets from its targets") {
  const auto set = full_example(40, 3, Squared{});
  SlidingWindow<double> window(3, 40);
  for (size_t i = 0; i < 40; ++i)
    REQUIRE(window.add(row_at(set, i), set.targets[i], set.weights[i], set.offsets[i]) ==
            Update::ok);
  const Model<double> model = fit(set.data()).model;
  require_close(theta_of(window.model()), theta_of(model), 1e-8);
  require_near("a prediction", window.predict(row_at(set, 0), 2), model.predict(row_at(set, 0), 2),
               1e-8);
  CHECK(window.add(row_at(set, 0), 1, 1, infinity<double>) == Update::not_finite);
}

TEST_CASE("epochs with classes, offsets and bounds do not allocate") {
  for (const Loss& loss : {Loss{Gamma{}}, Loss{Quantile{}}, Loss{Softmax{3}}}) {
    const auto set = full_example(100, 6, loss, 0.5);
    const Sparsened<double> sparse(set.data());
    for (const Optimizer& optimizer : std::array<Optimizer, 3>{Sgd{}, Adam{}, Saga{}}) {
      for (const size_t batch : {1UZ, 8UZ, full_batch}) {
        Options options{.optimizer = optimizer, .loss = loss, .batch_size = batch};
        add_bounds(options, 6);
        add_factors(options, 6, 3);
        for (const Data<double>& data : {set.data(), sparse.data()}) {
          CAPTURE(name(loss), name(optimizer), batch, data.features.is_sparse());
          Trainer<double> trainer(data, options);
          CHECK(allocations_in([&] {
                  for (int epoch = 0; epoch < 3; ++epoch) trainer.run_epoch();
                }) == 0);
        }
      }
    }
  }
}

}  // namespace
}  // namespace descent::test
