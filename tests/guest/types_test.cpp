#include <array>
#include <descent/descent.hpp>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/catch.hpp"

namespace descent::test {
namespace {

using Numbers = std::vector<double>;

template <class... Parts>
constexpr bool makes_data =
    requires(MatrixView<double> x) { Data<double>{x, std::declval<Parts>()...}; };
template <class Container>
constexpr bool makes_columns = requires { column_major(std::declval<Container>(), 1, 1); };
template <class Container>
constexpr bool makes_rows = requires { row_major(std::declval<Container>(), 1, 1); };
template <class Owner>
constexpr bool gives_view = requires { std::declval<Owner>().view(); };
template <class Owner>
constexpr bool gives_data = requires { std::declval<Owner>().data(); };

TEST_CASE("nothing borrows from a temporary container") {
  STATIC_REQUIRE(makes_data<Numbers&, const Numbers&>);
  STATIC_REQUIRE(makes_data<std::span<double>, std::span<const double>>);
  STATIC_REQUIRE_FALSE(makes_data<Numbers>);
  STATIC_REQUIRE_FALSE(makes_data<const Numbers>);
  STATIC_REQUIRE_FALSE(makes_data<std::array<double, 3>>);
  STATIC_REQUIRE_FALSE(makes_data<Numbers&, Numbers>);

  STATIC_REQUIRE((makes_columns<Numbers&> && makes_rows<Numbers&>));
  STATIC_REQUIRE_FALSE((makes_columns<Numbers> || makes_rows<Numbers>));
  STATIC_REQUIRE((gives_view<Matrix<double>&> && gives_data<Dataset<double>&>));
  STATIC_REQUIRE_FALSE((gives_view<Matrix<double>> || gives_data<Dataset<double>>));
}

TEST_CASE("online updates and predictions cannot throw") {
  Online<double> online(1);
  const std::span<const double> row;
  const Data<double> chunk;
  STATIC_REQUIRE(noexcept(online.update(row, 1)));
  STATIC_REQUIRE(noexcept(online.update(chunk)));
  STATIC_REQUIRE(noexcept(online.predict(row)));
}

}  // namespace
}  // namespace descent::test
