// The cliff finder: times random cases and ranks them by the fraction of their limit that they
// reach.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <descent/descent.hpp>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <print>
#include <random>

#include "runtime/memory.hpp"
#include "support/arguments.hpp"
#include "support/clock.hpp"
#include "support/read_loop.hpp"
#include "sweep/arithmetic.hpp"
#include "sweep/cases.hpp"

namespace {

constexpr const char* usage = R"(usage: sweep_bench [OPTION...] [WORD...]

Times random cases on each instruction set, or on the one that DESCENT_ISA names, and lists those
that reach the least fraction of their limit on one thread. That is the slower of a loop that only
reads the same rows in the same order, and their arithmetic at the core's peak. A fit's limit is that
of one pass. Only cases whose description has every WORD are run:

  gradient epoch predict one-epoch-fit default-fit   float32 float64   by-row by-column
  unaligned strided weights offsets l1 l2 bounds
  squared huber logistic poisson gamma tweedie quantile hinge squared-hinge softmax
  sgd momentum adagrad rmsprop adam   batch=1 (2, 10, 32, 100, 1000, full)

  --seconds=30      for each instruction set, when to stop starting cases; 0 runs one
  --seed=N          the first case's number (default: fresh), to repeat a case or a sweep
  --min-columns=2   --max-columns=10000
  --megabytes=256   the largest X
  --top=10          cases listed for each kind of work
)";

using bench::Case;
using Work = std::function<void()>;

