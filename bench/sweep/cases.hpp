#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <descent/descent.hpp>
#include <random>
#include <string>

#include "support/training.hpp"

namespace bench {

struct Bounds {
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
  bool offsets = false;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t stride = 0;
  std::size_t offset = 0;  ///< Elements past a cache line.
  descent::Options options{};
  std::string description{};

  [[nodiscard]] std::size_t extent() const { return offset + stride * (by_row ? rows : columns); }
  [[nodiscard]] std::size_t batch() const {
    return std::min(rows, options.batch_size.value_or(rows));
  }

  /// Cases of one kind are ranked together.
  [[nodiscard]] std::string kind() const {
    if (work != "epoch") return work;
    return batch() == 1 ? "SGD epoch" : batch() < rows ? "mini-batch epoch" : "GD epoch";
  }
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

inline Case draw(std::uint64_t seed, const Bounds& bounds) {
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
  c.columns = dice.size(bounds.min_columns, bounds.max_columns);
  const std::size_t least = std::max<std::size_t>(50, 4000 / c.columns);
  c.rows = dice.size(least, std::max(least, bounds.bytes / (c.single ? 4 : 8) / c.columns));
  say(c.work);
  say(c.single ? "float32" : "float64");
  say(std::to_string(c.rows) + "x" + std::to_string(c.columns));
  say(c.by_row ? "by-row" : "by-column");
  c.stride = c.by_row ? c.columns : c.rows;
  if (sometimes("strided")) c.stride = std::bit_ceil(c.stride);
  if (sometimes("unaligned")) c.offset = 1;

  if (c.work == "epoch" || c.work == "one-epoch-fit") {
    const auto rule = dice.pick(rules);
    const auto batch =
        dice.pick(std::array<std::size_t, 7>{1, 2, 10, 32, 100, 1000, descent::full_batch});
    c.options = epoch_options(rule, batch, c.columns, 0);
    c.options.max_epochs = 1;
    say(name(rule));
    say("batch=" + batch_name(batch));
  } else {
    c.options.max_epochs = 50;  // So that one hard problem cannot use up the sweep.
  }
  c.options.loss = dice.pick(losses);
  say(name(c.options.loss));
  if (auto* softmax = std::get_if<descent::Softmax>(&c.options.loss)) {
    softmax->classes = dice.size(3, 32);
    say("classes=" + std::to_string(softmax->classes));
  } else {
    c.offsets = sometimes("offsets");
  }
  if (c.work == "predict") return c;
  if (c.work != "gradient" && sometimes("bounds")) c.options.lower = {0};
  if (sometimes("l1")) c.options.l1 = 1e-3;
  if (sometimes("l2")) c.options.l2 = 1e-3;
  c.weights = sometimes("weights");
  return c;
}

}  // namespace bench
