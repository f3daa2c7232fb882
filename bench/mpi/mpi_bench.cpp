// mpirun -n 2 --bind-to none mpi_bench
//
// Times a full-batch epoch on N single-threaded ranks against N threads of one process, and counts
// what each method sends.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <descent/descent.hpp>
#include <descent/mpi.hpp>
#include <optional>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// MPI's own barrier spins, and would take a core from the threads being timed.
void sleep_until_all_arrive() {
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
  for (int done = 0; done == 0; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE)) {
    std::this_thread::sleep_for(20ms);
  }
}

double seconds_for_an_epoch(descent::Trainer<double>& trainer, std::size_t epochs) {
  std::vector<double> times(epochs);
  for (double& time : times) {
    const auto start = Clock::now();
    trainer.run_epoch();
    time = std::chrono::duration<double>(Clock::now() - start).count();
  }
  return median(times);
}

descent::Synthetic<double> own_rows(const descent::Recipe& recipe, const descent::Cluster& ranks) {
  const std::size_t first = recipe.rows * ranks.rank() / ranks.size();
  const std::size_t end = recipe.rows * (ranks.rank() + 1) / ranks.size();
  return descent::make_regression<double>(recipe, first, end - first);
}

void race_against_threads(const descent::Recipe& recipe, descent::Cluster& ranks) {
  descent::Options options{.optimizer = descent::Sgd{},
                           .learning_rate = 0.01,
                           .batch_size = descent::full_batch,
                           .threads = 1,
                           .gram_shortcut = false};
  const auto shard = own_rows(recipe, ranks);
  descent::Trainer<double> on_ranks(shard.data(), options, {.cluster = &ranks});

  descent::Synthetic<double> whole;
  std::optional<descent::Trainer<double>> on_threads;
  if (ranks.rank() == 0) {
    whole = descent::make_regression<double>(recipe);
    options.threads = ranks.size();
    on_threads.emplace(whole.data(), options);
  }

  constexpr int rounds = 9;
  const std::size_t epochs = 5 + 200'000'000 / (recipe.rows * recipe.features);
  std::vector<double> rank_times;
  std::vector<double> thread_times;
  for (int round = 0; round < rounds; ++round) {
    sleep_until_all_arrive();
    rank_times.push_back(seconds_for_an_epoch(on_ranks, epochs));
    if (on_threads) thread_times.push_back(seconds_for_an_epoch(*on_threads, epochs));
  }
  sleep_until_all_arrive();

  const double objective = on_ranks.objective();
  if (!on_threads) return;
  std::printf("%9zu x %-5zu %10.3f %12.3f %7.2f %12.0e\n", recipe.rows, recipe.features,
              1e3 * median(rank_times), 1e3 * median(thread_times),
              median(rank_times) / median(thread_times), objective / on_threads->objective() - 1);
}

class CountingCluster final : public descent::Cluster {
 public:
  struct Traffic {
    std::size_t rounds = 0;
    std::size_t bytes = 0;
  };

  explicit CountingCluster(Cluster& ranks) : ranks_(ranks) {}
  [[nodiscard]] std::size_t rank() const noexcept override { return ranks_.rank(); }
  [[nodiscard]] std::size_t size() const noexcept override { return ranks_.size(); }
  void sum(std::span<double> values) override { ranks_.sum(counted(values)); }
  void max(std::span<double> values) override { ranks_.max(counted(values)); }

  Traffic traffic;

 private:
  std::span<double> counted(std::span<double> values) {
    traffic = {traffic.rounds + 1, traffic.bytes + values.size_bytes()};
    return values;
  }

  Cluster& ranks_;
};

void count_traffic(const char* method, const descent::Options& options, descent::Cluster& ranks) {
  auto shard = own_rows({.rows = 100'000, .features = 100, .noise = 500}, ranks);
  if (std::holds_alternative<descent::Logistic>(options.loss)) {
    for (double& target : shard.targets) target = target > 0 ? 1 : 0;
  }
  CountingCluster counter(ranks);
  std::vector<CountingCluster::Traffic> marks;
  const auto mark = [&](const descent::Epoch&) {
    marks.push_back(counter.traffic);
    return true;
  };
  descent::Trainer<double> trainer(shard.data(), options, {.on_epoch = mark, .cluster = &counter});
  mark({});
  const descent::Result<double> result = trainer.run();
  if (ranks.rank() != 0) return;
  const auto last = marks.back();
  const auto before = marks[marks.size() - 2];
  std::printf("%-22s %6zu %8zu %8zu %8zu %8zu %8zu %9zu\n", method, marks[0].rounds, marks[0].bytes,
              last.rounds - before.rounds, last.bytes - before.bytes, result.epochs,
              counter.traffic.rounds, counter.traffic.bytes);
}

}  // namespace

int main() {
  const descent::mpi::Session session;
  descent::mpi::Communicator ranks;
  const auto heading = [&ranks](const char* text) {
    if (ranks.rank() == 0) std::puts(text);
  };

  heading("shape              ranks, ms  threads, ms   ratio  J differs by");
  race_against_threads({.rows = 100'000, .features = 20}, ranks);
  race_against_threads({.rows = 2'000'000, .features = 20}, ranks);
  race_against_threads({.rows = 50'000, .features = 1000}, ranks);

  heading("\n100,000 x 100               set-up        last epoch          the whole fit");
  heading("                       rounds    bytes   rounds    bytes   epochs   rounds     bytes");
  descent::Options options{.threads = 1};
  count_traffic("auto, squared", options, ranks);
  options.loss = descent::Logistic{};
  count_traffic("auto, logistic", options, ranks);
  options.optimizer = descent::Sgd{};
  options.batch_size = descent::full_batch;
  options.learning_rate = 0.01;
  options.tolerance = 0;
  options.max_epochs = 3;
  count_traffic("gd, logistic", options, ranks);
  options.optimizer = descent::Adam{};
  options.batch_size = 1000;
  count_traffic("adam 1000, logistic", options, ranks);
}
