// The headline table: what one epoch costs, for each rule and batch size.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <descent/descent.hpp>
#include <format>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/sampling.hpp"
#include "runtime/memory.hpp"
#include "support/arguments.hpp"
#include "support/training.hpp"

namespace {

using benchmark::State;

constexpr const char* usage = R"(usage: epoch_bench [OPTION...]

Prints the cost of one epoch, in about a minute.

  --loss=squared             or huber, logistic, poisson, gamma, tweedie, quantile, hinge,
                             squared-hinge, softmax
  --classes=10               for softmax
  --l1=0 --l2=0              the penalties
  --lower=X                  a bound on every coefficient
  --offsets=0                1 to give each row an offset
  --bits=64                  or 32, for float
  --threads=1                0 for what the machine allows
  --density=1                below 1, compressed rows with this fraction of entries
  --rows=N --columns=N       this shape in place of the usual ones
  --benchmark_filter=REGEX   on names like 200x20/adam/32
  --benchmark_out=FILE       also write JSON; Google Benchmark's other options work too
)";

struct Shape {
  std::size_t rows;
  std::size_t columns;
  std::optional<double> density{};  ///< Set if the rows are compressed.
  bool offsets = false;

  [[nodiscard]] double row_bytes(std::size_t value_bytes) const {
    const std::size_t index_bytes = density ? sizeof(std::uint32_t) : 0;
    return density.value_or(1) * static_cast<double>(columns * (value_bytes + index_bytes));
  }

  [[nodiscard]] std::string name() const {
    return std::to_string(rows) + "x" + std::to_string(columns);
  }
};

constexpr std::array<std::size_t, 7> batches{descent::full_batch, 1, 10, 32, 50, 100, 1000};
constexpr std::array parts{"check", "pack", "shuffle", "loss"};

