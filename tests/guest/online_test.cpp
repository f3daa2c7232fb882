#include "support/examples.hpp"

namespace descent::test {
namespace {

TEMPLATE_TEST_CASE("a refused online update changes nothing", "", float, double) {
  using T = TestType;
  for (const Options& options :
       {Options{.loss = Logistic{}},
        Options{
            .optimizer = Adam{}, .loss = Poisson{}, .learning_rate = 0.01, .standardize = false}}) {
    const auto good = example<T>(300, 3, Logistic{}, true);
    Online<T> online(3, options);
    REQUIRE(online.update(good.data()) == Update::ok);
    const auto before = online.checkpoint();

    const std::vector<T> row{1, 2, 3};
    CHECK(online.update(std::span(row).first(2), 1) == Update::wrong_size);
    CHECK(online.update(row, not_a_number<T>) == Update::not_finite);
    CHECK(online.update(row, 1, infinity<T>) == Update::not_finite);
    CHECK(online.update(row, -1) == Update::bad_target);
    CHECK(online.update(row, 1, -1) == Update::bad_weight);
    for (const T bad : {not_a_number<T>, infinity<T>}) {
      for (const T weight : {T{0}, T{1}}) {
        CHECK(online.update(std::vector<T>{1, bad, 3}, 1, weight) == Update::not_finite);
      }
    }
    CHECK(std::isnan(online.predict(std::span(row).first(2))));

    // Each flaw is in the last row, after many that would have been learnt.
    const auto check_chunk = [&](Update wanted, void (*spoil)(Dataset<T>&)) {
      auto set = example<T>(300, 3, Logistic{}, true);
      spoil(set);
      for (const Layout layout : both_layouts) {
        CHECK(online.update(Arranged(set.data(), layout).data()) == wanted);
      }
    };
    check_chunk(Update::wrong_size, [](auto& set) { set.features = Matrix<T>(300, 4); });
    check_chunk(Update::wrong_size, [](auto& set) { set.targets.pop_back(); });
    check_chunk(Update::wrong_size, [](auto& set) { set.weights.pop_back(); });
    check_chunk(Update::not_finite, [](auto& set) { set.features(299, 2) = not_a_number<T>; });
    check_chunk(Update::not_finite, [](auto& set) { set.targets.back() = infinity<T>; });
    check_chunk(Update::bad_target, [](auto& set) { set.targets.back() = -1; });
    check_chunk(Update::bad_weight, [](auto& set) { set.weights.back() = -1; });
    CHECK(online.checkpoint() == before);
  }
}

/// The model after the rows have come one by one, then in chunks of growing size and both layouts.
template <class T>
std::vector<double> learn_in_pieces(const Dataset<T>& set, const Options& options) {
  const Arranged<T> by_row(set.data(), Layout::row_major);
  const size_t rows = set.features.rows();
  Online<T> online(set.features.columns(), options);
  const auto row = [&](size_t i) {
    return std::span(by_row.data().slice(i, 1).features.data, set.features.columns());
  };
  for (size_t i = 0; i < 21; ++i) REQUIRE(online.update(row(i), set.targets[i]) == Update::ok);
  for (size_t count = 0; online.rows() < rows; count = 2 * count + 1) {
    const Data<T> source = count % 3 == 0 ? set.data() : by_row.data();
    REQUIRE(online.update(source.slice(online.rows(), std::min(count, rows - online.rows()))) ==
            Update::ok);
  }
  require_close(std::array{online.predict(row(0))}, std::array{online.model().predict(row(0))},
                16 * epsilon<T>);
  return theta_of(online.model());
}

TEMPLATE_TEST_CASE("with scaling and rate fixed, chunks equal one sequential pass", "", float,
                   double) {
  for (const Loss& loss : every_loss()) {
    const auto set = example<TestType>(960, 6, loss);
    for (const Rule& rule : every_rule()) {
      for (const size_t batch : {1, 10, 32}) {
        CAPTURE(loss.index(), rule.index(), batch);
        Options options = epochs_of(1, rule, batch, 0.005);
        options.loss = loss;
        options.l1 = options.l2 = batch == 10 ? 0.01 : 0;
        options.schedule = Polynomial{0.5, 0.01};
        options.sampling = Sampling::sequential;
        options.standardize = false;
        require_close(learn_in_pieces(set, options), theta_of(fit(set.data(), options).model),
                      32 * epsilon<TestType>);
      }
    }
  }
}

TEST_CASE("with default settings, how the rows arrive changes only rounding") {
  for (const Loss& loss : every_loss()) {
    CAPTURE(loss.index());
    const auto set = example(3000, 6, loss);
    Online<double> whole(6, {.loss = loss});
    REQUIRE(whole.update(set.data()) == Update::ok);
    require_close(learn_in_pieces(set, {.loss = loss}), theta_of(whole.model()),
                  256 * epsilon<double>);
  }
}

TEST_CASE("an online learner says when a given rate blew it up, and refuses epochs' options") {
  const auto set = example(2000, 3);
  CHECK(Online<double>(3, {.learning_rate = 100}).update(set.data()) == Update::diverged);
  check_refused("full_batch", [] { (void)Online<double>(3, {.batch_size = full_batch}); });
  check_refused("Plateau", [] { (void)Online<double>(3, {.schedule = Plateau{}}); });
  check_refused("average", [] { (void)Online<double>(3, {.average = true}); });
  check_refused("memory", [] { (void)Online<double>(3, {.learning_rate = 1, .memory = 100}); });
  check_refused("memory is 1", [] { (void)Online<double>(3, {.memory = 1}); });
  check_refused("wrong_size", [&] { (void)Online<double>(Model<double>{{1, 2}}, set.data()); });
  check_refused("RandomStart", [] { (void)Online<double>(3, {.initial = RandomStart{}}); });
}

}  // namespace
}  // namespace descent::test
