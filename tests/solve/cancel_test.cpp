#include "solve/cases.hpp"
#include "support/examples.hpp"

namespace descent::test {
namespace {

TEST_CASE("A fit that is cancelled at any point stops within a pass, and can go on") {
  const auto [rows, columns, options] = GENERATE(table<size_t, size_t, Options>({
      {300, 6, {.loss = Logistic{}}},
      {300, 6, {.loss = Huber{0.01}}},
      {20, 300, {.l1 = 0.05}},
      {20, 300, {.loss = Poisson{}, .l2 = 0.1}},
      {300, 40, {.optimizer = Momentum{}}},
  }));
  Random random(1);
  const auto set =
      draw_dataset<float>({.rows = rows, .columns = columns, .loss = options.loss}, random);
  const auto whole = fit(set.data(), options);

  for (size_t wanted = 1;; wanted += 1 + wanted / 3) {
    CAPTURE(rows, name(options.loss), wanted);
    size_t asked = 0;
    Trainer<float> trainer(set.data(), options, {.cancelled = [&] { return ++asked == wanted; }});
    const auto first = trainer.run();
    if (asked < wanted) {
      CHECK(wanted > 3);
      break;
    }
    CHECK(asked == wanted);
    CHECK(first.status == Status::stopped);
    require_near("J", first.objective, objective_at(set.data(), options, theta_of(first.model)),
                 1e-5);
    const auto rest = trainer.run();
    CHECK(rest.status == Status::converged);
    require_near("J", rest.objective, whole.objective, 5e-4 * std::abs(whole.objective));
  }
}

TEST_CASE("Auto asks whether to cancel before each pass") {
  Random random(2);
  const auto set = draw_dataset<double>({.rows = 3000, .columns = 8, .loss = Huber{}}, random);
  size_t passes = 0;
  size_t most = 0;
  RowSource<double> source = in_chunks(set.data(), 1000);
  source.prefetch = [&](size_t next) { most = std::max(most, passes += next == 1 ? 1 : 0); };
  const auto result =
      fit(source, {.loss = Huber{0.01}}, {.cancelled = [&] { return (passes = 0) != 0; }});
  CHECK(result.passes > 10);
  CHECK(most == 1);
}

}  // namespace
}  // namespace descent::test
