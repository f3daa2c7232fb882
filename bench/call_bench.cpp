// Whole calls, where set-up and overhead count, and the latency of online learning.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <descent/descent.hpp>
#include <vector>

#include "support/clock.hpp"
#include "support/training.hpp"

namespace {

using benchmark::DoNotOptimize;
using benchmark::State;

constexpr std::size_t features = 20;

template <class T>
descent::Synthetic<T> problem(std::int64_t rows) {
  return descent::make_regression<T>(
      {.rows = static_cast<std::size_t>(rows), .features = features});
}

/// Rows as they arrive from a stream: few enough to stay in cache, each contiguous.
template <class T>
class Stream {
 public:
  Stream() : source_(problem<T>(length)) {
    for (std::size_t i = 0; i < length; ++i) {
      for (std::size_t j = 0; j < features; ++j) values_.push_back(source_.features(i, j));
    }
  }

  std::span<const T> next() {
    at_ = (at_ + 1) % length;
    return {values_.data() + at_ * features, features};
  }

  [[nodiscard]] T target() const { return source_.targets[at_]; }
  [[nodiscard]] descent::Data<T> data() const { return source_.data(); }

 private:
  static constexpr std::size_t length = 1024;
  descent::Synthetic<T> source_;
  std::vector<T> values_;
  std::size_t at_ = 0;
};

template <class T>
void time_fit(State& state, const descent::Options& options) {
  const auto rows = problem<T>(state.range(0));
  for ([[maybe_unused]] auto _ : state) {
    auto result = descent::fit(rows.data(), options);
    DoNotOptimize(result);
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

template <class T>
void default_fit(State& state) {
  time_fit<T>(state, {});
}

/// Includes validation, statistics, the derived rate, packing and the final objective.
template <class T>
void one_epoch_fit(State& state) {
  time_fit<T>(state, {.optimizer = descent::Sgd{},
                      .batch_size = static_cast<std::size_t>(state.range(1)),
                      .max_epochs = 1});
}

template <class T>
void predict_rows(State& state) {
  const auto rows = problem<T>(state.range(0));
  const auto model = descent::fit(rows.data()).model;
  std::vector<T> out(rows.targets.size());
  for ([[maybe_unused]] auto _ : state) model.predict(rows.features.view(), std::span(out));
  state.SetBytesProcessed(state.iterations() * state.range(0) * features * sizeof(T));
}

template <class T>
void predict_one_row(State& state) {
  Stream<T> stream;
  const auto model = descent::fit(stream.data()).model;
  for ([[maybe_unused]] auto _ : state) DoNotOptimize(model.predict(stream.next()));
}

/// Without it, a short call hides in the shadow of the clock's own instructions.
void drain_pipeline() {
#ifdef __x86_64__
  __builtin_ia32_lfence();
#endif
}

template <class Call>
std::vector<double> sorted_nanoseconds(Call call) {
  std::vector<double> samples(1'000'000);
  for (double& sample : samples) {
    sample = 1e9 * bench::seconds([&] {
               drain_pipeline();
               call();
               drain_pipeline();
             });
  }
  std::sort(samples.begin(), samples.end());
  return samples;
}

/// The Time column is the mean of back-to-back calls, which may overlap in the processor. The
/// counters come from a million calls timed one by one, less `timer_ns`, the median of timing
/// nothing. They are no finer than the clock's step, `tick_ns`.
template <class Call>
void latency(State& state, Call call) {
  for ([[maybe_unused]] auto _ : state) call();
  const auto empty = sorted_nanoseconds([] {});
  const auto calls = sorted_nanoseconds(call);
  const double timer = empty[empty.size() / 2];
  // Readings within 1.5 ns are one tick, rounded differently.
  const auto next_tick = std::upper_bound(empty.begin(), empty.end() - 1, timer + 1.5);
  state.counters["median_ns"] = calls[calls.size() / 2] - timer;
  state.counters["p99.9_ns"] = calls[calls.size() * 999 / 1000] - timer;
  state.counters["timer_ns"] = timer;
  state.counters["tick_ns"] = *next_tick - timer;
}

template <class T>
void online_update(State& state) {
  Stream<T> stream;
  descent::Online<T> online(features);
  latency(state, [&] {
    const auto row = stream.next();
    if (online.update(row, stream.target()) != descent::Update::ok) state.SkipWithError("refused");
  });
}

template <class T>
void online_predict(State& state) {
  Stream<T> stream;
  descent::Online<T> online(features);
  if (online.update(stream.data()) != descent::Update::ok) return state.SkipWithError("refused");
  latency(state, [&] { DoNotOptimize(online.predict(stream.next())); });
}

/// Zero gradients let Adam's moments decay into subnormal numbers, which are slow on many CPUs.
/// With 0 idle steps the gradient stays at 1, for comparison.
template <class T>
void adam_after_zero_gradients(State& state) {
  constexpr std::size_t count = 1024;
  descent::Stepper<T> adam(descent::Adam{}, count, 1);
  std::vector<T> theta(count, 1);
  std::vector<T> gradient(count, 1);
  adam.step(theta, gradient, 1e-3);
  if (state.range(0) > 0) gradient.assign(count, 0);
  for (std::int64_t i = 0; i < state.range(0); ++i) adam.step(theta, gradient, 1e-3);
  for ([[maybe_unused]] auto _ : state) adam.step(theta, gradient, 1e-3);
  state.SetItemsProcessed(state.iterations() * count);
}

template <class T>
void add_benchmarks() {
  const auto add = [](const std::string& name, void (*run)(State&)) {
    return benchmark::RegisterBenchmark((name + "/" + bench::type_name<T>).c_str(), run)
        ->UseRealTime();
  };
  constexpr std::int64_t million = 1'000'000;
  constexpr auto microseconds = benchmark::kMicrosecond;
  add("default_fit", default_fit<T>)->ArgName("rows")->Arg(200)->Arg(million)->Unit(microseconds);
  add("one_epoch_fit", one_epoch_fit<T>)
      ->ArgNames({"rows", "batch"})
      ->ArgsProduct({{200, million}, {1, 32, million}})
      ->Unit(microseconds);
  add("predict", predict_rows<T>)->ArgName("rows")->Arg(million)->Unit(microseconds);
  add("predict_one_row", predict_one_row<T>);
  add("online_update", online_update<T>)->Iterations(million);
  add("online_predict", online_predict<T>)->Iterations(million);
  // The first moment gets there in about 800 steps in float and 7,000 in double, and the second
  // in 80,000 and 700,000. Few steps are timed, so that each case stays in its own stage.
  add("adam_after_zero_gradients", adam_after_zero_gradients<T>)
      ->ArgName("idle")
      ->ArgsProduct({{0, 1000, 10'000, 100'000, 750'000}})
      ->Iterations(5000);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("instruction set", std::string(descent::instruction_set()));
  add_benchmarks<float>();
  add_benchmarks<double>();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
