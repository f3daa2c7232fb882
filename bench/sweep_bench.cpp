// The cliff finder: times random cases and ranks them by their distance from only reading X.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <descent/descent.hpp>
#include <functional>
#include <map>
#include <memory>
#include <random>

#include "runtime/memory.hpp"
#include "support/arguments.hpp"
#include "support/clock.hpp"
#include "support/read_loop.hpp"
#include "support/training.hpp"

namespace {

constexpr const char* usage = R"(usage: sweep_bench [OPTION...] [WORD...]

Times random cases on one and two threads. A case's distance is its time over that of a loop that
reads as many bytes as X has. Only cases whose description has every WORD are run:

  gradient epoch predict one-epoch-fit default-fit   float32 float64   by-row by-column
  unaligned strided weights l1 l2   squared huber logistic poisson
  sgd momentum adagrad rmsprop adam   batch=1 (2, 10, 32, 100, 1000, full)

  --seconds=30      when to stop starting cases; 0 runs one
  --seed=N          the first case's number (default: fresh), to repeat a case or a sweep
  --min-columns=2   --max-columns=10000
  --megabytes=256   the largest X
  --top=10          cases listed for each kind of work
)";

struct Limits {
  std::size_t min_columns;
  std::size_t max_columns;
  std::size_t bytes;
};

struct Case {
  std::uint64_t seed = 0;
  std::string work{};
  bool single = false;
  bool by_row = false;
  bool weights = false;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t stride = 0;
  std::size_t offset = 0;  ///< Elements past a cache line.
  descent::Options options{};
  std::string description{};

  [[nodiscard]] std::size_t extent() const { return offset + stride * (by_row ? rows : columns); }
};

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  bool one_in(std::size_t count) { return random_() % count == 0; }
  double uniform() { return std::uniform_real_distribution<>()(random_); }

  template <class Range>
  auto pick(const Range& choices) {
    return choices[random_() % choices.size()];
  }

  /// Uniform in the logarithm, and sometimes a power of two.
  std::size_t size(std::size_t low, std::size_t high) {
    const double ratio = static_cast<double>(high) / static_cast<double>(low);
    const auto value = static_cast<std::size_t>(std::lround(low * std::pow(ratio, uniform())));
    return one_in(5) ? std::max(low, std::bit_floor(value)) : value;
  }

 private:
  std::mt19937_64 random_;
};

Case draw(std::uint64_t seed, const Limits& limits) {
  Dice dice(seed);
  Case c{.seed = seed};
  const auto say = [&c](std::string_view word) { (c.description += word) += ' '; };
  const auto sometimes = [&](const char* word) {
    const bool chosen = dice.one_in(4);
    if (chosen) say(word);
    return chosen;
  };

  c.work = dice.pick(std::array{"gradient", "gradient", "epoch", "epoch", "epoch", "predict",
                                "one-epoch-fit", "default-fit"});
  c.single = dice.one_in(2);
  c.by_row = dice.one_in(2);
  c.columns = dice.size(limits.min_columns, limits.max_columns);
  const std::size_t least = std::max<std::size_t>(50, 4000 / c.columns);
  c.rows = dice.size(least, std::max(least, limits.bytes / (c.single ? 4 : 8) / c.columns));
  say(c.work);
  say(c.single ? "float32" : "float64");
  say(std::to_string(c.rows) + "x" + std::to_string(c.columns));
  say(c.by_row ? "by-row" : "by-column");
  c.stride = c.by_row ? c.columns : c.rows;
  if (sometimes("strided")) c.stride = std::bit_ceil(c.stride);
  if (sometimes("unaligned")) c.offset = 1;

  if (c.work == "epoch" || c.work == "one-epoch-fit") {
    const auto rule = dice.pick(bench::rules);
    const auto batch =
        dice.pick(std::array<std::size_t, 7>{1, 2, 10, 32, 100, 1000, descent::full_batch});
    c.options = bench::epoch_options(rule, batch, c.columns, 0);
    c.options.max_epochs = 1;
    say(name(rule));
    say("batch=" + bench::batch_name(batch));
  } else {
    c.options.max_epochs = 50;  // So that one hard problem cannot use up the sweep.
  }
  c.options.loss = dice.pick(std::array<descent::Loss, 5>{descent::Squared{}, descent::Squared{},
                                                          descent::Huber{}, descent::Logistic{},
                                                          descent::Poisson{}});
  say(name(c.options.loss));
  if (c.work == "predict") return c;
  if (sometimes("l1")) c.options.l1 = 1e-3;
  if (sometimes("l2")) c.options.l2 = 1e-3;
  c.weights = sometimes("weights");
  return c;
}

using Work = std::function<void()>;

template <class T>
Work make_work(const Case& c, const descent::Data<T>& data, std::size_t threads) {
  descent::Options options = c.options;
  options.threads = threads;
  const auto small = static_cast<T>(1 / std::sqrt(c.columns));
  if (c.work == "gradient") {
    return [objective = std::make_shared<descent::Objective<T>>(data, options),
            theta = std::vector<T>(c.columns + 1, small),
            out = std::vector<T>(c.columns + 1)]() mutable { objective->evaluate(theta, out); };
  }
  if (c.work == "predict") {
    return [=, model = descent::Model<T>{std::vector<T>(c.columns, small), 0, options.loss},
            out = std::vector<T>(c.rows)]() mutable {
      model.predict(data.features, std::span(out), threads);
    };
  }
  if (c.work == "epoch") {
    return [run = std::make_shared<descent::Trainer<T>>(data, options)] { run->run_epoch(); };
  }
  return [=] { static_cast<void>(descent::fit(data, options)); };
}

