#include <stdexcept>

#include "solvers/stochastic/rule_solver.hpp"
#include "support/examples.hpp"

namespace descent::test {
namespace {

/// A solver on data with no XᵀX, so that the derived rate needs passes.
struct Rig {
  Rig(const Data<double>& rows, const Options& options)
      : data({rows, nullptr}, *detail::make_family(options.loss), false, 1),
        problem(data, options, detail::Spread::size),
        solver(problem, Sgd{}, options, false, {}) {}

  detail::PreparedData<double> data;
  detail::Problem<double> problem;
  detail::RuleSolver<double> solver;
};

TEST_CASE("the power iteration waits for the first epoch, and may be cancelled at every pass") {
  const auto set = example(2000, 40);
  const Options options = epochs_of(1, Sgd{}, GENERATE(size_t{32}, full_batch));
  Rig whole(set.data(), options);
  CHECK(whole.data.rows().passes() <= 2);  // The statistics, and packing.
  size_t polls = 0;
  const detail::Poll count = [&] { ++polls; };
  whole.data.rows().watch(count);
  whole.solver.run_epoch(std::nullopt);
  CHECK(polls >= 1);
  CHECK(polls <= (options.batch_size == full_batch ? 8 : 6));

  for (size_t allowed = 0; allowed < polls; ++allowed) {
    Rig cut(set.data(), options);
    const size_t passes = cut.data.rows().passes();
    size_t seen = 0;
    const detail::Poll cancel = [&] {
      if (seen++ == allowed) throw std::runtime_error("cancelled");
    };
    cut.data.rows().watch(cancel);
    REQUIRE_THROWS(cut.solver.run_epoch(std::nullopt));
    CHECK(cut.data.rows().passes() == passes + allowed);
    cut.solver.run_epoch(std::nullopt);
    CHECK(std::ranges::equal(cut.solver.theta(), whole.solver.theta()));
  }
}

TEST_CASE("a checkpoint from before the first epoch continues bit for bit") {
  const auto set = example(300, 40, Logistic{});
  for (const Loss& loss : every_loss()) {
    Options options = epochs_of(5, Momentum{}, 16);
    options.loss = loss;
    options.initial = RandomStart{};
    Trainer<double> whole(set.data(), options);
    options.initial = ZeroStart{};
    Trainer<double> resumed(set.data(), options);
    resumed.restore(whole.checkpoint());
    CHECK(theta_of(resumed.run().model) == theta_of(whole.run().model));
  }
}

}  // namespace
}  // namespace descent::test
