#include "support/examples.hpp"
#include "train/thread_cluster.hpp"

namespace descent::test {
namespace {

constexpr size_t all_rows = 600;
constexpr size_t ranks = 4;

/// Uneven shards, of which the first is empty and the third has one row.
Data<double> shard(const Dataset<double>& set, const Cluster& cluster) {
  constexpr std::array<size_t, ranks + 1> starts{0, 0, 450, 451, all_rows};
  return set.data().slice(starts[cluster.rank()],
                          starts[cluster.rank() + 1] - starts[cluster.rank()]);
}

/// The result on which all ranks agree. The first `chunked` of them read their shards in chunks.
Result<double> fit_together(const Dataset<double>& set, Options options, size_t chunked) {
  options.threads = 1;
  std::vector<Result<double>> results(ranks);
  const auto failures = ThreadRank::run(ranks, [&](Cluster& cluster) {
    const Hooks<double> hooks{.cluster = &cluster};
    results[cluster.rank()] = cluster.rank() < chunked
                                  ? fit(in_chunks(shard(set, cluster), 40), options, hooks)
                                  : fit(shard(set, cluster), options, hooks);
  });
  REQUIRE(failures == std::vector<std::string>(ranks));
  for (const Result<double>& result : results) {
    CHECK(theta_of(result.model) == theta_of(results[0].model));
    CHECK(result.status == results[0].status);
    CHECK(result.rows == all_rows);
  }
  return results[0];
}

TEST_CASE("full-batch results on uneven and empty shards match one process") {
  for (const Loss& loss : every_loss()) {
    auto set = example(all_rows, 4, loss, loss.index() % 2 == 0);
    for (size_t i = 0; i < all_rows; ++i)
      set.features(i, 3) = i < 450 ? 2 : 5;  // Constant on a rank.
    for (Options options : {Options{}, Options{.l1 = 0.02}, epochs_of(10, Sgd{}, full_batch),
                            epochs_of(10, Adam{.epsilon = 0.05}, full_batch, 0.05)}) {
      CAPTURE(loss.index(), options.optimizer.index(), options.l1);
      options.loss = loss;
      const auto alone = fit(set.data(), options);
      const auto together = fit_together(set, options, loss.index() < 2 ? 0 : ranks);
      CHECK(together.status == alone.status);
      require_close(theta_of(together.model), theta_of(alone.model), 1e-10);
    }
  }
}

TEST_CASE("full-batch Adam does not magnify the rounding of other shards or chunks") {
  // The intercept starts at its best value, so its gradient is nothing but rounding.
  const auto set = example(all_rows, 4, Squared{}, true);
  const Options options = epochs_of(30, Adam{}, full_batch, 0.05);
  const auto alone = theta_of(fit(set.data(), options).model);
  require_close(theta_of(fit(in_chunks(set.data(), 70), options).model), alone, 1e-10);
  require_close(theta_of(fit_together(set, options, 0).model), alone, 1e-10);
}

TEST_CASE("synchronous mini-batches reach the minimum of all the rows") {
  auto set = example(all_rows, 3);
  for (size_t i = 450; i < all_rows; ++i) set.targets[i] += 3;  // No shard is a fair sample.
  const double least = fit(set.data()).objective;
  for (const Optimizer& optimizer : {Optimizer{Sgd{}}, Optimizer{Adam{}}}) {
    const auto result =
        fit_together(set, {.optimizer = optimizer, .batch_size = 64, .max_epochs = 300},
                     std::holds_alternative<Sgd>(optimizer) ? 0 : ranks);
    CHECK(result.status == Status::converged);
    CHECK(result.updates == 10 * result.epochs);
    CHECK(objective_at(set.data(), {}, theta_of(result.model)) <= 1.001 * least);
  }
}

TEST_CASE("ranks refuse a checkpoint whose offsets or labels were others") {
  auto set = example(all_rows, 3, Logistic{});
  set.offsets.assign(all_rows, 0.5);
  auto other = example(all_rows, 3, Logistic{});
  const bool swapped = GENERATE(false, true);
  if (swapped) {
    other.offsets = set.offsets;
    for (double& y : other.targets) y = 1 - y;
  }
  const Options options{.loss = Logistic{}, .threads = 1, .class_weights = ClassWeights::balanced};
  for (const std::string& failure : ThreadRank::run(ranks, [&](Cluster& cluster) {
         const Trainer<double> first(shard(set, cluster), options, {.cluster = &cluster});
         Trainer<double>(shard(set, cluster), options, {.cluster = &cluster})
             .restore(first.checkpoint());
         Trainer<double>(shard(other, cluster), options, {.cluster = &cluster})
             .restore(first.checkpoint());
       })) {
    CHECK_THAT(failure, ContainsSubstring(swapped ? "the targets differ" : "the offsets differ"));
  }
}

TEST_CASE("ranks may differ in whether their rows are in memory") {
  const auto set = example(all_rows, 3);
  require_close(theta_of(fit_together(set, {}, 2).model), theta_of(fit(set.data()).model), 1e-10);
  CHECK(fit_together(set, epochs_of(2, Sgd{}, 60), 2).updates == 20);
}

TEST_CASE("metrics add up over the ranks") {
  const auto set = example(all_rows, 2, Squared{}, true);
  const Model<double> model{{1, 0.5}, 0.25};
  std::vector<double> r_squared(ranks);
  ThreadRank::run(ranks, [&](Cluster& cluster) {
    Scorer<double> scorer(model);
    scorer.add(shard(set, cluster));
    r_squared[cluster.rank()] = scorer.metrics(&cluster).r_squared.value_or(0);
  });
  require_close(r_squared, std::vector(ranks, evaluate(model, set.data()).r_squared.value_or(1)),
                256 * epsilon<double>);
}

void check_all_ranks_fail(const std::string& words, const std::function<void(Cluster&)>& work) {
  const auto failures = ThreadRank::run(ranks, work);
  CHECK_THAT(failures[0], ContainsSubstring(words));
  CHECK(failures == std::vector(ranks, failures[0]));
}

TEST_CASE("bad data on one rank ends every rank with one message") {
  auto set = example(all_rows, 3, Squared{}, true);
  const auto narrow = example(all_rows, 2, Squared{}, true);
  const auto unweighted = example(all_rows, 3);
  const auto fit_with = [&](const Dataset<double>& third) {
    return [&](Cluster& cluster) {
      (void)fit(shard(cluster.rank() == 2 ? third : set, cluster), {}, {.cluster = &cluster});
    };
  };
  check_all_ranks_fail("columns", fit_with(narrow));
  check_all_ranks_fail("weights", fit_with(unweighted));
  set.features(455, 1) = not_a_number<double>;
  check_all_ranks_fail("rank 3: row 4, column 1: the feature is nan", fit_with(set));
}

TEST_CASE("a cluster with only a sum and a maximum broadcasts any bytes exactly") {
  const size_t length = GENERATE(0U, 1U, 3U, 4U, 5U, 1027U);
  const size_t root = GENERATE(0U, 3U);
  const auto bytes_of = [&](size_t rank) {
    std::vector<std::byte> bytes(length, std::byte{0xff});
    for (size_t i = 4; i < length; ++i) bytes[i] = static_cast<std::byte>(i * 7 + rank);
    return bytes;
  };
  std::vector<std::vector<std::byte>> received(ranks);
  const auto failures = ThreadRank::run(ranks, [&](Cluster& cluster) {
    received[cluster.rank()] = bytes_of(cluster.rank());
    cluster.broadcast(received[cluster.rank()], root);
  });
  CHECK(failures == std::vector<std::string>(ranks));
  CHECK((received == std::vector(ranks, bytes_of(root))));
}

TEST_CASE("every rank gets the message of the lowest that failed, and no more") {
  const auto failures = ThreadRank::run(ranks, [](Cluster& cluster) {
    cluster.together([&] {
      if (cluster.rank() == 1) throw std::runtime_error("no Größe");
      if (cluster.rank() == 3) throw std::runtime_error("a much longer message");
    });
  });
  CHECK(failures == std::vector<std::string>(ranks, "rank 1: no Größe"));
}

TEST_CASE("a source that fails on one rank, at any read, ends every rank") {
  const auto set = example(all_rows, 3, Logistic{});
  for (Options options : {Options{}, epochs_of(4, Adam{}, 200)}) {
    options.loss = Logistic{};
    for (size_t last_read = 0; last_read < 14; ++last_read) {
      CAPTURE(options.optimizer.index(), last_read);
      check_all_ranks_fail("rank 1: disk trouble", [&](Cluster& cluster) {
        const RowSource<double> chunks = in_chunks(shard(set, cluster), 150);
        size_t reads = 0;
        const auto read = [&](size_t chunk) {
          if (cluster.rank() == 1 && reads++ == last_read) throw std::runtime_error("disk trouble");
          return chunks.read(chunk);
        };
        (void)fit(RowSource<double>{3, read}, options, {.cluster = &cluster});
      });
    }
  }
}

TEST_CASE("a callback on one rank stops them all, by its answer or by its exception") {
  const auto set = example(all_rows, 3);
  const auto run = [&](Cluster& cluster, const std::function<bool(const Epoch&)>& on_epoch) {
    return fit(shard(set, cluster), epochs_of(5, Adam{}, 100),
               {.on_epoch = cluster.rank() == 2 ? on_epoch : nullptr, .cluster = &cluster});
  };
  std::vector<size_t> epochs(ranks);
  ThreadRank::run(ranks, [&](Cluster& cluster) {
    epochs[cluster.rank()] =
        run(cluster, [](const Epoch& epoch) { return epoch.epoch < 2; }).epochs;
  });
  CHECK(epochs == std::vector<size_t>(ranks, 2));

  // As when one rank cannot write a checkpoint.
  const auto failures = ThreadRank::run(ranks, [&](Cluster& cluster) {
    (void)run(cluster, [](const Epoch&) -> bool { throw std::runtime_error("the disk is full"); });
  });
  for (const std::string& failure : failures)
    CHECK_THAT(failure, ContainsSubstring("disk is full"));
}

}  // namespace
}  // namespace descent::test
