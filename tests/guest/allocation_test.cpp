#include <unistd.h>

#include <fstream>

#include "guest/counting_new.hpp"
#include "support/examples.hpp"
#include "support/sparse.hpp"
#include "support/sparse_stream.hpp"

namespace descent::test {
namespace {

TEST_CASE("the count sees the library's own allocations") {
  CHECK(allocations_in([] { (void)Matrix<double>(10, 10); }) > 0);
  CHECK(allocations_in([] { (void)instruction_sets(); }) > 0);
}

TEMPLATE_TEST_CASE("step, evaluate, predict and the kernels do not allocate", "", float, double) {
  using T = TestType;
  (void)default_threads();  // It reads the container's quota once.
  for (const size_t rows : {50, 60'000}) {
    const auto set = example<T>(rows, 3, Logistic{}, true);
    std::vector<T> out(rows);
    for (const Rule& rule : every_rule()) {
      Stepper<T> stepper(rule, rows, 2, 0.1);
      CHECK(allocations_in([&] { stepper.step(out, set.targets, 0.1); }) == 0);
    }
    for (const Loss& loss : every_loss()) {
      Objective<T> objective(set.data(), {.loss = loss, .l1 = 0.1, .l2 = 0.1});
      Model<T> model{{0.25, 0.5, -0.5}, 0, loss};
      const std::array<T, 4> theta{0.25, 0.5, -0.5, 0};
      std::array<T, 4> gradient{};
      CHECK(allocations_in([&] {
              objective.evaluate(theta, gradient);
              objective.evaluate(theta);
              model.predict(set.features.view(), out);
              model.margins(set.features.view(), out);
              out[0] = model.predict(std::span(theta).first(3));
              kernels::residuals(set.features.view(), model.coefficients, 0, set.targets, out);
              kernels::transposed_product(set.features.view(), out, model.coefficients);
            }) == 0);
    }
  }
}

TEST_CASE("an online update, a prediction and a snapshot do not allocate") {
  const auto set = example(3000, 4, Logistic{}, true);
  const Arranged<double> by_row(set.data(), Layout::row_major);
  for (const Loss& loss : every_loss()) {
    for (Options options : {Options{}, Options{.l2 = 0.1}, Options{.optimizer = Adam{}, .l1 = 0.01},
                            Options{.learning_rate = 0.01, .schedule = Piecewise{{9}, {0.5}}}}) {
      options.loss = loss;
      Online<double> online(4, options);
      Model<double> model = online.model();
      CHECK(allocations_in([&] {
              for (size_t i = 0; i < 100; ++i) {
                const std::span row(by_row.data().slice(i, 1).features.data, 4);
                online.update(row, set.targets[i]);
                online.update(row, not_a_number<double>);
                (void)online.predict(row);
              }
              online.update(set.data());
              online.update(by_row.data());
              online.snapshot(model);
            }) == 0);
      CHECK(online.rows() == 6100);
    }
  }
}

TEST_CASE("sparse online updates do not allocate") {
  for (const size_t columns : {40, 4000}) {
    const auto set = sparse_stream({.columns = columns, .ones = false});
    const std::vector<double> dense_row(columns, 0.01);
    for (const Options& options :
         {Options{}, Options{.l1 = 0.01, .l2 = 0.1}, Options{.l2 = 0.1, .learning_rate = 0.001},
          Options{.l1 = 0.01, .learning_rate = 0.001, .standardize = false}}) {
      Online<double> online(columns, options);
      Model<double> model = online.model();
      CHECK(allocations_in([&] {
              online.update(indices_of(set, 0), values_of(set, 0), 1);
              online.update(std::array{1, 1}, {}, 1);
              online.update(set.data());
              online.update(dense_row, 1);
              (void)online.predict(indices_of(set, 0), values_of(set, 0));
              (void)online.predict(dense_row);
              online.snapshot(model);
            }) == 0);
      CHECK(online.rows() == 1002);
    }
  }
}

TEST_CASE("a sliding window does not allocate") {
  const auto set = example(500, 4);
  const Arranged<double> by_row(set.data(), Layout::row_major);
  SlidingWindow<double> window(4, 30);
  Model<double> model = window.model();
  CHECK(allocations_in([&] {
          for (size_t i = 0; i < 500; ++i) {
            window.add({by_row.data().slice(i, 1).features.data, 4}, set.targets[i]);
            if (i % 7 == 0) window.drop();
            window.snapshot(model);
          }
        }) == 0);
  CHECK(window.rows() == 30);
}

template <class Rows>
void check_epochs_do_not_allocate(const Rows& rows, const Options& options) {
  CAPTURE(options.optimizer.index(), options.loss.index(), options.batch_size.value_or(0),
          options.learning_rate.value_or(0));
  Trainer<double> trainer(rows, options);
  CHECK(allocations_in([&] {
          for (int epoch = 0; epoch < 5; ++epoch) trainer.run_epoch();
        }) == 0);
}

TEST_CASE("a rule's epochs do not allocate") {
  size_t turn = 0;
  for (const size_t columns : {3, 40}) {
    const auto set = example(200, columns, Logistic{}, columns == 3);
    for (const Rule& rule : every_rule()) {
      for (const size_t batch : {size_t{1}, size_t{32}, full_batch}) {
        for (const Loss& loss : every_loss()) {
          Options options = epochs_of(5, rule, batch);
          options.loss = loss;
          options.sampling = static_cast<Sampling>(++turn % 3);
          options.average = turn % 7 < 3;
          check_epochs_do_not_allocate(set.data(), options);
          options.learning_rate = 0.001;
          options.schedule = turn % 5 < 3 ? Schedule{Plateau{}} : Schedule{Piecewise{{3}, {0.5}}};
          check_epochs_do_not_allocate(set.data(), options);
        }
      }
    }
  }
}

TEST_CASE("nor do they on threads, in either layout, on chunks or in the caller's order") {
  const auto set = example(12'000, 14);
  const Arranged<double> by_row(set.data(), Layout::row_major);
  const std::vector<size_t> order{5, 3, 3, 11'999};
  for (const size_t batch : {size_t{32}, size_t{8000}, full_batch}) {
    Options options = epochs_of(5, Adam{}, batch);
    options.threads = 2;
    check_epochs_do_not_allocate(set.data(), options);
    check_epochs_do_not_allocate(by_row.data(), options);
    check_epochs_do_not_allocate(in_chunks(set.data(), 5000), options);

    // A trainer on the full batch packs no rows unless it is told that orders will come.
    Hooks<double> hooks;
    if (batch == full_batch) hooks.order = [&](size_t) { return std::span(order); };
    Trainer<double> trainer(set.data(), options, hooks);
    CHECK(allocations_in([&] { trainer.run_epoch(order); }) == 0);
  }
}

TEST_CASE("nor on sparse rows, nor with SAGA") {
  const auto set = thin_example(300, 40, 0.1);
  const Sparsened sparse(set.data(), storage_number(GENERATE(0, 15)));
  for (const Optimizer& optimizer : std::vector<Optimizer>{Sgd{}, AdaGrad{}, Adam{}, Saga{}}) {
    for (const size_t batch : {size_t{1}, size_t{32}, full_batch}) {
      Options options = epochs_of(5, Sgd{}, batch);
      options.optimizer = optimizer;
      options.l1 = options.l2 = 1e-3;
      check_epochs_do_not_allocate(set.data(), options);
      check_epochs_do_not_allocate(sparse.data(), options);
      check_epochs_do_not_allocate(in_chunks(sparse.data(), 100), options);
    }
  }
}

TEST_CASE("nor on wide columns") {
  const auto set = example(100, 600);
  check_epochs_do_not_allocate(set.data(), epochs_of(5, Adam{}, full_batch));
}

TEST_CASE("many row-major rows are not copied, and their epochs do not allocate",
          "[slow][native]") {
  const std::vector<double> values(34'000'000, 1);
  const Data<double> data{row_major(values.data(), 340'000, 100), std::span(values).first(340'000)};
  const auto resident = [] {
    size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * static_cast<size_t>(getpagesize());
  };
  const size_t before = resident();
  Trainer<double> trainer(data, epochs_of(1, Sgd{}, 32, 0.001));
  CHECK(allocations_in([&] { trainer.run_epoch(); }) == 0);
  CHECK(resident() < before + values.size() * sizeof(double) / 4);
}

}  // namespace
}  // namespace descent::test
