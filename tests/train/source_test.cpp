#include <stdexcept>

#include "support/examples.hpp"

namespace descent::test {
namespace {

/// Chunks of uneven sizes, some empty, in one buffer that each read overwrites.
RowSource<double> uneven_chunks(const Data<double>& data) {
  return {data.columns(), [data, buffer = std::make_shared<Dataset<double>>()](size_t chunk) {
            const auto start = [&](size_t i) {
              return std::min(data.rows(), 7 * (i / 2) * (i / 2));
            };
            std::vector<size_t> rows;
            for (size_t i = start(chunk); i < start(chunk + 1); ++i) rows.push_back(i);
            *buffer = take_rows(data, rows);
            return start(chunk) < data.rows() ? std::optional(buffer->data()) : std::nullopt;
          }};
}

TEST_CASE("chunks give the in-memory answer") {
  for (const Loss& loss : every_loss()) {
    const auto set = example(900, 5, loss, loss.index() % 2 == 0);
    for (Options options :
         {Options{}, Options{.l1 = 0.02}, epochs_of(30, Sgd{}, full_batch),
          epochs_of(30, Adam{.epsilon = 0.05}, full_batch, 0.05), epochs_of(3, Adam{}, 7, 0.01)}) {
      CAPTURE(loss.index(), options.optimizer.index(), options.l1, options.batch_size.value_or(0));
      options.loss = loss;
      options.sampling = Sampling::sequential;
      const auto whole = fit(set.data(), options);
      const auto chunked = fit(uneven_chunks(set.data()), options);
      CHECK(chunked.status == whole.status);
      CHECK(chunked.rows == 900);
      require_close(theta_of(chunked.model), theta_of(whole.model), 1e-10);
    }
  }
}

TEMPLATE_TEST_CASE("well-conditioned least squares reads its source three times at most", "", float,
                   double) {
  for (const size_t columns : {1, 20, 150}) {
    for (const bool sorted : {false, true}) {
      CAPTURE(columns, sorted);
      auto set = example<TestType>(2000, columns);
      for (size_t i = 0; sorted && i < 2000; ++i) set.features(i, 0) += i;
      const RowSource<TestType> chunks = in_chunks(set.data(), 100);
      size_t passes = 0;
      const auto result = fit(RowSource<TestType>{columns, [&](size_t chunk) {
                                                    passes += chunk == 0 ? 1 : 0;
                                                    return chunks.read(chunk);
                                                  }});
      CHECK(result.status == Status::converged);
      CHECK(result.passes == passes);
      CHECK(passes <= 3);
    }
  }
}

TEST_CASE("a stochastic rule converges on a sorted source larger than its buffer", "[slow]") {
  // 150 MB of rows, made as they are read. The target is curved, so each stretch has its own line.
  constexpr size_t chunks = 600;
  constexpr size_t rows = 1024;
  auto chunk_rows = example(rows, 30);
  const RowSource<double> source{30, [&](size_t chunk) {
                                   for (size_t i = 0; i < rows; ++i) {
                                     const double x = (chunk * rows + i) / double{chunks * rows};
                                     chunk_rows.features(i, 0) = x;
                                     chunk_rows.targets[i] = x * x;
                                   }
                                   return chunk < chunks ? std::optional(chunk_rows.data())
                                                         : std::nullopt;
                                 }};
  for (const Optimizer& optimizer : {Optimizer{Sgd{}}, Optimizer{Adam{}}}) {
    const auto result = fit(source, {.optimizer = optimizer, .max_epochs = 16});
    CAPTURE(optimizer.index(), result.epochs);
    CHECK(result.status == Status::converged);
    CHECK_THAT(result.objective, WithinRel(1 / 360.0, 1e-3));  // What x − 1/6 leaves of x².
  }
}

TEST_CASE("a source that changes between passes is refused") {
  const auto set = example(100, 3, Logistic{}, true);
  const Data<double> last = set.data().slice(50, 50);
  using Chunk = std::optional<Data<double>>;
  const auto check = [&](const std::string& words, const Chunk& later) {
    for (Options options : {Options{}, epochs_of(2, Sgd{}, 1, 0.1)}) {
      options.loss = Logistic{};
      int reads = 0;
      const auto read = [&](size_t chunk) -> Chunk {
        if (chunk == 0) return set.data().slice(0, 50);
        return chunk > 1 ? std::nullopt : ++reads == 1 ? last : later;
      };
      check_refused(words, [&] { (void)fit(RowSource<double>{3, read}, options); });
    }
  };
  check("changed between passes: chunk 1 had 50 and now has 49", last.slice(0, 49));
  check("changed between passes", std::nullopt);
  check("size 2",
        Data<double>{column_major(set.features.column(0), 50, 2), last.targets, last.weights});
  check("weights", Data<double>{last.features, last.targets});
}

TEST_CASE("a source that cannot serve is refused, and its own exception passes through") {
  const auto set = example(100, 3);
  check_refused("no read function", [] { (void)fit(RowSource<double>{3}); });
  check_refused("no rows", [&] { (void)fit(in_chunks(set.data().slice(0, 0), 10)); });
  Trainer<double> trainer(in_chunks(set.data(), 10), {.optimizer = Sgd{}});
  check_refused("in memory", [&] { trainer.run_epoch(std::vector<size_t>{0}); });

  const auto fail = [](size_t) -> std::optional<Data<double>> { throw std::domain_error("mine"); };
  CHECK_THROWS_AS(fit(RowSource<double>{3, fail}), std::domain_error);
}

TEST_CASE("with more columns than rows, chunks also give the solution of least norm") {
  const auto set = example(30, 60);
  require_close(theta_of(fit(in_chunks(set.data(), 10)).model), theta_of(fit(set.data()).model),
                1e-9);
}

}  // namespace
}  // namespace descent::test
