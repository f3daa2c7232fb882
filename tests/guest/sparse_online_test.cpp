// What Online promises of sparse rows, whatever it learns from them.

#include <array>
#include <thread>

#include "support/sparse_stream.hpp"

namespace descent::test {
namespace {

constexpr size_t narrow = 40;
constexpr size_t wide = 400;

/// Options that reach each learner, and each way of keeping up with the penalties.
std::vector<Options> every_kind() {
  return {
      {},
      {.l1 = 1e-3, .l2 = 1e-2},
      {.optimizer = Adam{}, .schedule = Polynomial{0.5, 0.01}, .memory = 200},
      {.l2 = 1e-2, .learning_rate = 0.01},
      {.optimizer = AdaGrad{}, .l1 = 1e-3, .learning_rate = 0.1, .batch_size = 7},
      {.l1 = 1e-3, .l2 = 1e-2, .learning_rate = 0.01, .standardize = false},
      {.optimizer = Adam{}, .l2 = 1e-2, .learning_rate = 0.01, .standardize = false},
  };
}

template <class T>
Online<T> taught(const Data<T>& rows, const Options& options) {
  Online<T> online(rows.columns(), options);
  REQUIRE(online.update(rows) == Update::ok);
  return online;
}

template <class T>
std::vector<T> as_dense_row(const MatrixView<T>& x, size_t row) {
  std::vector<T> values(x.columns);
  for (size_t j = 0; j < x.columns; ++j) values[j] = x(row, j);
  return values;
}

TEMPLATE_TEST_CASE("a narrow stream learns from sparse rows what it does from dense ones", "",
                   float, double) {
  using T = TestType;
  for (const Loss& loss : every_loss()) {
    const auto set = sparse_stream<T>({500, narrow, 5, loss, false, true});
    const Matrix<T> dense(set.data().features);
    for (Options options : {Options{}, Options{.l1 = 1e-3}, Options{.learning_rate = 0.001}}) {
      options.loss = loss;
      const Online<T> online = taught(set.data(), options);
      const Online<T> wanted = taught(Data<T>{dense.view(), set.targets, set.weights}, options);
      CHECK(online.checkpoint() == wanted.checkpoint());
      require_close(std::array{online.predict(indices_of(set, 3), values_of(set, 3))},
                    std::array{wanted.predict(as_dense_row(dense.view(), 3))}, 16 * epsilon<T>);
    }
  }
}

TEMPLATE_TEST_CASE("how sparse rows are handed over changes nothing", "", float, double) {
  using T = TestType;
  const size_t columns = GENERATE(narrow, wide);
  const auto set = sparse_stream<T>({.rows = 300, .columns = columns, .entries = 5});
  const std::vector<std::int32_t> offsets(set.sparse.offsets.begin(), set.sparse.offsets.end());
  const std::vector<std::int64_t> indices(set.sparse.indices.begin(), set.sparse.indices.end());
  const std::vector<T> ones(indices.size(), 1);
  const Data<T> other_types{compressed_rows(offsets, indices, ones, columns), set.targets};
  for (const Options& options : every_kind()) {
    const Online<T> whole = taught(set.data(), options);
    Online<T> online(columns, options);
    for (size_t i = 0; i < 20; ++i)
      REQUIRE(online.update(indices_of(set, i), {}, set.targets[i]) == Update::ok);
    REQUIRE(online.update(other_types.slice(20, 270)) == Update::ok);
    for (size_t i = 290; i < 300; ++i)
      REQUIRE(online.update(as_dense_row(other_types.features, i), set.targets[i]) == Update::ok);

    CHECK(online.rows() == 300);
    const Model<T> model = online.model();
    require_close(theta_of(model), theta_of(whole.model()), 64 * epsilon<T>);
    const std::vector<T> row = as_dense_row(other_types.features, 0);
    require_close(std::array{online.predict(indices_of(set, 0), {}), online.predict(row)},
                  std::array{model.predict(row), model.predict(row)}, 16 * epsilon<T>);
  }
}

TEST_CASE("dense columns among sparse ones are entries like the others") {
  const size_t columns = GENERATE(narrow, wide);
  auto set = sparse_stream({.rows = 200, .columns = columns, .entries = 5, .ones = false});
  const Data<double> all = set.data();
  Matrix<double> first_field(200, 1);
  SparseMatrix<double> rest{columns + 1, {0}};
  SparseMatrix<double> joined{columns + 1, {0}};
  for (size_t i = 0; i < all.rows(); ++i) {
    first_field(i, 0) = 3 + values_of(set, i)[0];
    joined.indices.push_back(static_cast<std::uint32_t>(columns));
    joined.values.push_back(first_field(i, 0));
    for (SparseMatrix<double>* matrix : {&rest, &joined}) {
      matrix->indices.append_range(indices_of(set, i));
      matrix->values.append_range(values_of(set, i));
      matrix->offsets.push_back(matrix->indices.size());
    }
  }
  rest.dense_places = {columns};
  for (const Options& options : every_kind()) {
    CHECK(taught(Data{rest.beside(first_field.view()), set.targets}, options).checkpoint() ==
          taught(Data{joined.view(), set.targets}, options).checkpoint());
  }
}

TEMPLATE_TEST_CASE("a refused sparse update changes nothing", "", float, double) {
  using T = TestType;
  const size_t columns = GENERATE(narrow, wide);
  const size_t rows_before = GENERATE(0, 50);
  const auto good = sparse_stream<T>({50, columns, 5, Logistic{}, false, true});
  for (Options options : every_kind()) {
    options.loss = Logistic{};
    Online<T> online = taught(good.data().slice(0, rows_before), options);
    const auto before = online.checkpoint();

    const std::vector<T> two{1, 2};
    const auto beyond = static_cast<int>(columns);
    CHECK(online.update(std::array{3, beyond}, two, 1) == Update::bad_index);
    CHECK(online.update(std::array{3, -1}, two, 1) == Update::bad_index);
    CHECK(online.update(std::array{3, 7, 3}, {}, 1) == Update::bad_index);
    CHECK(online.update(std::array{3}, two, 1) == Update::wrong_size);
    CHECK(online.update(std::array{3}, std::array{not_a_number<T>}, 1, 0) == Update::not_finite);
    CHECK(online.update(std::array{3, 7}, two, -1) == Update::bad_target);
    CHECK(online.update(std::array{3, 7}, two, 1, -1) == Update::bad_weight);
    CHECK(online.update(std::vector<T>(columns, infinity<T>), 1) == Update::not_finite);
    CHECK(std::isnan(online.predict(std::array{3, beyond}, two)));
    CHECK(std::isnan(online.predict(std::array{3}, two)));

    // Each flaw is in the last row, after many that would have been learnt.
    const auto check_chunk = [&](Update wanted, const auto& spoil) {
      SparseMatrix<T> x = good.sparse;
      spoil(x);
      const Matrix<T> numbers(50, x.dense_places.size());
      CHECK(online.update({x.beside(numbers.view()), good.targets}) == wanted);
    };
    check_chunk(Update::wrong_size, [](auto& x) { ++x.columns; });
    check_chunk(Update::bad_index, [&](auto& x) { x.indices.back() = beyond; });
    check_chunk(Update::bad_index, [](auto& x) { x.indices.back() = x.indices.end()[-3]; });
    check_chunk(Update::bad_index, [](auto& x) { x.dense_places = {x.indices.back()}; });
    check_chunk(Update::bad_index, [&](auto& x) { x.dense_places = {columns}; });
    check_chunk(Update::bad_offsets, [](auto& x) { x.offsets.back() -= 6; });
    check_chunk(Update::bad_offsets, [](auto& x) { ++x.offsets.back(); });
    check_chunk(Update::not_finite, [](auto& x) { x.values.back() = infinity<T>; });
    const std::vector<int> no_entries(columns + 1);
    CHECK(online.update({compressed_columns<T>(no_entries.data(), {}, nullptr, 0, 50, columns),
                         good.targets}) == Update::wrong_layout);

    CHECK(online.checkpoint() == before);
    CHECK(online.update(good.data()) == Update::ok);
    CHECK(online.update(std::vector<int>{}, {}, 1) == Update::ok);
  }
  CHECK(name(Update::wrong_layout) == "wrong_layout");
}

TEMPLATE_TEST_CASE("a sparse stream continues from a checkpoint bit for bit", "", float, double) {
  using T = TestType;
  const size_t saved_at = GENERATE(0, 1, 9, 200);
  auto set = sparse_stream<T>({400, wide, 5, Squared{}, false, true});
  for (size_t i = 0; i < 400; ++i) {  // A column that gets a centre.
    set.sparse.indices[5 * i] = 0;
    set.sparse.values[5 * i] += 5;
  }
  const Data<T> rest = set.data().slice(saved_at, 400 - saved_at);
  for (const Options& options : every_kind()) {
    Online<T> online = taught(set.data().slice(0, saved_at), options);
    const auto saved = online.checkpoint();
    REQUIRE(online.update(rest) == Update::ok);

    Online<T> fresh(wide, options);
    Online<T> used = taught(set.data().slice(100, 33), options);
    Online<T> dense(wide, options);
    REQUIRE(dense.update(std::vector<T>(wide, 1), 1) == Update::ok);
    for (Online<T>* other : {&fresh, &used, &dense}) {
      other->restore(saved);
      REQUIRE(other->update(rest) == Update::ok);
      CHECK(theta_of(other->model()) == theta_of(online.model()));
      CHECK(other->checkpoint() == online.checkpoint());
    }
  }
}

TEST_CASE("a wide stream that starts dense keeps its dense learner") {
  const auto set = sparse_stream({.rows = 100, .columns = wide});
  const Matrix<double> x(set.data().features);
  const Data<double> dense{x.view(), set.targets};
  Online<double> online = taught(dense.slice(0, 1), {});
  REQUIRE(online.update(set.data().slice(1, 99)) == Update::ok);
  CHECK(online.checkpoint() == taught(dense, {}).checkpoint());

  const Model<double> start{std::vector<double>(wide)};
  Online<double> continued(start, dense);
  Online<double> restored(start, set.data());
  restored.restore(continued.checkpoint());
  REQUIRE(continued.update(set.data()) == Update::ok);
  REQUIRE(restored.update(set.data()) == Update::ok);
  CHECK(restored.checkpoint() == continued.checkpoint());
}

TEST_CASE("Online goes on from a fit to compressed columns, and names a bad row") {
  const std::vector<int> row_offsets{0, 2, 3, 4};
  const std::vector<int> columns{0, 1, 1, 0};
  const std::vector<int> column_offsets{0, 2, 4};
  const std::vector<int> rows{0, 2, 0, 1};
  const std::vector<double> y{1, 2, 4};
  const Model<double> model{{1, 2}, 1};
  const Data<double> by_row{compressed_rows<double>(row_offsets, columns, 2), y};
  const Data<double> by_column{compressed_columns<double>(column_offsets, rows, 3), y};
  CHECK(Online<double>(model, by_column).checkpoint() ==
        Online<double>(model, by_row).checkpoint());
  check_refused("row 0", [&] {
    (void)Online<double>(model, {compressed_rows<double>(row_offsets, rows, 2), y});
  });
}

TEMPLATE_TEST_CASE("with scaling and rate fixed, sparse chunks equal one sequential pass", "",
                   float, double) {
  using T = TestType;
  const size_t columns = GENERATE(narrow, wide);
  for (const Loss& loss : every_loss()) {
    const auto set = sparse_stream<T>({960, columns, 5, loss, false});
    for (const Rule& rule : every_rule()) {
      for (const size_t batch : {1, 10, 32}) {
        CAPTURE(columns, loss.index(), rule.index(), batch);
        Options options = epochs_of(1, rule, batch, 0.005);
        options.loss = loss;
        options.l1 = options.l2 = batch == 32 ? 0 : 0.01;
        options.schedule = Polynomial{0.5, 0.01};
        options.sampling = Sampling::sequential;
        options.standardize = false;
        Online<T> online(columns, options);
        for (size_t count = 0; online.rows() < 960; count = 2 * count + 1) {
          const auto piece = set.data().slice(online.rows(), std::min(count, 960 - online.rows()));
          REQUIRE(online.update(piece) == Update::ok);
        }
        require_close(theta_of(online.model()), theta_of(fit(set.data(), options).model),
                      32 * epsilon<T>);
      }
    }
  }
}

TEST_CASE("threads may predict sparse rows from one const learner") {
  const auto set = sparse_stream({.columns = wide});
  for (const Options& options : every_kind()) {
    const Online<double> online = taught(set.data(), options);
    std::array<std::vector<double>, 2> found;
    const auto predict_all = [&](std::vector<double>& out) {
      for (size_t i = 0; i < 1000; ++i) out.push_back(online.predict(indices_of(set, i), {}));
    };
    {
      const std::jthread other(predict_all, std::ref(found[0]));
      predict_all(found[1]);
    }
    CHECK(found[0] == found[1]);
  }
}

TEST_CASE("a given rate that blows a sparse stream up says so") {
  const auto set = sparse_stream({.columns = wide});
  for (const bool intercept : {true, false}) {
    Options options{.learning_rate = 100};
    options.intercept = intercept;
    CHECK(Online<double>(wide, options).update(set.data()) == Update::diverged);
  }
}

TEST_CASE("what has no fixed rows refuses SAGA") {
  const Options saga{.optimizer = Saga{}};
  check_refused("saga", [&] { (void)Online<double>(3, saga); });
  std::vector<double> point{1};
  check_refused("saga",
                [&] { (void)minimize<double>([](auto, auto) { return 0.0; }, point, saga); });
}

}  // namespace
}  // namespace descent::test
