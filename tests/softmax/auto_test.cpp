#include "softmax/classes.hpp"
#include "train/thread_cluster.hpp"

namespace descent::test {
namespace {

double at_feature(const std::vector<double>& values, size_t j, double otherwise) {
  return values.empty() ? otherwise : values[values.size() == 1 ? 0 : j];
}

/// The optimality conditions in the user's units, with each slope over its column's size.
template <class T>
void require_minimum(const Result<T>& result, const Data<T>& data, const Options& options,
                     Exact tolerance = std::same_as<T, float> ? 2e-4 : 2e-8) {
  CAPTURE(result.method, result.epochs, result.reason);
  REQUIRE(result.status == Status::converged);
  const Model<T>& model = result.model;
  const size_t columns = data.columns();
  const RowTerms mean = mean_terms(model, data);
  Exact objective = mean.loss;
  for (size_t j = 0; j < columns; ++j) {
    const auto [centre, deviation] = moments_of(data, j);
    const double factor = at_feature(options.penalty_factors, j, 1);
    const double lower = at_feature(options.lower, j, -HUGE_VAL);
    const double upper = at_feature(options.upper, j, HUGE_VAL);
    const Exact l1 = options.l1 * factor;
    Exact total = 0;
    Exact size = 0;
    for (size_t k = 0; k < model.outputs(); ++k) {
      CAPTURE(j, k);
      const T w = model.coefficients[k * columns + j];
      REQUIRE((w >= lower && w <= upper));
      Exact slope = mean.slopes[k * (columns + 1) + j] + options.l2 * factor * w;
      slope += w == 0 ? std::clamp(-slope, -l1, l1) : w > 0 ? l1 : -l1;
      if (slope > 0 ? w == lower : w == upper) slope = 0;
      require_near("a slope", slope, 0, tolerance * std::hypot(centre, deviation));
      objective += (l1 + options.l2 * factor * std::abs(w) / 2) * std::abs(w);
      total += w;
      size += std::abs(w);
    }
    if (l1 == 0 && std::isinf(lower) && std::isinf(upper))
      require_near("a feature's sum", total, 0, 1e3 * epsilon<T> * (1 + size));
  }
  Exact total = 0;
  Exact size = 1;
  for (size_t k = 0; options.intercept && k < model.outputs(); ++k) {
    require_near("an intercept's slope", mean.slopes[k * (columns + 1) + columns], 0, tolerance);
    total += model.intercepts[k];
    size += std::abs(model.intercepts[k]);
  }
  require_near("the intercepts' sum", total, 0, 1e3 * epsilon<T> * size);
  require_near("J", result.objective, objective, 1e3 * epsilon<T> * objective);
}

Options penalty_number(size_t number, size_t columns) {
  Options options{.loss = Softmax{}};
  if (number == 1 || number == 3 || number == 7) options.l2 = 0.01;
  if (number == 2 || number == 3 || number == 6) options.l1 = 0.005;
  if (number == 4) options.lower = {0};
  if (number == 5 || number == 3) {
    options.lower = {-0.25};
    options.upper = {0.5};
  }
  if (number >= 6) {
    options.penalty_factors.assign(columns, 2);
    options.penalty_factors[0] = 0;
  }
  return options;
}

constexpr size_t penalties = 8;

TEMPLATE_TEST_CASE("Auto meets softmax's optimality conditions with each penalty", "", float,
                   double) {
  for (size_t seed = 0; seed < 3 * penalties; ++seed) {
    Random random(seed);
    const size_t columns = 1 + random.below(9);
    const size_t classes = 2 + random.below(5);
    const bool sparse = seed % 3 == 0;
    auto set = class_example<TestType>(200 + random.below(200), columns, classes,
                                       random.below(2) == 0, sparse ? 0.5 : 1);
    for (size_t i = 0; columns > 2 && i < set.targets.size(); ++i)
      set.features(i, 2) = 30 * (set.features(i, 2) + 4 * set.features(i, 0));
    Options options = penalty_number(seed % penalties, columns);
    options.intercept = random.below(4) != 0;
    CAPTURE(seed, columns, classes, options.intercept);
    const Sparsened thin(set.data(), storage_number(random.below(storages)));
    const Arranged dense(set.data(), both_layouts[random.below(2)]);
    require_minimum(fit(sparse ? thin.data() : dense.data(), options), set.data(), options);
  }
}

TEST_CASE("softmax meets them where the Hessian is too large to factor", "[slow]") {
  auto set = class_example(120, 1000, 3, false, 0.02);
  for (size_t i = 0; i < 120; ++i) set.features(i, 0) = std::sin(static_cast<double>(i));
  const Options options = penalty_number(GENERATE(1, 2, 3, 5, 6, 7), 1000);
  CAPTURE(options.l1, options.l2, options.lower, options.penalty_factors.size());
  require_minimum(fit(Sparsened(set.data()).data(), options), set.data(), options);
}

TEST_CASE("conjugate gradients reach the infimum too, and name a column that runs away", "[slow]") {
  auto set = class_example(150, 1000, 3, false, 0.02);
  for (size_t i = 0; i < 150; ++i) {
    set.features(i, 0) = i >= 140 ? 1 : 0;
    if (i >= 140) set.targets[i] = 2;
  }
  Options options = penalty_number(7, 1000);
  const auto result = fit(Sparsened(set.data()).data(), options);
  require_minimum(result, set.data(), options);
  CHECK(result.method == "newton-cg");
  CHECK(result.unbounded == std::vector<size_t>{0});
  options.l2 *= 150.0 / 140;
  const double rest = fit(Sparsened(set.data().slice(0, 140)).data(), options).objective;
  require_near("J", result.objective, rest * 140 / 150, 1e-11);
}

TEST_CASE("a softmax fit can be cancelled at any poll, and then goes on to the minimum") {
  const auto set = class_example(100, 3, 3);
  const Options options = penalty_number(GENERATE(0, 2), 3);
  for (int limit = 1;; ++limit) {
    int polls = 0;
    Trainer<double> trainer(set.data(), options, {.cancelled = [&] { return ++polls == limit; }});
    if (trainer.run().status != Status::stopped) {
      CHECK(limit > 8);
      break;
    }
    require_minimum(trainer.run(), set.data(), options);
  }
}

TEST_CASE("softmax on two classes is logistic loss") {
  const auto set = class_example(300, 4, 2, true);
  const double l2 = GENERATE(0.0, 0.02);
  const auto two = fit(set.data(), {.loss = Softmax{}, .l2 = 2 * l2});
  const auto one = fit(set.data(), {.loss = Logistic{}, .l2 = l2});
  require_near("J", two.objective, one.objective, 1e-14);
  for (size_t j = 0; j < 4; ++j)
    require_near("a coefficient", 2 * two.model.coefficients[4 + j], one.model.coefficients[j],
                 1e-8);
  require_near("the intercept", 2 * two.model.intercepts[1], one.model.intercept, 1e-8);
}

TEST_CASE("softmax gives one answer for sparse rows, chunks and ranks") {
  const auto set = class_example(400, 6, 3, true, 0.4);
  const Options options = penalty_number(GENERATE(0, 1, 2), 6);
  const auto wanted = fit(set.data(), options).model.coefficients;
  require_close(fit(Sparsened(set.data()).data(), options).model.coefficients, wanted, 1e-7);
  require_close(fit(in_chunks(set.data(), 77), options).model.coefficients, wanted, 1e-7);

  std::vector<std::vector<double>> found(3);
  const auto failures = ThreadRank::run(3, [&](Cluster& cluster) {
    const size_t firsts[] = {0, 390, 390, 400};
    const size_t rank = cluster.rank();
    found[rank] = fit(set.data().slice(firsts[rank], firsts[rank + 1] - firsts[rank]), options,
                      {.cluster = &cluster})
                      .model.coefficients;
  });
  REQUIRE(failures == std::vector<std::string>(3));
  require_close(found[0], wanted, 1e-7);
  CHECK((found[1] == found[0] && found[2] == found[0]));
}

TEST_CASE("softmax gives the same bits on any number of threads", "[slow]") {
  const auto set = class_example(6000, 12, 4, true, 0.5);
  const Sparsened sparse(set.data());
  for (const Data<double>& data : {set.data(), sparse.data()}) {
    const auto alone = fit(data, {.loss = Softmax{}, .threads = 1});
    require_minimum(alone, set.data(), {});
    CHECK(fit(data, {.loss = Softmax{}, .threads = 3}).model.coefficients ==
          alone.model.coefficients);
  }
}

TEMPLATE_TEST_CASE("softmax names the columns that others explain", "", float, double) {
  auto set = class_example<TestType>(300, 6, 3);
  for (size_t i = 0; i < 300; ++i) {
    set.features(i, 1) = 7;
    set.features(i, 3) = i % 4 == 0 ? 1 : 0;
    set.features(i, 4) = 1 - set.features(i, 3);
    set.features(i, 5) = 2 * set.features(i, 0);
  }
  const Sparsened sparse(set.data());
  const auto result = fit(GENERATE(false, true) ? sparse.data() : set.data(), {.loss = Softmax{}});
  require_minimum(result, set.data(), {});
  CHECK(result.redundant == std::vector<size_t>{1, 4, 5});
  CHECK(result.unbounded.empty());
}

TEMPLATE_TEST_CASE("softmax reaches the infimum when a category has one class", "", float, double) {
  auto set = class_example<TestType>(400, 4, 3);
  const size_t first = GENERATE(399, 340, 150);
  for (size_t i = 0; i < 400; ++i) {
    set.features(i, 2) = i >= first ? 1 : 0;
    if (i >= first) set.targets[i] = 1;
  }
  const Sparsened sparse(set.data());
  const Options options = penalty_number(GENERATE(0, 4), 4);
  const auto result = fit(GENERATE(false, true) ? sparse.data() : set.data(), options);
  CAPTURE(first, options.lower, result.epochs);
  REQUIRE(result.status == (first < 200 ? Status::separable : Status::converged));
  if (first < 200) return;
  CHECK(result.unbounded == std::vector<size_t>{2});
  const double rest = fit(set.data().slice(0, first), options).objective;
  require_near("J", result.objective, rest * first / 400, 1e3 * epsilon<TestType>);
}

TEST_CASE("softmax fits the other classes when one can be told from them all") {
  auto set = class_example(300, 3, 2);
  for (size_t i = 200; i < 300; ++i) {
    set.features(i, 0) += 3;
    set.targets[i] = 2;
  }
  const auto result = fit(set.data(), {.loss = Softmax{}});
  REQUIRE(result.status == Status::converged);
  CHECK(std::ranges::contains(result.unbounded, 0));
  const double rest = fit(set.data().slice(0, 200), {.loss = Logistic{}}).objective;
  require_near("J", result.objective, rest * 2 / 3, 1e-11);
}

TEST_CASE("softmax says when every class can be told apart") {
  const auto set = class_example(20, 30, 4);
  CHECK(fit(set.data(), {.loss = Softmax{}}).status == Status::separable);
}

TEMPLATE_TEST_CASE("one far value does not hold softmax back", "", float, double) {
  auto set = class_example<TestType>(201, 3, 3);
  const Options options{.loss = Softmax{}};
  const auto rest = fit(set.data().slice(0, 200), options);
  // The row has the class that the others lead it to, and so costs nothing.
  const auto& w = rest.model.coefficients;
  set.targets[200] = w[1] > std::max(w[4], w[7]) ? 0 : w[4] > w[7] ? 1 : 2;
  set.features(200, 1) = static_cast<TestType>(GENERATE(1e6, sizeof(TestType) == 4 ? 1e15 : 1e20));
  const auto result = fit(set.data(), options);
  REQUIRE(result.status == Status::converged);
  require_close(result.model.coefficients, w, std::same_as<TestType, float> ? 1e-3 : 1e-7);
}

TEST_CASE("softmax ends sooner for a tolerance, and within it") {
  const auto set = class_example(3000, 8, 4);
  Options options = penalty_number(GENERATE(0, 1), 8);
  const auto exact = fit(set.data(), options);
  options.tolerance = 1e-4;
  const auto rough = fit(set.data(), options);
  CHECK(rough.status == Status::converged);
  CHECK(rough.passes < exact.passes);
  CHECK(rough.objective <= exact.objective * (1 + 1e-4));
}

}  // namespace
}  // namespace descent::test
