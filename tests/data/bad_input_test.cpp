#include "support/examples.hpp"

namespace descent::test {
namespace {

/// Every way in must refuse the data with the same cause and place.
template <class T>
void check_bad_rows(const Dataset<T>& set, const Loss& loss, const std::string& cause,
                    const Place& place) {
  for (const Layout layout : both_layouts) {
    const Arranged<T> arranged(set.data(), layout);
    const Data<T>& data = arranged.data();
    const Options options{.loss = loss};
    const Model<T> model{std::vector<T>(data.columns()), 0, loss};
    int entry = 0;
    for (const Error& error : {
             error_from([&] { (void)fit(data, options); }),
             error_from(
                 [&] { (void)fit(data, {.optimizer = Sgd{}, .loss = loss, .learning_rate = 1}); }),
             error_from([&] { (void)fit(in_chunks(data, 300), options); }),
             error_from([&] { (void)Objective<T>(data, options); }),
             error_from([&] { (void)evaluate(model, data); }),
         }) {
      CAPTURE(layout, cause, ++entry, error.what());
      CHECK(std::string(error.cause()).starts_with(cause));
      CHECK((error.place().row == place.row && error.place().column == place.column));
    }
  }
}

TEMPLATE_TEST_CASE("a value that is not finite is named with its place", "", float, double) {
  using T = TestType;
  for (const auto& [value, text] : {std::pair<T, std::string>{not_a_number<T>, "nan"},
                                    {infinity<T>, "inf"},
                                    {-infinity<T>, "-inf"}}) {
    for (const size_t row : {0, 500, 1000}) {
      auto set = example<T>(1001, 5, Squared{}, true);
      set.weights[row] = value;
      check_bad_rows(set, Squared{}, "the weight is " + text, {row});
      set.weights[row] = row == 500 ? 0 : 1;  // Having no weight excuses nothing.
      set.targets[row] = value;
      check_bad_rows(set, Squared{}, "the target is " + text, {row});
      set.targets[row] = 1;
      set.features(row, 4) = value;
      check_bad_rows(set, Squared{}, "the feature is " + text, {row, 4});
    }
  }
}

TEMPLATE_TEST_CASE("a label outside the domain or a negative weight is named with its row", "",
                   float, double) {
  auto set = example<TestType>(700, 2, Logistic{}, true);
  set.targets[650] = 1.5;
  check_bad_rows(set, Logistic{}, "the target is 1.5; it must be from 0 to 1", {650});
  set.targets[650] = -1;
  check_bad_rows(set, Poisson{}, "the target is -1; it must be at least 0", {650});
  set.weights[333] = -2;
  check_bad_rows(set, Squared{}, "the weight is -2", {333});
  std::ranges::fill(set.weights, -1);
  check_bad_rows(set, Squared{}, "the weight is -1", {0});
}

TEST_CASE("data of the wrong shape is refused") {
  auto set = example(6, 2, Squared{}, true);
  const MatrixView<double> x = set.features.view();
  const std::vector<double> five(5, 1);
  const auto check = [](const std::string& words, const Data<double>& data) {
    check_refused(words, [&] { (void)fit(data); });
    check_refused(words, [&] { (void)column_statistics(data); });
  };
  check("5 targets for 6 rows", {x, five});
  check("5 weights for 6 rows", {x, set.targets, five});
  check("no rows", set.data().slice(0, 0));
  check("no rows", {});
  check("null", {column_major<double>(nullptr, 6, 2), set.targets});
  check("stride is 5", {column_major(x.data, 6, 2, 5), set.targets});
  check("stride is 1", {row_major(x.data, 6, 2, 1), set.targets});
  std::ranges::fill(set.weights, 0);
  check("is zero", set.data());
}

TEST_CASE("a column too large or too small for the type is named") {
  for (const float scale : {1e30F, 1e-30F}) {
    auto set = example<float>(50, 3);
    for (size_t i = 0; i < 50; ++i) set.features(i, 1) *= scale;
    check_refused(
        std::string("column 1: the feature's values are too ") + (scale > 1 ? "large" : "small"),
        [&] { (void)fit(set.data()); });
  }
}

TEST_CASE("an invalid option is named with its value") {
  const auto set = example(10, 2);
  const auto check = [&](const std::string& words, const Options& options) {
    check_refused(words, [&] { validate(options); });
    check_refused(words, [&] { (void)fit(set.data(), options); });
    check_refused(words, [&] { (void)Online<double>(2, options); });
  };
  check("batch_size is 0", {.batch_size = 0});
  check("learning_rate is -0.5", {.learning_rate = -0.5});
  check("learning_rate is nan", {.learning_rate = not_a_number<double>});
  check("l1 is -1", {.l1 = -1});
  check("l2 is inf", {.l2 = infinity<double>});
  check("tolerance is -1", {.tolerance = -1});
  check("loss_change is -1", {.loss_change = -1});
  check("patience is 0", {.patience = 0});
  check("delta is 0", {.loss = Huber{0}});
  check("beta is 1", {.optimizer = Momentum{1}});
  check("beta is -0.1", {.optimizer = RmsProp{-0.1}});
  check("beta2 is 1", {.optimizer = Adam{.beta2 = 1}});
  check("epsilon_root is -1", {.optimizer = AdaGrad{.epsilon_root = -1}});
  check("decay is -1", {.schedule = Exponential{-1}});
  check("alpha is -1", {.schedule = Polynomial{-1}});
  check("period is 0", {.schedule = Cosine{0}});
  check("floor is 2", {.schedule = Cosine{.floor = 2}});
  check("factor is 2", {.schedule = Plateau{2}});
  check("factors has size 1", {.schedule = Piecewise{{1, 2}, {1}}});
  check("boundary of the schedule is 2", {.schedule = Piecewise{{2, 2}, {1, 1}}});
  check("schedule is empty", {.schedule = CustomSchedule{}});
  check("initial.coefficients is inf", {.initial = Parameters{{1, infinity<double>}}});
  check("initial.intercept is 1", {.intercept = false, .initial = Parameters{{1, 1}, 1}});
  check_refused("initial.coefficients has size 1",
                [&] { (void)fit(set.data(), {.initial = Parameters{{1}}}); });
}

}  // namespace
}  // namespace descent::test
