// Each kernel on each instruction set that this CPU runs, on one thread and data in cache.
// Names read kernel/set/type/columns, and items are elements of X.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "objective/family.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/memory.hpp"
#include "runtime/slices.hpp"
#include "solvers/stochastic/rule_state.hpp"
#include "support/training.hpp"

namespace {

using namespace descent::detail;

/// Operands for every kernel: about 32,768 elements of X, which a level 2 cache holds.
template <class T>
struct Operands {
  Operands(const Kernels<T>& table, std::size_t width) : kernels(table), columns(width) {
    std::mt19937_64 random(columns);
    std::uniform_real_distribution<T> uniform(-1, 1);
    for (T& value : x) value = uniform(random);
    for (T& target : targets) target = uniform(random) > 0 ? 1 : 0;
    for (T& slope : slopes) slope = uniform(random) / static_cast<T>(columns);
    std::fill(ones.begin(), ones.end(), 1);
    std::ranges::iota(order, 0UZ);
    std::shuffle(order.begin(), order.end(), random);
    pack(false);
    load_panel(false);
  }

  [[nodiscard]] DenseBlock<T> block(bool row_major) const {
    return {x.data(),  rows,           columns, row_major ? columns : stride,
            row_major, targets.data(), nullptr};
  }
  [[nodiscard]] LinearPredictor<T> predictor() const { return {slopes.data(), nullptr, 0}; }
  [[nodiscard]] Packing<T> packing() const {
    return {slopes.data(), ones.data(), 0, 1, packed_stride};
  }
  [[nodiscard]] Framing<T> framing() const { return {slopes.data(), 0, ones.data(), false}; }
  [[nodiscard]] Panel<T> panel() { return {out.data(), stride, rows}; }
  [[nodiscard]] Slots<T> slots(std::size_t size) {
    return {theta.data(), m.data(), v.data(), nullptr, nullptr, size};
  }

  void load_panel(bool row_major) {
    kernels.load_panel(block(row_major), slopes.data(), nullptr, panel());
  }
  void pack(bool row_major) {
    kernels.pack(block(row_major), {row_major ? order.data() : nullptr, rows, 0}, packing(),
                 packed.data());
  }