/// Sparse ones are as wide as it takes for a row to have about 20 entries, or 100.
std::vector<Shape> usual_shapes(std::optional<double> density) {
  if (!density) return {{200, 20}, {10'000, 20}, {10'000, 100}, {2000, 1000}, {2'000'000, 20}};
  const auto shape = [&](std::size_t rows, double entries) {
    return Shape{rows, static_cast<std::size_t>(std::round(entries / *density)), density};
  };
  return {shape(10'000, 20), shape(10'000, 100), shape(500'000, 20)};
}

/// The rules, then SAGA.
std::vector<descent::Optimizer> optimizers() {
  std::vector<descent::Optimizer> all(bench::rules.begin(), bench::rules.end());
  all.emplace_back(descent::Saga{});
  return all;
}

/// Benchmarks run shape by shape, so only the latest is kept.
template <class T>
descent::Data<T> data_of(Shape shape, const descent::Loss& loss) {
  static descent::Synthetic<T> latest;
  if (latest.data().rows() != shape.rows || latest.data().columns() != shape.columns) {
    latest = descent::make_regression<T>(
        {.rows = shape.rows, .features = shape.columns, .density = shape.density});
    for (std::size_t i = 0; i < shape.rows; ++i)
      latest.targets[i] = static_cast<T>(bench::target_for(loss, i, latest.targets[i] > 0));
    latest.offsets.assign(shape.offsets ? shape.rows : 0, T{0.25});
  }
  return latest.data();
}

/// Registers the timing of the callable that `prepare` makes from the shape's data.
template <class T, class Prepare>
void add(Shape shape, const descent::Loss& loss, const std::string& name, const Prepare& prepare) {
  const auto time = [=](State& state) {
    auto work = prepare(data_of<T>(shape, loss));
    for ([[maybe_unused]] auto _ : state) work();
    state.counters["rows"] = static_cast<double>(shape.rows);
  };
  benchmark::RegisterBenchmark((shape.name() + "/" + name).c_str(), time)
      ->UseRealTime()
      ->MinTime(0.1);
}

template <class T>
void add_shape(Shape shape, const descent::Options& common) {
  using Data = descent::Data<T>;
  using Trainer = descent::Trainer<T>;
  const auto options = [=](const descent::Optimizer& rule, std::size_t batch) {
    descent::Options all = bench::epoch_options(rule, batch, shape.columns, common.threads);
    all.loss = common.loss;
    all.l1 = common.l1;
    all.l2 = common.l2;
    all.lower = common.lower;
    return all;
  };
  for (const auto& rule : optimizers()) {
    for (const std::size_t batch : batches) {
      if (batch != descent::full_batch && batch >= shape.rows) continue;
      add<T>(shape, common.loss, std::string(name(rule)) + "/" + bench::batch_name(batch),
             [=](const Data& data) {
               Trainer trainer(data, options(rule, batch));
               trainer.run_epoch();
               return [trainer = std::move(trainer)]() mutable { trainer.run_epoch(); };
             });
    }
  }

  const auto set_up = [](const descent::Options& chosen) {
    return [=](const Data& data) { return [=] { const Trainer trainer(data, chosen); }; };
  };
  const descent::Options unpacked = options(descent::Sgd{}, descent::full_batch);
  add<T>(shape, common.loss, "check", set_up(unpacked));
  add<T>(shape, common.loss, "check_and_pack", set_up(options(descent::Sgd{}, 1)));
  add<T>(shape, common.loss, "shuffle", [](const Data& data) {
    return [order = descent::detail::Buffer<std::size_t>(data.rows()),
            random = descent::detail::Random(0)]() mutable {
      descent::detail::shuffle(order, random);
    };
  });
  add<T>(shape, common.loss, "loss", [=](const Data& data) {
    return [objective = descent::Objective<T>(data, unpacked),
            theta = std::vector<T>((data.columns() + 1) * bench::outputs_of(common.loss),
                                   1)]() mutable { objective.evaluate(theta); };
  });
}

/// Prints each shape's block of the table as soon as its benchmarks have run.
class TableReporter : public benchmark::BenchmarkReporter {
 public:
  TableReporter(std::size_t element_bytes, const std::vector<Shape>& shapes) {
    for (const Shape& shape : shapes) row_bytes_[shape.name()] = shape.row_bytes(element_bytes);
  }

  bool ReportContext(const Context& /*context*/) override {
    std::printf("%-24s", "");
    for (const std::size_t batch : batches) {
      const std::string title = "batch " + bench::batch_name(batch);
      std::printf("%14s", batch == descent::full_batch ? "GD" : batch == 1 ? "SGD" : title.c_str());
    }
    std::printf(" |");
    for (const char* part : parts) std::printf("%8s", part);
    std::printf("\n");
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type == Run::RT_Aggregate && run.aggregate_name != "median") continue;
      const std::string& name = run.run_name.function_name;
      const std::size_t slash = name.find('/');
      if (name.substr(0, slash) != shape_) Finalize();
      shape_ = name.substr(0, slash);
      per_row_[name.substr(slash + 1)] = run.GetAdjustedRealTime() / run.counters.at("rows");
    }
  }

  void Finalize() override {
    if (per_row_.empty()) return;
    if (per_row_.contains("check") && per_row_.contains("check_and_pack")) {
      per_row_["pack"] = per_row_["check_and_pack"] - per_row_["check"];
    }
    std::printf("\n");
    for (const auto& rule : optimizers()) {
      const bool first = rule.index() == bench::rules.front().index();
      const std::string rule_name(name(rule));
      std::printf("%-15s %-8s", first ? shape_.c_str() : "", rule_name.c_str());
      for (const std::size_t batch : batches)
        print_epoch(rule_name + "/" + bench::batch_name(batch));
      std::printf(" |");
      for (const char* part : parts) {
        if (first)
          per_row_.contains(part) ? std::printf("%8.1f", per_row_[part]) : std::printf("%8s", "-");
      }
      std::printf("\n");
    }
    std::fflush(stdout);
    per_row_.clear();
  }

 private:
  void print_epoch(const std::string& name) {
    if (per_row_.contains(name)) {
      const double nanoseconds = per_row_[name];
      std::printf("%7.1f (%4.1f)", nanoseconds, row_bytes_[shape_] / nanoseconds);
    } else {
      std::printf("%14s", "-");
    }
  }

  std::map<std::string, double> row_bytes_;
  std::string shape_;
  std::map<std::string, double> per_row_;
};

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv, [] { std::printf("%s", usage); });
  bench::Arguments arguments(argc, argv, usage);
  const std::size_t bits = arguments.take("bits", 64);
  const std::string loss_name = arguments.take_as("loss", std::string("squared"));
  const auto* loss =
      std::ranges::find(bench::losses, loss_name, [](const auto& each) { return name(each); });
  if (loss == bench::losses.end()) arguments.refuse("no loss is called " + loss_name);
  descent::Options common{.loss = *loss,
                          .l1 = arguments.take_as("l1", 0.0),
                          .l2 = arguments.take_as("l2", 0.0),
                          .threads = arguments.take("threads", 1)};
  const std::size_t classes = arguments.take("classes", 10);
  const bool offsets = arguments.take("offsets", 0) != 0;
  if (auto* softmax = std::get_if<descent::Softmax>(&common.loss)) {
    if (classes < 2 || classes > 200 || offsets)
      arguments.refuse("softmax takes from 2 to 200 classes, and no offsets");
    softmax->classes = classes;
  }
  const double lower = arguments.take_as("lower", -HUGE_VAL);
  if (std::isfinite(lower)) common.lower = {lower};
  if (!(std::isfinite(common.l1 + common.l2) && common.l1 >= 0 && common.l2 >= 0))
    arguments.refuse("a penalty must be finite, and 0 or more");
  const double density = arguments.take_as("density", 1.0);
  if (!(density >= 1e-5 && density <= 1)) arguments.refuse("--density must be from 1e-5 to 1");
  const Shape chosen{arguments.take("rows", 0), arguments.take("columns", 0),
                     density < 1 ? std::optional(density) : std::nullopt};
  if (!arguments.words().empty()) arguments.refuse("unexpected " + arguments.words().front());
  if (bits != 32 && bits != 64) arguments.refuse("--bits must be 32 or 64");
  if ((chosen.rows == 0) != (chosen.columns == 0)) arguments.refuse("give --rows and --columns");

  std::vector<Shape> shapes = usual_shapes(chosen.density);
  if (chosen.rows != 0) shapes = {chosen};
  for (Shape& shape : shapes) {
    shape.offsets = offsets;
    (bits == 32 ? add_shape<float> : add_shape<double>)(shape, common);
  }

  const std::string setting =
      std::format("{} loss, l1 = {}, l2 = {}, {}float{}, {}, threads = {}", loss_name, common.l1,
                  common.l2, chosen.density ? std::format("density = {}, ", density) : "", bits,
                  descent::instruction_set(), common.threads);
  benchmark::AddCustomContext("setting", setting);
  std::printf(
      "One epoch in ns a row (GB/s of X): %s.\n"
      "Each is a real pass over X, with its shuffle. On the right, in ns a row: what a fit pays "
      "once\n"
      "to check the data and take statistics, and to pack rows for SGD and mini-batches; then the\n"
      "shuffle alone, and one evaluation of the loss.\n\n",
      setting.c_str());
  TableReporter reporter(bits / 8, shapes);
  benchmark::RunSpecifiedBenchmarks(&reporter);
  benchmark::Shutdown();
}
