#include "support/sparse.hpp"

namespace descent::test {
namespace {

TEST_CASE("compressed rows and columns of one matrix have the same elements") {
  const std::vector<int> row_offsets{0, 2, 2, 3};
  const std::vector<int> columns{3, 0, 1};
  const std::vector<double> by_row{4, 5, 6};
  const std::vector<std::uint64_t> column_offsets{0, 1, 2, 2, 3};
  const std::vector<std::uint32_t> rows{0, 2, 0};
  const std::vector<double> by_column{5, 6, 4};
  const std::vector<double> wanted{5, 0, 0, 4, 0, 0, 0, 0, 0, 6, 0, 0};
  const auto check = [&](const MatrixView<double>& x, bool ones) {
    REQUIRE(x.rows == 3);
    REQUIRE(x.columns == 4);
    const Matrix<double> dense(x);
    for (size_t at = 0; at < wanted.size(); ++at) {
      const double value = ones && wanted[at] != 0 ? 1 : wanted[at];
      CHECK(x(at / 4, at % 4) == value);
      CHECK(dense(at / 4, at % 4) == value);
      CHECK(x.slice(at / 4, 1)(0, at % 4) == value);
    }
  };
  check(compressed_rows(row_offsets, columns, by_row, 4), false);
  check(compressed_columns(column_offsets, rows, by_column, 3), false);
  check(compressed_rows<double>(row_offsets, columns, 4), true);
  check(compressed_columns<double>(column_offsets, rows, 3), true);
}

TEMPLATE_TEST_CASE("every storage predicts, scores and differentiates as dense rows do", "", float,
                   double) {
  using T = TestType;
  const size_t number = GENERATE(range(size_t{0}, storages));
  const Loss loss = every_loss()[number / 3 % 4];
  auto set = thin_example<T>(2500, 23, 0.2, loss, number % 3 == 0);
  for (size_t at = 0; number % 5 == 0 && at < size_t{2500} * 23; ++at)
    set.features(at / 23, at % 23) = set.features(at / 23, at % 23) == 0 ? 0 : 1;
  const Sparsened<T> sparse(set.data(), storage_number(number));
  const Exact tolerance = 64 * epsilon<T>;

  Random random(number);
  const Model<T> model{normals<T>(random, 23, 0.3), T(0.1), loss};
  require_close(model.predict(sparse.data().features), model.predict(set.features.view()),
                tolerance);
  require_close(model.predict(sparse.data().features.slice(7, 50)),
                model.predict(set.features.view().slice(7, 50)), tolerance);
  require_near("the loss", evaluate(model, sparse.data()).loss, evaluate(model, set.data()).loss,
               tolerance);
  require_close(column_statistics(sparse.data()).deviations,
                column_statistics(set.data()).deviations, tolerance);

  const auto theta = normals<T>(random, 24, 0.3);
  const auto slopes_on = [&](const Data<T>& data) {
    std::vector<T> slopes(24);
    const double value = Objective<T>(data, {.loss = loss, .l2 = 0.1}).evaluate(theta, slopes);
    slopes.push_back(static_cast<T>(value));
    return slopes;
  };
  require_close(slopes_on(sparse.data()), slopes_on(set.data()), tolerance);

  const std::vector<size_t> picks{9, 2499, 0, 9};
  const Dataset<T> taken = take_rows(sparse.data(), picks);
  REQUIRE(taken.data().features.is_sparse());
  for (size_t at = 0; at < picks.size() * 23; ++at)
    CHECK(taken.data().features(at / 23, at % 23) == set.features(picks[at / 23], at % 23));
}

TEST_CASE("bad entries are errors that name the row") {
  std::vector<int> offsets{0, 1, 3, 5, 6};
  std::vector<int> indices{0, 0, 2, 1, 2, 1};
  std::vector<double> values{1, 2, 3, 4, 5, 6};
  const std::vector<double> targets{1, 2, 3, 4};
  const auto check = [&](const char* words) {
    const Data<double> data{compressed_rows(offsets, indices, values, 3), targets};
    check_refused(words, [&] { (void)fit(data); });
    check_refused(words, [&] { (void)fit(in_chunks(data, 2), {.optimizer = Sgd{}}); });
    check_refused(words, [&] { (void)evaluate(Model<double>{{1, 1, 1}}, data); });
  };
  SECTION("too large") {
    indices[4] = 3;
    check("row 2: an index is 3");
  }
  SECTION("negative") {
    indices[3] = -1;
    check("row 2: an index is -1");
  }
  SECTION("repeated") {
    indices[4] = 1;
    check("row 2, column 1: the index is repeated");
  }
  SECTION("offsets that fall") {
    offsets[3] = 2;
    check("row 2: its offsets are 3 and 2");
  }
  SECTION("offsets past the entries") {
    offsets[4] = 7;
    check("row 3: its offsets are 5 and 7");
  }
  SECTION("not a number") {
    values[4] = not_a_number<double>;
    check("row 2, column 2: the feature is nan");
  }
}

TEST_CASE("compressed columns, and dense ones among them, are checked too") {
  const std::vector<int> offsets{0, 2, 3};
  std::vector<int> rows{0, 2, 1};
  const std::vector<double> numbers{1, 2, 4};
  const auto fit_on = [&](const MatrixView<double>& x) { (void)fit(Data<double>{x, numbers}); };
  const MatrixView<double> x = compressed_columns<double>(offsets, rows, 3);
  const std::vector<size_t> places{1};
  check_refused("row 1, column 1: the index is repeated",
                [&] { fit_on(with_dense_columns(x, column_major(numbers, 3, 1), places)); });
  check_refused("a dense column",
                [&] { (void)with_dense_columns(x, column_major(numbers, 1, 3)); });
  rows[1] = 0;
  check_refused("row 0, column 0: the index is repeated", [&] { fit_on(x); });
  rows[1] = 3;
  check_refused("column 0: an index is 3; there are 3 rows", [&] { fit_on(x); });
}

TEST_CASE("a source's chunks are all sparse, or none is") {
  const auto set = thin_example(20, 3, 0.5);
  const Sparsened sparse(set.data());
  const RowSource<double> source{3, [&](size_t chunk) -> std::optional<Data<double>> {
                                   if (chunk > 1) return std::nullopt;
                                   return chunk == 0 ? sparse.data() : set.data();
                                 }};
  check_refused("either all must be sparse", [&] { (void)fit(source); });
}

TEST_CASE("a recipe with a density makes sparse rows, piece by piece too") {
  const Recipe recipe{.rows = 4000, .features = 100, .noise = 0, .density = 0.05};
  const auto made = make_regression<double>(recipe);
  CHECK_THAT(static_cast<double>(made.sparse.indices.size()), WithinRel(20'000.0, 0.03));
  require_close(fit(made.data()).model.coefficients, made.coefficients, 1e-9);
  CHECK(make_regression<double>(recipe, 3999, 1).targets[0] == made.targets.back());
  check_refused("density", [] { (void)make_regression<double>({.density = 0}); });
}

}  // namespace
}  // namespace descent::test