  const Kernels<T>& kernels;
  std::size_t columns;
  std::size_t rows = round_up(32'768 / columns, 64);
  std::size_t count = rows * columns;
  std::size_t stride = rows + padded<T>(1);  // Off the powers of two, as in a Matrix.
  std::size_t packed_stride = padded<T>(columns + 2);
  Buffer<T> x{stride * columns}, ones{count}, theta{count}, m{count}, v{count};
  Buffer<T> targets{rows}, slopes{packed_stride}, gradient{packed_stride};
  Buffer<T> out{stride * (columns + 4)}, packed{(rows + 1) * packed_stride};
  Buffer<double> sums{(columns + 4) * (columns + 4)}, squares{columns};
  Buffer<std::size_t> order{rows};
  std::array<Tiling, 2> tilings{tiling_for(descent::column_major(x.data(), rows, columns, stride)),
                                tiling_for(descent::row_major(x.data(), rows, columns))};
};

template <class T>
void add_benchmarks(const KernelTable& table) {
  using O = Operands<T>;
  const auto add = [&table](const std::string& kernel, std::vector<std::int64_t> widths, auto run) {
    const std::string name = kernel + "/" + table.name + "/" + bench::type_name<T>;
    const auto time = [&table, run](benchmark::State& state) {
      O operands(kernels_of<T>(table), static_cast<std::size_t>(state.range(0)));
      for ([[maybe_unused]] auto _ : state) run(operands);
      const auto elements = state.iterations() * static_cast<std::int64_t>(operands.count);
      state.SetItemsProcessed(elements);
      state.SetBytesProcessed(elements * static_cast<std::int64_t>(sizeof(T)));
    };
    benchmark::RegisterBenchmark(name.c_str(), time)
        ->ArgsProduct({std::move(widths)})
        ->MinTime(0.05);
  };
  const std::vector<std::int64_t> flat{1};
  const std::vector<std::int64_t> widths{20, 250};

  add("dot", flat, [](O& o) { o.kernels.dot(o.x.data(), o.ones.data(), o.count); });
  add("axpy", flat, [](O& o) { o.kernels.axpy(1, o.x.data(), o.theta.data(), o.count); });
  add("root_weights", flat,
      [](O& o) { o.kernels.root_weights(o.ones.data(), o.count, 2, o.theta.data()); });
  add("row_moments", flat, [](O& o) {
    o.kernels.row_moments(o.x.data(), o.count, o.ones.data(), o.m.data(), o.v.data());
  });
  add("symmetric_product", flat, [](O& o) {
    constexpr std::size_t size = 256;  // Its triangle has about `count` entries.
    o.kernels.symmetric_product({o.out.data(), size + padded<T>(1), size}, o.ones.data(),
                                o.m.data());
  });
  add("packed_dot", widths, [](O& o) {
    for (std::size_t i = 0; i < o.rows; ++i) {
      o.kernels.packed_dot(&o.x[i * o.columns], o.columns, o.packing(), o.theta.data());
    }
  });
  add("column_moments", widths, [](O& o) {
    double* sums = o.sums.data();
    o.kernels.column_moments(o.block(false), o.framing(),
                             {sums, sums + o.columns, sums + 2 * o.columns}, {});
  });
  add("narrow_products", {20}, [](O& o) {
    o.kernels.narrow_products(o.block(false), o.framing(), 0, o.theta.data(),
                              {o.sums.data(), o.columns + 4, 0, o.columns + 2, 1});
  });
  add("cross_products", widths, [](O& o) {
    o.kernels.cross_products(o.panel(), {o.sums.data(), o.columns + 4, 0, o.columns, 1}, {});
  });

  for (const bool by_row : {false, true}) {
    const std::string layout = by_row ? "_by_row" : "_by_column";
    add("margins" + layout, widths, [=](O& o) {
      o.kernels.margins(o.block(by_row), o.predictor(), o.tilings[by_row], o.out.data());
    });
    add("transposed_product" + layout, widths, [=](O& o) {
      o.kernels.transposed_product(o.block(by_row), nullptr, o.tilings[by_row], o.sums.data());
    });
    add("load_panel" + layout, widths, [=](O& o) { o.load_panel(by_row); });
    add("pack" + layout, widths, [=](O& o) { o.pack(by_row); });
    for (const descent::Loss& loss : every_alternative<descent::Loss>()) {
      if (properties_of(loss).many_classes) continue;
      add("sweep_" + std::string(name(loss)) + layout, widths, [=, spec = to_spec<T>(loss)](O& o) {
        o.kernels.sweep(o.block(by_row), o.predictor(), spec, o.tilings[by_row],
                        {o.squares.data(), o.sums.data(), nullptr});
      });
    }
  }

  static constexpr Step<T> step{T{1} / 4096, 1, 1};
  for (const descent::Rule& each : every_alternative<descent::Rule>()) {
    const RuleSpec<T> rule = RuleState<T>(each, 0).spec();
    const std::string name(traits_of(each).name);
    add("update_" + name, flat,
        [=](O& o) { o.kernels.update(rule, step, o.slots(o.count), o.x.data(), 1); });
    for (const std::size_t batch : {1, 32}) {
      add("descend_" + name + "_batch_" + std::to_string(batch), widths, [=](O& o) {
        const std::size_t parameters = o.columns + 1;
        o.kernels.descend(
            {o.packed.data(), o.packed_stride, parameters, false, {o.order.data(), o.rows, 0}},
            {to_spec<T>(descent::Squared{}), rule, o.slots(parameters), o.gradient.data(), batch, 0,
             &step, 0});
      });
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  for (const KernelTable* table : supported_tables()) {
    add_benchmarks<float>(*table);
    add_benchmarks<double>(*table);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
