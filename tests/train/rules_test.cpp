#include <numeric>

#include "data/sampling.hpp"
#include "support/examples.hpp"

namespace descent::test {
namespace {

/// A rule on standardised rows, as the manual states it. It needs a start and a rate.
template <class T>
class ReferenceTrainer {
 public:
  ReferenceTrainer(const Data<T>& data, const Rule& rule, const Options& options)
      : data_(data),
        options_(options),
        centres_(data.columns()),
        scales_(data.columns(), 1),
        rule_(rule, theta_of(std::get<Parameters>(options.initial))) {
    for (size_t j = 0; j < data.columns(); ++j) {
      if (options.standardize) std::tie(centres_[j], scales_[j]) = moments_of(data, j);
      if (!options.intercept) centres_[j] = 0;
      rule_.theta.back() += rule_.theta[j] * centres_[j];
      rule_.theta[j] *= scales_[j];
      rule_.l1[j] = options.l1 / scales_[j];
      rule_.l2[j] = options.l2 / (scales_[j] * scales_[j]);
    }
    if (data.weights.empty()) return;
    mean_weight_ = std::accumulate(data.weights.begin(), data.weights.end(), 0.0L) / data.rows();
  }

  void run_epoch(std::span<const size_t> order) {
    while (!order.empty()) {
      const auto batch = order.first(std::min(order.size(), options_.batch_size.value_or(1)));
      std::vector<Exact> gradient(rule_.theta.size());
      for (const size_t row : batch) add_row(row, mean_weight_ * batch.size(), gradient);
      rule_.step(gradient, rate_at(options_.schedule.value_or(Constant{}),
                                   options_.learning_rate.value_or(0), rule_.updates));
      order = order.subspan(batch.size());
    }
  }

  [[nodiscard]] std::vector<Exact> theta() const {
    std::vector<Exact> theta = rule_.theta;
    for (size_t j = 0; j < scales_.size(); ++j) {
      theta[j] /= scales_[j];
      theta.back() -= theta[j] * centres_[j];
    }
    return theta;
  }

  [[nodiscard]] size_t updates() const { return rule_.updates; }

 private:
  void add_row(size_t i, Exact divisor, std::vector<Exact>& gradient) const {
    std::vector<Exact> x(gradient.size(), options_.intercept ? 1 : 0);
    for (size_t j = 0; j < scales_.size(); ++j) {
      x[j] = (data_.features(i, j) - centres_[j]) / scales_[j];
    }
    const Exact z = std::inner_product(x.begin(), x.end(), rule_.theta.begin(), 0.0L);
    const Exact slope = loss_terms(options_.loss, z, data_.targets[i]).slope *
                        (data_.weights.empty() ? 1 : data_.weights[i]) / divisor;
    for (size_t j = 0; j < x.size(); ++j) gradient[j] += slope * x[j];
  }