template <class T>
Work make_work(const Case& c, const descent::Data<T>& data, std::size_t threads) {
  descent::Options options = c.options;
  options.threads = threads;
  const auto small = static_cast<T>(1 / std::sqrt(c.columns));
  const std::size_t outputs = bench::outputs_of(options.loss);
  if (c.work == "gradient") {
    return [objective = std::make_shared<descent::Objective<T>>(data, options),
            theta = std::vector<T>((c.columns + 1) * outputs, small),
            out = std::vector<T>((c.columns + 1) * outputs)]() mutable {
      objective->evaluate(theta, out);
    };
  }
  if (c.work == "predict") {
    return [=,
            model = descent::Model<T>{std::vector<T>(c.columns * outputs, small), 0, options.loss,
                                      std::vector<T>(outputs == 1 ? 0 : outputs)},
            out = std::vector<T>(c.rows * outputs)]() mutable {
      model.predict(data.features, data.offsets, std::span(out), threads);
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
  double reading = INFINITY;
  double arithmetic = 0;

  [[nodiscard]] double fraction() const { return std::max(reading, arithmetic) / seconds[0]; }
  [[nodiscard]] bool slower_on_two() const { return seconds[1] > 1.1 * seconds[0]; }
};

template <class T>
Finding measure(const Case& c) {
  bench::Dice dice(c.seed);
  descent::detail::Buffer<T> values(c.extent() + c.rows);
  std::minstd_rand quick(c.seed);  // Filling X must not cost more than timing it.
  for (T& value : values) value = static_cast<T>(static_cast<int>(quick()) * 0x1p-30 - 1);
  const descent::MatrixView<T> x{
      values.data() + c.offset, c.rows, c.columns, c.stride,
      c.by_row ? descent::Layout::row_major : descent::Layout::column_major};
  std::vector<T> targets(c.rows);
  std::vector<T> weights(c.weights ? c.rows : 0);
  for (std::size_t i = 0; i < c.rows; ++i)
    targets[i] =
        static_cast<T>(bench::target_for(c.options.loss, i, x(i, 0) + 4 * dice.uniform() > 2));
  for (T& weight : weights) weight = static_cast<T>(0.5 + dice.uniform());
  std::vector<T> offsets(c.offsets ? c.rows : 0);
  for (T& offset : offsets) offset = static_cast<T>(dice.uniform() - 0.5);

  const descent::Data<T> data{x, targets, weights, offsets};
  const std::array works{make_work(c, data, 1), make_work(c, data, 2)};
  Finding found{.subject = c,
                .arithmetic = bench::multiply_adds(c) * bench::multiply_add_seconds<T>()};
  // The best of two rounds, or of six before blaming the second thread.
  for (int round = 0; round < (found.slower_on_two() ? 6 : 2); ++round) {
    for (const std::size_t i : {0, 1})
      found.seconds[i] = std::min(found.seconds[i], time_call(works[i]));
  }

  const auto try_reading = [&](const Work& read) {
    found.reading = std::min({found.reading, time_call(read), time_call(read)});
  };
  if (c.batch() < c.rows) {
    const auto rows = bench::ShuffledRows::packed<T>(c.rows, c.columns, c.weights, c.offsets);
    for (const std::size_t ahead : bench::ShuffledRows::aheads)
      try_reading([&] { static_cast<void>(rows.read(ahead)); });
  } else {
    const auto bytes = std::as_bytes(std::span(values.data(), c.rows * (c.columns + 1)));
    for (const std::size_t streams : {1, 4})
      try_reading([&] { bench::read_loop(bytes, 1, streams); });
  }
  return found;
}

void print(const std::string& title, std::vector<Finding> findings, std::size_t top) {
  std::ranges::sort(findings, {}, &Finding::fraction);
  std::println("\n{}: {} cases", title, findings.size());
  if (findings.empty()) return;
  std::println("The median fraction is {:.2f}.", findings[findings.size() / 2].fraction());
  std::println("{:>8} {:>10} {:>9} {:>9} {:>11}  case", "fraction", "limit", "ns/row", "2 threads",
               "seed");
  for (const Finding& found : std::span(findings).first(std::min(top, findings.size()))) {
    const Case& c = found.subject;
    std::println("{:8.2f} {:>10} {:9.1f} {:8.2f}x {:11}  {}", found.fraction(),
                 found.reading > found.arithmetic ? "reading" : "arithmetic",
                 1e9 * found.seconds[0] / static_cast<double>(c.rows),
                 found.seconds[0] / found.seconds[1], c.seed, c.description);
  }
}

/// A process keeps to one instruction set, so each gets a child. Returns nothing in those, and the
/// exit code in their parent.
std::optional<int> fork_for_each_instruction_set() {
  if (std::getenv("DESCENT_ISA") != nullptr) return std::nullopt;
  for (const std::string_view name : descent::instruction_sets()) {
    const pid_t child = fork();
    if (child == 0) {
      setenv("DESCENT_ISA", std::string(name).c_str(), 1);
      return std::nullopt;
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0) return 1;
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  bench::Arguments arguments(argc, argv, usage);
  const auto budget = static_cast<double>(arguments.take("seconds", 30));
  std::uint64_t seed = arguments.take("seed", std::random_device()());
  const bench::Bounds bounds{arguments.take("min-columns", 2),
                             arguments.take("max-columns", 10'000),
                             arguments.take("megabytes", 256) << 20U};
  const std::size_t top = arguments.take("top", 10);
  const auto& words = arguments.words();
  if (bounds.min_columns == 0 || bounds.min_columns > bounds.max_columns) {
    arguments.refuse("--min-columns must be from 1 to --max-columns");
  }

  const auto next_case = [&] {
    for (int attempt = 0; attempt < 1'000'000; ++attempt) {
      Case c = bench::draw(seed++, bounds);
      const auto has = [&c](const std::string& word) {
        return (" " + c.description).contains(" " + word + " ");
      };
      if (std::all_of(words.begin(), words.end(), has)) return c;
    }
    arguments.refuse("no case has all of those words");
  };

  if (const auto code = fork_for_each_instruction_set()) return *code;
  std::println("\nSweep from --seed={} on {}", seed, descent::instruction_set());
  std::map<std::string, std::vector<Finding>> by_work;
  std::vector<Finding> slower;
  for (double spent = 0; spent <= budget;) {
    spent += bench::seconds([&] {
      const Case c = next_case();
      const Finding found = c.single ? measure<float>(c) : measure<double>(c);
      by_work[c.kind()].push_back(found);
      if (found.slower_on_two()) slower.push_back(found);
    });
  }
  for (const auto& [work, findings] : by_work) print(work, findings, top);
  print("Over 10% slower on two threads", slower, slower.size());
}
