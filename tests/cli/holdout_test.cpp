#include "training/holdout.hpp"

#include "support/catch.hpp"

namespace descent::cli {
namespace {

TEST_CASE("a small table is split as the library splits it") {
  const SplitOrder order = GENERATE(SplitOrder::random, SplitOrder::last_rows);
  Holdout holdout({.test_fraction = 0.3, .order = order}, 1001, 5);
  CHECK(holdout.rows_with(Role::test, 0, 1001) == split_rows(1001, 0.3, order, 5).test);
}

TEST_CASE("roles have exact totals, and do not depend on how rows are asked for") {
  const std::size_t rows = GENERATE(10U, 65'537U, 150'001U);
  const SplitOrder order = GENERATE(SplitOrder::random, SplitOrder::last_rows);
  const Role role = GENERATE(Role::training, Role::validation, Role::test);
  Holdout holdout({0.2, 0.1, order}, rows, 1);
  const std::vector<std::size_t> all = holdout.rows_with(role, 0, rows);
  REQUIRE(all.size() == holdout.total(role));
  const double fraction = role == Role::training ? 0.7 : role == Role::test ? 0.2 : 0.1;
  CHECK_THAT(static_cast<double>(all.size()), WithinAbs(fraction * static_cast<double>(rows), 1));

  const std::size_t cut = rows / 3;
  const std::vector<std::size_t> later = holdout.rows_with(role, cut, rows - cut);
  std::vector<std::size_t> joined = holdout.rows_with(role, 0, cut);
  CHECK(joined.size() == holdout.count_with(role, 0, cut));
  for (const std::size_t row : later) joined.push_back(cut + row);
  CHECK(joined == all);
  CHECK(holdout.find(role, 0, all.size() - 1) == all.back());
}

}  // namespace
}  // namespace descent::cli
