#include "flags/run_list.hpp"
#include "support/catch.hpp"

namespace descent::cli {
namespace {

template <class Kind>
Kind schedule_from(const std::string& text) {
  return std::get<Kind>(apply_choices({{"schedule", text}}).schedule.value());
}

std::vector<std::string> labels_of(const Choices& common, const std::vector<std::string>& runs) {
  std::vector<std::string> labels;
  for (const PlannedRun& run : plan_runs(common, runs)) labels.push_back(run.label);
  return labels;
}

TEST_CASE("each flag sets its own option") {
  const Options options = apply_choices({{"loss", "huber"},
                                         {"huber-delta", "1.5"},
                                         {"l1", "0.25"},
                                         {"l2", "0.5"},
                                         {"no-intercept", "true"},
                                         {"learning-rate", "0.125"},
                                         {"batch-size", "010"},
                                         {"sampling", "sequential"},
                                         {"initial", "random"},
                                         {"seed", "7"},
                                         {"no-standardize", "true"},
                                         {"epochs", "11"},
                                         {"tolerance", "1e-3"},
                                         {"loss-change", "1e-5"},
                                         {"patience", "4"},
                                         {"threads", "3"},
                                         {"no-gram-shortcut", "true"},
                                         {"record-every", "5"}});
  CHECK(std::get<Huber>(options.loss).delta == 1.5);
  CHECK(std::tie(options.l1, options.l2, options.loss_change) == std::tuple(0.25, 0.5, 1e-5));
  CHECK((options.learning_rate == 0.125 && options.tolerance == 1e-3 && options.batch_size == 10));
  CHECK_FALSE((options.intercept || options.standardize || options.gram_shortcut));
  CHECK(options.sampling == Sampling::sequential);
  CHECK(std::holds_alternative<RandomStart>(options.initial));
  CHECK(std::tie(options.seed, options.max_epochs, options.patience, options.threads,
                 options.record_every) == std::tuple(7U, 11U, 4U, 3U, 5U));
}

TEST_CASE("the rules' constants reach the chosen rule") {
  const Options options = apply_choices({{"optimizer", "adam"},
                                         {"beta1", "0.1"},
                                         {"beta2", "0.2"},
                                         {"epsilon", "0.3"},
                                         {"epsilon-root", "0.4"},
                                         {"no-bias-correction", "true"}});
  const auto adam = std::get<Adam>(options.optimizer);
  CHECK(std::tie(adam.beta1, adam.beta2, adam.epsilon, adam.epsilon_root, adam.bias_correction) ==
        std::tuple(0.1, 0.2, 0.3, 0.4, false));
  CHECK(std::get<Adam>(apply_choices({{"optimizer", "adam"}}, options).optimizer).beta1 == 0.1);

  const auto momentum = std::get<Momentum>(
      apply_choices({{"optimizer", "momentum"}, {"beta", "0.5"}, {"nesterov", "true"}}).optimizer);
  CHECK((momentum.beta == 0.5 && momentum.nesterov));
  CHECK_THROWS_WITH(apply_choices({{"optimizer", "adam"}, {"beta", "0.5"}}),
                    "--beta needs --optimizer momentum or rmsprop");
}

TEST_CASE("every constant of a loss or a rule has a flag that follows from its name") {
  std::vector<std::string> names;
  for (const OptionFlag& flag : option_flags()) names.push_back(flag.name);
  for (const char* name : {"huber-delta", "beta", "epsilon-root", "no-bias-correction", "epochs"}) {
    CHECK(std::count(names.begin(), names.end(), name) == 1);
  }
  std::sort(names.begin(), names.end());
  CHECK(std::adjacent_find(names.begin(), names.end()) == names.end());
  CHECK_THROWS_WITH(apply_choices({{"huber-delta", "2"}}), "--huber-delta needs --loss huber");
  CHECK_THROWS_WITH(apply_choices({{"schedule", "custom"}}), ContainsSubstring("one of constant"));
  CHECK(with_flag_names("max_epochs, l2 and the loss") == "--epochs, --l2 and the loss");
}

TEST_CASE("schedules take their constants") {
  const auto piecewise = schedule_from<Piecewise>("piecewise:10=0.5,20=0.1");
  CHECK(piecewise.boundaries == std::vector<std::uint64_t>{10, 20});
  CHECK(piecewise.factors == std::vector{0.5, 0.1});
  const auto polynomial = schedule_from<Polynomial>("polynomial:beta=2,alpha=1");
  CHECK((polynomial.alpha == 1 && polynomial.beta == 2));
  const auto cosine = schedule_from<Cosine>("cosine:period=9,warmup=3,floor=0.1,restarts,growth=2");
  CHECK(std::tie(cosine.period, cosine.warmup, cosine.floor, cosine.restarts, cosine.growth) ==
        std::tuple(9U, 3U, 0.1, true, 2U));
  const auto plateau = schedule_from<Plateau>("plateau:factor=0.1,patience=2,threshold=0.01");
  CHECK(std::tie(plateau.factor, plateau.patience, plateau.threshold) == std::tuple(0.1, 2U, 0.01));

  CHECK_THROWS_WITH(schedule_from<Cosine>("cosine:decay=1"), ContainsSubstring("one of period"));
  CHECK_THROWS_WITH(schedule_from<Constant>("constant:x=1"), ContainsSubstring("has none"));
  CHECK_THROWS_WITH(schedule_from<Piecewise>("piecewise"), ContainsSubstring("its steps"));
}

TEST_CASE("a grid leaves out the combinations that mean nothing") {
  CHECK(labels_of({{"optimizer", "auto,gd,adam"}, {"batch-size", "1,8"}, {"learning-rate", "0.1"}},
                  {}) == std::vector<std::string>{"auto", "gd learning-rate=0.1",
                                                  "adam batch-size=1 learning-rate=0.1",
                                                  "adam batch-size=8 learning-rate=0.1"});
  CHECK(labels_of({{"batch-size", "1,8"}}, {"adam batch-size=2", "momentum nesterov"}) ==
        std::vector<std::string>{"adam batch-size=2", "momentum batch-size=1 nesterov",
                                 "momentum batch-size=8 nesterov"});

  const std::vector<PlannedRun> runs = plan_runs({{"beta1", "0.5"}}, {"sgd", "adam"});
  CHECK_FALSE(runs[0].choices.contains("beta1"));
  CHECK(runs[1].choices.at("beta1") == "0.5");
  CHECK_THROWS_WITH(plan_runs({{"beta1", "0.5"}}, {"sgd"}), ContainsSubstring("none of the runs"));
  CHECK_THROWS_WITH(plan_runs({}, {"sgd l2=1"}), ContainsSubstring("all runs share"));
  CHECK_THROWS_WITH(plan_runs({}, {"sgd batch=1"}), ContainsSubstring("name=value"));
}

}  // namespace
}  // namespace descent::cli
