#include "data/batch_loader.hpp"
#include "objective/column_sweep.hpp"
#include "support/examples.hpp"

// Each layout has fast paths of its own, which must all be the same algorithm.

namespace descent::test {
namespace {

constexpr size_t wide = 531;  // Past the XᵀX shortcut, and a multiple of nothing.

TEST_CASE("wide columns are passed through whole, and wide rows are not") {
  const auto set = example(90, wide);
  for (const Layout layout : both_layouts) {
    const Arranged<double> arranged(set.data(), layout);
    detail::PreparedData<double> data({arranged.data(), nullptr}, *detail::make_family(Squared{}),
                                      false, 1);
    const detail::Problem<double> problem(data, {}, detail::Spread::size);
    CHECK(detail::ColumnSweep<double>::suits(problem) == (layout == Layout::column_major));
  }
}

TEMPLATE_TEST_CASE("GD by columns takes the steps that GD by rows does", "", float, double) {
  size_t turn = 0;
  for (const Rule& rule : every_rule()) {
    for (const Loss& loss : every_loss()) {
      CAPTURE(rule.index(), loss.index());
      const auto set = example<TestType>(90, wide + turn % 2 * 13, loss, turn % 3 == 0);
      Options options = epochs_of(5, rule, full_batch, 1e-3);
      options.loss = loss;
      options.l1 = turn % 5 == 1 ? 0.01 : 0;
      options.l2 = turn % 5 < 3 ? 0.1 : 0;
      options.intercept = turn % 7 != 3;
      options.standardize = turn++ % 7 != 5;
      const auto by_columns = fit(set.data(), options);
      const auto by_rows = fit(Arranged(set.data(), Layout::row_major).data(), options);
      require_close(theta_of(by_columns.model), theta_of(by_rows.model), 64 * epsilon<TestType>);
      const auto exact =
          static_cast<double>(objective_at(set.data(), options, theta_of(by_columns.model)));
      CHECK_THAT(by_columns.objective,
                 WithinRel(exact, static_cast<double>(64 * epsilon<TestType>)));
      CHECK(by_columns.passes <= options.max_epochs + 3);
    }
  }
}

TEST_CASE("GD by columns has the same bits on any threads, and after a checkpoint") {
  const auto set = example(700, wide, Logistic{});
  for (const auto rate : {std::optional(0.01), std::optional<double>()}) {
    Options options = epochs_of(9, Adam{}, full_batch, rate);
    options.loss = Logistic{};
    options.threads = 1;
    const auto wanted = theta_of(fit(set.data(), options).model);

    options.threads = 3;
    options.record_every = 1;
    Trainer<double> first(set.data(), options);
    for (int epoch = 0; epoch < 3; ++epoch) first.run_epoch();
    Trainer<double> second(set.data(), options);
    second.restore(first.checkpoint());
    CHECK(theta_of(second.run().model) == wanted);
  }
}

TEMPLATE_TEST_CASE("rows that are read in place are those that a copy would hold", "", float,
                   double) {
  using T = TestType;
  const size_t columns = GENERATE(1, 6, 21, 700);
  const auto sampling = GENERATE(Sampling::sequential, Sampling::shuffle, Sampling::replacement);
  const auto set = example<T>(columns < 100 ? 3001 : 50, columns, Squared{}, columns == 6);
  const Arranged<T> by_row(set.data(), Layout::row_major);
  detail::PreparedData<T> data({by_row.data(), nullptr}, *detail::make_family(Squared{}), false, 2);
  const auto scaling = detail::make_scaling<T>(data.statistics(), true, detail::Spread::size);

  const auto epoch = [&](size_t most_copied) {
    detail::BatchLoader<T> loader(data.rows(), data.statistics(), scaling, 2, most_copied);
    std::vector<double> values{loader.largest_norm()};
    size_t calls = 0;
    loader.epoch(sampling, Random(1), [&](const detail::RowRun<T>& run) {
      for (size_t first = 0; first < run.count; ++calls) {
        const detail::PackedRows<T> rows = run.get(first, run.count - first, calls % 2);
        for (size_t i = 0; i < rows.visit.count; ++i, ++first) {
          const T* row = rows.values + (rows.visit.order ? rows.visit.order[i] : i) * rows.stride;
          values.insert(values.end(), row, row + rows.parameters + (rows.weighted ? 2 : 1));
        }
      }
    });
    CHECK((calls > 1) == (most_copied == 0));
    return values;
  };
  CHECK(epoch(0) == epoch(size_t{1} << 30));
}

}  // namespace
}  // namespace descent::test
