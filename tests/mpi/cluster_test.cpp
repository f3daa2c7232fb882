// Runs on every rank of a job. It uses CHECK and never REQUIRE, so the ranks stay in step.

#include <cmath>
#include <descent/descent.hpp>
#include <descent/mpi.hpp>
#include <random>
#include <thread>

#include "support/catch.hpp"

namespace descent {
namespace {

Cluster& world() {
  static const mpi::Session session;
  static mpi::Communicator ranks;
  return ranks;
}

bool same_on_every_rank(const std::vector<double>& values) {
  std::vector<double> first = values;
  MPI_Bcast(first.data(), static_cast<int>(first.size()), MPI_DOUBLE, 0, MPI_COMM_WORLD);
  return first == values;
}

// Of four ranks, the first has no rows, the second has one, and the last has most.
Data<double> uneven_shard(const Data<double>& all) {
  const auto start = [&](std::size_t rank) -> std::size_t {
    if (rank == world().size()) return all.rows();
    if (world().size() == 2) return rank * all.rows() / 7;
    return rank < 3 ? rank / 2 : all.rows() / 5;
  };
  return all.slice(start(world().rank()), start(world().rank() + 1) - start(world().rank()));
}

Synthetic<double> rows_for(const Loss& loss) {
  Synthetic<double> rows = make_regression<double>({.rows = 700, .features = 5, .noise = 100});
  for (std::size_t row = 0; row < rows.targets.size(); ++row) {
    double& target = rows.targets[row];
    if (std::holds_alternative<Logistic>(loss)) target = target > 0 ? 1 : 0;
    if (std::holds_alternative<Poisson>(loss)) target = std::round(std::exp(target / 200));
    rows.features(row, 0) += 1000;
    rows.weights.push_back(static_cast<double>(row % 3));
  }
  return rows;
}

TEST_CASE("by default, the ranks on a machine divide its cores") {
  const Synthetic<double> rows = rows_for(Squared{});
  const std::size_t threads = fit(uneven_shard(rows.data()), {}, {.cluster = &world()}).threads;
  CHECK(world().ranks_on_this_machine() == world().size());
  CHECK((threads == 1 || threads * world().size() <= std::thread::hardware_concurrency()));
}

TEST_CASE("every rank gets the same bits") {
  // MPI changes its algorithm with the length.
  const std::size_t length = GENERATE(0U, 1U, 23U, 5000U, 70'000U);
  std::vector<double> sums(length);
  std::vector<double> maxima(length, -1);
  std::vector<double> own;
  for (std::size_t rank = 0; rank < world().size(); ++rank) {
    std::mt19937_64 generator(rank);
    for (std::size_t index = 0; index < length; ++index) {
      const double value = std::uniform_real_distribution<double>(-1, 1)(generator);
      sums[index] += value;
      maxima[index] = std::max(maxima[index], value);
      if (rank == world().rank()) own.push_back(value);
    }
  }
  std::vector<double> reduced = own;
  world().max(reduced);
  CHECK((reduced == maxima));
  world().sum(own);
  CHECK(same_on_every_rank(own));
  CHECK(std::equal(own.begin(), own.end(), sums.begin(),
                   [](double a, double b) { return std::abs(a - b) < 2e-15; }));
}

TEST_CASE("MPI's broadcast and the default one both give every rank the root's bytes") {
  const std::size_t length = GENERATE(0U, 1U, 23U, 70'001U);
  const auto bytes_of = [&](std::size_t rank) {
    std::mt19937_64 generator(rank);
    std::vector<std::byte> bytes(length);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(generator());
    return bytes;
  };
  for (std::size_t root = 0; root < world().size(); ++root) {
    std::vector<std::byte> direct = bytes_of(world().rank());
    std::vector<std::byte> summed = direct;
    world().broadcast(direct, root);
    world().Cluster::broadcast(summed, root);
    CHECK((direct == bytes_of(root) && summed == direct));
  }
}

TEST_CASE("full-batch fits on uneven and empty shards match one process") {
  Options options{.loss = GENERATE(as<Loss>{}, Squared{}, Huber{50}, Logistic{}, Poisson{}),
                  .l1 = GENERATE(0.0, 0.01),
                  .threads = 1};
  options.optimizer = GENERATE(as<Optimizer>{}, Auto{}, Sgd{}, Adam{});
  if (!std::holds_alternative<Auto>(options.optimizer)) {
    options.batch_size = full_batch;
    options.max_epochs = 10;
    options.tolerance = 0;
  }
  CAPTURE(name(options.loss), name(options.optimizer), options.l1);
  const Synthetic<double> rows = rows_for(options.loss);
  const Result<double> alone = fit(rows.data(), options);
  const Result<double> shared = fit(uneven_shard(rows.data()), options, {.cluster = &world()});

  CHECK((shared.status == alone.status && shared.rows == alone.rows));
  CHECK(same_on_every_rank(shared.model.coefficients));
  CHECK_THAT(shared.objective, WithinRel(alone.objective, 1e-10));
  CHECK_THAT(shared.model.intercept, WithinRel(alone.model.intercept, 1e-10));
  for (std::size_t column = 0; column < rows.coefficients.size(); ++column) {
    CHECK_THAT(shared.model.coefficients[column],
               WithinRel(alone.model.coefficients[column], 1e-10));
  }
}

TEST_CASE("mini-batch rules converge together") {
  const Synthetic<double> rows = rows_for(Squared{});
  const Options options{.optimizer = GENERATE(as<Optimizer>{}, Sgd{}, Adam{}), .batch_size = 200};
  const Result<double> shared = fit(uneven_shard(rows.data()), options, {.cluster = &world()});
  CHECK(shared.status == Status::converged);
  CHECK(same_on_every_rank(shared.model.coefficients));
  CHECK_THAT(shared.objective, WithinRel(fit(rows.data()).objective, 1e-3));
}

TEST_CASE("bad data on one rank throws on all") {
  Synthetic<double> rows = rows_for(Squared{});
  rows.targets.back() = std::nan("");
  CHECK_THROWS_WITH(fit(uneven_shard(rows.data()), {}, {.cluster = &world()}),
                    ContainsSubstring("the target is nan"));
}

TEST_CASE("a communicator covers only its own ranks") {
  MPI_Comm alone = MPI_COMM_NULL;
  const int colour = static_cast<int>(world().rank());
  MPI_Comm_split(MPI_COMM_WORLD, colour, 0, &alone);
  mpi::Communicator ranks(alone);
  MPI_Comm_free(&alone);
  double value = 1;
  ranks.sum({&value, 1});
  CHECK((value == 1 && ranks.size() == 1 && ranks.ranks_on_this_machine() == 1));
  CHECK_THROWS_WITH(mpi::Session(), ContainsSubstring("started before"));
}

}  // namespace
}  // namespace descent
