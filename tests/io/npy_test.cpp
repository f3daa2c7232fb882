#include <cmath>

#include "io/support.hpp"

using namespace descent::io;

namespace {

template <class Stored>
void check_npy_type(const std::string& type,
                    const std::vector<Stored>& values = {1, 2, 3, 4, 5, 6}) {
  for (const std::string order : {"<", ">"}) {
    CAPTURE(order, type);
    CHECK(read_text(npy_bytes(order + type, "2, 3", values)).rows == Rows{{1, 2, 3}, {4, 5, 6}});
    CHECK(read_text(npy_bytes(order + type, "2, 3", values, true)).rows ==
          Rows{{1, 3, 5}, {2, 4, 6}});
  }
}

}  // namespace

TEST_CASE("an array may have any real or integer type, in either order") {
  check_npy_type<double>("f8");
  check_npy_type<float>("f4");
  check_npy_type<std::uint16_t>("f2", {0x3c00, 0x4000, 0x4200, 0x4400, 0x4500, 0x4600});
  check_npy_type<std::int64_t>("i8");
  check_npy_type<std::int32_t>("i4");
  check_npy_type<std::uint16_t>("u2");
  check_npy_type<std::uint8_t>("u1");
  CHECK(read_text(npy_bytes<std::int8_t>("|i1", "1L, 2L", {-128, 1})).rows == Rows{{-128, 1}});
  CHECK(read_text(npy_bytes<std::uint16_t>("<f2", "1, 2", {0x8001, 0x7bff})).rows ==
        Rows{{-0x1p-24, 65504}});
}

TEST_CASE("an array's NaN is missing, its infinity an error, and its labels classes") {
  const auto table = [](double odd) {
    return npy_bytes<double>("<f8", "3, 2", {1, 7, odd, 5, 3, 5});
  };
  CHECK(read_text(table(NAN)).rows == Rows{{1, 7}, {3, 5}});
  CHECK(read_text(table(2), {.two_classes = true}).rows == Rows{{1, 1}, {2, 0}, {3, 0}});
  CHECK_THAT(read_text(table(-HUGE_VAL)).error, ContainsSubstring("row 2: \"-inf\" in column 1"));
}

TEST_CASE("flags that would leave out an array's first rows are refused") {
  const std::string bytes = npy_bytes<double>("<f8", "2, 2", {1, 2, 3, 4});
  CHECK_THAT(read_text(bytes, {.format = {.skip = 1}}).error, ContainsSubstring("--skip"));
  CHECK_THAT(read_text(bytes, {.format = {.header = true}}).error, ContainsSubstring("--header"));
  CHECK(read_text(bytes, {.format = {.header = false}}).error.empty());
}

TEST_CASE("an array that is no table is refused") {
  using namespace std::string_literals;
  const std::vector<double> four = {1, 2, 3, 4};
  const std::vector<std::pair<std::string, std::string>> cases = {
      {npy_bytes("<f8", "4,", four), "1-D"},
      {npy_bytes("<f8", "1, 2, 2", four), "3-D"},
      {npy_bytes("<c8", "2, 2", four), "\"<c8\""},
      {npy_bytes("|O", "2, 2", four), "\"|O\""},
      {npy_bytes("<f8", "3, 2", four), "cut short"},
      {npy_bytes("<f8", "1, 2", four), "16 bytes after"},
      {npy_bytes("<f8", "4611686018427387905, 4", four), "cut short"},
      {npy_bytes("<f8", "-2, 2", four), "damaged"},
      {npy_bytes<double>("<f8", "0, 2", {}), "no rows"},
      {npy_bytes<double>("<f8", "0, 9000000000", {}), "limit"},
      {npy_bytes("<f8", "2, 2", four).substr(0, 30), "cut short"},
      {"\x93NUMPY\2\0\xff\xff\xff\x7f"s, "limit of 64 KiB"},
  };
  for (const auto& [bytes, cause] : cases) {
    CHECK_THAT(read_text(bytes).error, ContainsSubstring(cause));
  }
}

TEST_CASE("orders are rows of integers") {
  using Orders = std::vector<std::vector<std::size_t>>;
  const Scratch scratch;
  const auto orders = [&](const std::string& bytes) { return read_orders(scratch.write(bytes)); };
  CHECK(orders(npy_bytes<std::int64_t>("<i8", "3,", {2, 0, 1})) == Orders{{2, 0, 1}});
  CHECK(orders(npy_bytes<std::uint16_t>("<u2", "2, 2", {0, 1, 2, 3}, true)) ==
        Orders{{0, 2}, {1, 3}});
  CHECK_THROWS_WITH(orders(npy_bytes<std::int32_t>("<i4", "1,", {-1})), ContainsSubstring("-1"));
  CHECK_THROWS_WITH(orders(npy_bytes<double>("<f8", "1,", {0})), ContainsSubstring("integers"));
  CHECK_THROWS_WITH(orders("0,1\n"), ContainsSubstring("not a .npy"));
}