  Data<T> data_;
  Options options_;
  std::vector<Exact> centres_;
  std::vector<Exact> scales_;
  Exact mean_weight_ = 1;
  ReferenceRule rule_;
};

std::vector<size_t> order_of_epoch(const Options& options, size_t rows, size_t epoch) {
  std::vector<size_t> order(rows);
  std::ranges::iota(order, 0UZ);
  if (options.batch_size == full_batch) return order;
  Random random(options.seed, epoch);
  if (options.sampling == Sampling::shuffle) detail::shuffle(order, random);
  if (options.sampling == Sampling::replacement) detail::resample(order, random);
  return order;
}

template <class T>
void check_against_formulas(const Dataset<T>& set, const Rule& rule, Options options) {
  options.initial =
      Parameters{std::vector<double>(set.features.columns(), 0.0625), options.intercept ? 0.25 : 0};
  ReferenceTrainer<T> reference(set.data(), rule, options);
  for (size_t epoch = 0; epoch < options.max_epochs; ++epoch) {
    reference.run_epoch(order_of_epoch(options, set.features.rows(), epoch));
  }
  for (const Layout layout : both_layouts) {
    CAPTURE(layout);
    const Result<T> result = fit(Arranged(set.data(), layout).data(), options);
    REQUIRE(result.updates == reference.updates());
    // Each update adds a rounding of its own, and they add up as a random walk.
    const Exact tolerance = 8 * epsilon<T> * (2 + std::sqrt(reference.updates()));
    require_close(theta_of(result.model), reference.theta(), tolerance);
  }
}

TEMPLATE_TEST_CASE("each rule follows its formula at any batch size", "", float, double) {
  Random random(1);
  const auto coin = [&] { return random.below(2) == 0; };
  for (const Loss& loss : every_loss()) {
    for (const Rule& rule : every_rule()) {
      for (const size_t batch :
           {size_t{1}, size_t{2}, size_t{10}, size_t{33}, size_t{67}, full_batch}) {
        // 67 rows leave a short last batch.
        const auto set = example<TestType>(67, 1 + random.below(18), loss, coin());
        Options options = epochs_of(4, rule, batch, 0.004);
        options.loss = loss;
        options.l1 = coin() ? 0.05 : 0;
        options.l2 = coin() ? 0.2 : 0;
        options.sampling = static_cast<Sampling>(random.below(3));
        options.standardize = coin();
        options.intercept = random.below(4) != 0;
        options.seed = random.next();
        CAPTURE(loss.index(), rule.index(), batch, set.features.columns(), set.weights.size(),
                options.l1, options.l2, options.sampling, options.standardize, options.intercept);
        check_against_formulas(set, rule, options);
      }
    }
  }
}

TEMPLATE_TEST_CASE("so do large batches, and row-major input too large to copy", "", float,
                   double) {
  const auto set = example<TestType>(20'011, 14, Squared{}, true);
  for (const size_t batch : {size_t{1}, size_t{100}, size_t{9000}, full_batch}) {
    for (const Sampling sampling : {Sampling::shuffle, Sampling::sequential}) {
      CAPTURE(batch, sampling);
      const Rule rule = sampling == Sampling::shuffle ? Rule{Sgd{}} : Rule{Adam{.epsilon = 0.05}};
      Options options = epochs_of(batch < 9000 ? 1 : 2, rule, batch, batch == 1 ? 0.001 : 0.05);
      options.sampling = sampling;
      check_against_formulas(set, rule, options);
    }
  }
}

TEST_CASE("a schedule and Adam's correction reach the right update, whatever the batch") {
  const auto set = example(1500, 3);
  for (const Schedule& schedule :
       {Schedule{Exponential{0.002}}, Schedule{Cosine{700, 90, 0.1, true}},
        Schedule{Piecewise{{3, 401, 402}, {0.5, 2, 0.25}}}}) {
    for (const size_t batch : {1, 7}) {
      CAPTURE(schedule.index(), batch);
      Options options = epochs_of(2, Adam{0.5, 0.9}, batch, 0.001);
      options.schedule = schedule;
      check_against_formulas(set, Adam{0.5, 0.9}, options);
    }
  }
}

TEST_CASE("the caller's order may repeat rows and have any length") {
  const auto set = example(9, 2, Squared{}, true);
  const std::vector<size_t> order{8, 8, 0, 3, 1, 3, 7, 2, 2, 5, 6, 8, 4};
  for (const size_t batch : {size_t{1}, size_t{4}, size_t{9}, full_batch}) {
    CAPTURE(batch);
    Options options = epochs_of(2, Momentum{}, batch, 0.1);
    options.initial = Parameters{{0, 0}, 0};
    const auto rows_of = [&](size_t epoch) { return std::span(order).first(epoch == 0 ? 13 : 9); };
    ReferenceTrainer<double> reference(set.data(), Momentum{}, options);
    Trainer<double> trainer(set.data(), options);
    for (const size_t epoch : {0, 1}) {
      reference.run_epoch(rows_of(epoch));
      trainer.run_epoch(rows_of(epoch));
    }
    check_refused("is 9", [&] { trainer.run_epoch(std::vector<size_t>{0, 9}); });
    CHECK(trainer.epochs() == 2);
    require_close(theta_of(trainer.model()), reference.theta(), 64 * epsilon<double>);
    CHECK(theta_of(fit(set.data(), options, {.order = rows_of}).model) ==
          theta_of(trainer.model()));
  }
}

TEST_CASE("the batch size is 1 for Sgd and 32 for the rest, unless given") {
  const auto set = example(100, 2);
  const auto run = [&](const Optimizer& optimizer, std::optional<size_t> batch = {}) {
    return fit(set.data(), {.optimizer = optimizer, .batch_size = batch, .max_epochs = 1});
  };
  CHECK(run(Sgd{}).updates == 100);
  CHECK(run(RmsProp{}).batch_size == 32);
  CHECK(run(Adam{}, 500).batch_size == 100);
  CHECK(run(Sgd{}, full_batch).method == "gd");
  CHECK(run(Auto{}, 10).updates == 10);
}

TEMPLATE_TEST_CASE("the shortcut through XᵀX saves passes and changes only rounding", "", float,
                   double) {
  const auto set = example<TestType>(3000, 6, Squared{}, true);
  for (const size_t batch : {size_t{50}, full_batch}) {
    for (const std::optional<double> rate : {std::optional<double>{}, {0.05}}) {
      CAPTURE(batch, rate.value_or(0));
      Options options = epochs_of(40, Momentum{}, batch, rate);
      options.l2 = 0.01;
      const auto with = fit(set.data(), options);
      options.gram_shortcut = false;
      const auto without = fit(set.data(), options);

      CHECK(with.passes + 20 < without.passes);
      require_close(theta_of(with.model), theta_of(without.model), 64 * epsilon<TestType>);
      for (size_t i = 0; i < 40; ++i) {
        require_near("a loss", with.history[i].objective, without.history[i].objective,
                     64 * epsilon<TestType> * without.history[i].objective);
      }
    }
  }
}

}  // namespace
}  // namespace descent::test