/// The seconds that a call takes, from as many as fill two milliseconds.
double time_call(const Work& work) {
  for (std::size_t repeats = 1;; repeats *= 4) {
    const double seconds = bench::seconds([&] {
      for (std::size_t i = 0; i < repeats; ++i) work();
    });
    if (seconds > 2e-3) return seconds / static_cast<double>(repeats);
  }
}

struct Finding {
  Case subject;
  std::array<double, 2> seconds{INFINITY, INFINITY};  ///< On one thread, and on two.
  std::array<double, 2> reading{INFINITY, INFINITY};

  [[nodiscard]] double distance(std::size_t i) const { return seconds[i] / reading[i]; }
  [[nodiscard]] bool slower_on_two() const { return seconds[1] > 1.1 * seconds[0]; }
};

template <class T>
Finding measure(const Case& c) {
  Dice dice(c.seed);
  descent::detail::Buffer<T> values(c.extent());
  std::minstd_rand quick(c.seed);  // Filling X must not cost more than timing it.
  for (T& value : values) value = static_cast<T>(static_cast<int>(quick()) * 0x1p-30 - 1);
  const descent::MatrixView<T> x{
      values.data() + c.offset, c.rows, c.columns, c.stride,
      c.by_row ? descent::Layout::row_major : descent::Layout::column_major};
  // Zeros and ones are in the domain of every loss.
  std::vector<T> targets(c.rows);
  std::vector<T> weights(c.weights ? c.rows : 0);
  for (std::size_t i = 0; i < c.rows; ++i) targets[i] = x(i, 0) + 4 * dice.uniform() > 2 ? 1 : 0;
  for (T& weight : weights) weight = static_cast<T>(0.5 + dice.uniform());

  const descent::Data<T> data{x, targets, weights};
  const std::array works{make_work(c, data, 1), make_work(c, data, 2)};
  const auto bytes = std::as_bytes(std::span(values.data(), c.rows * c.columns));
  Finding found{c};
  // The best of two rounds, or of six before blaming the second thread.
  for (int round = 0; round < (found.slower_on_two() ? 6 : 2); ++round) {
    for (const std::size_t i : {0, 1}) {
      found.seconds[i] = std::min(found.seconds[i], time_call(works[i]));
      const double reading = time_call([&] { bench::read_loop(bytes, i + 1, round % 2 ? 4 : 1); });
      found.reading[i] = std::min(found.reading[i], reading);
    }
  }
  found.reading[1] = std::min(found.reading[0], found.reading[1]);
  return found;
}

void print(const std::string& title, std::vector<Finding> findings, std::size_t top) {
  std::sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return std::max(a.distance(0), a.distance(1)) > std::max(b.distance(0), b.distance(1));
  });
  std::printf("\n%s: %zu cases\n", title.c_str(), findings.size());
  if (findings.empty()) return;
  std::printf("%10s %9s %9s %10s %8s %11s  case\n", "distance 1", "2 threads", "ns/row",
              "ns/element", "speed-up", "seed");
  for (const Finding& found : std::span(findings).first(std::min(top, findings.size()))) {
    const Case& c = found.subject;
    const double per_row = 1e9 * found.seconds[0] / static_cast<double>(c.rows);
    std::printf("%10.1f %9.1f %9.1f %10.3f %8.2f %11s  %s\n", found.distance(0), found.distance(1),
                per_row, per_row / static_cast<double>(c.columns),
                found.seconds[0] / found.seconds[1], std::to_string(c.seed).c_str(),
                c.description.c_str());
  }
}

}  // namespace

int main(int argc, char** argv) {
  bench::Arguments arguments(argc, argv, usage);
  const auto budget = static_cast<double>(arguments.take("seconds", 30));
  std::uint64_t seed = arguments.take("seed", std::random_device()());
  const Limits limits{arguments.take("min-columns", 2), arguments.take("max-columns", 10'000),
                      arguments.take("megabytes", 256) << 20U};
  const std::size_t top = arguments.take("top", 10);
  const auto& words = arguments.words();
  if (limits.min_columns == 0 || limits.min_columns > limits.max_columns) {
    arguments.refuse("--min-columns must be from 1 to --max-columns");
  }

  const auto next_case = [&] {
    for (int attempt = 0; attempt < 1'000'000; ++attempt) {
      Case c = draw(seed++, limits);
      const auto has = [&c](const std::string& word) {
        return (" " + c.description).contains(" " + word + " ");
      };
      if (std::all_of(words.begin(), words.end(), has)) return c;
    }
    arguments.refuse("no case has all of those words");
  };

  std::printf("Sweep from --seed=%s on %s. Times are for one thread.\n",
              std::to_string(seed).c_str(), std::string(descent::instruction_set()).c_str());
  std::map<std::string, std::vector<Finding>> by_work;
  std::vector<Finding> slower;
  for (double spent = 0; spent <= budget;) {
    spent += bench::seconds([&] {
      const Case c = next_case();
      const Finding found = c.single ? measure<float>(c) : measure<double>(c);
      by_work[c.work].push_back(found);
      if (found.slower_on_two()) slower.push_back(found);
    });
  }
  for (const auto& [work, findings] : by_work) print(work, findings, top);
  print("Over 10% slower on two threads", slower, slower.size());
}
