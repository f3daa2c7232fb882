#include <bit>
#include <cmath>
#include <cstdlib>
#include <random>

#include "io/support.hpp"
#include "io/text/number.hpp"

using namespace descent::io;

TEST_CASE("numbers have the same bits as from strtod") {
  std::mt19937_64 random(1);
  std::size_t wrong = 0;
  const auto compare = [&](std::string text) {
    const double expected = std::strtod(text.c_str(), nullptr);
    const std::size_t size = text.size();
    text += '\n';
    double value = 0;
    const char* end = parse_finite(text.data(), text.data() + size + 1, '.', value);
    if (end == text.data() + size &&
        std::bit_cast<std::uint64_t>(value) == std::bit_cast<std::uint64_t>(expected)) {
      return;
    }
    if (++wrong < 5) FAIL_CHECK(text);
  };

  for (int trial = 0; trial < 100'000; ++trial) {
    std::string text(random() % 4 == 0 ? random() % 5 : 0, '0');
    for (std::size_t digits = 1 + random() % 22; digits > 0; --digits) {
      text += static_cast<char>('0' + random() % 10);
    }
    if (random() % 4 != 0) text.insert(random() % (text.size() + 1), 1, '.');
    if (random() % 2 != 0) text += 'e' + std::to_string(static_cast<int>(random() % 80) - 40);
    compare(random() % 2 != 0 ? '-' + text : text);

    // At and beside the middle of two doubles, where rounding is hardest.
    const std::uint64_t middle = (random() >> 10 | std::uint64_t{1} << 53 | 1) << random() % 4;
    compare(std::to_string(middle * 100 + random() % 3 - 1) + "e-2");
  }
  for (const char* text : {"0", "-0", "-0.0", "0e9", "1.", ".5", "1E+2", "9007199254740993",
                           "18446744073709551616", "1.7976931348623157e308", "5e-324"}) {
    compare(text);
  }
  CHECK(wrong == 0);
}

TEST_CASE("only a finite number with the given mark is taken straight from the text") {
  const auto length = [](const std::string& cell, char mark) {
    const std::string text = cell + '\n';
    double value = 0;
    const char* end = parse_finite(text.data(), text.data() + text.size(), mark, value);
    return end == nullptr ? 0 : end - text.data();
  };
  for (const char* cell : {"", "-", ".", "--5", "--0", "-+5", "nan", "-nan", "inf", "-1e999"}) {
    CAPTURE(cell);
    CHECK(length(cell, '.') == 0);
  }
  CHECK(length("10,5", ',') == 4);
  CHECK(length("10.5", ',') == 2);
  for (const char after : {'.', ',', unknown_mark}) {
    CHECK(length(std::string("10") + after + '5', unknown_mark) == 2);
  }
}

TEST_CASE("numbers are read as people spell them") {
  const std::vector<std::pair<std::string, double>> cases = {
      {"+1.5", 1.5},       {"\u22122.5", -2.5},  {"1,234.5", 1234.5}, {"1,234,567", 1234567},
      {"1 234.5", 1234.5}, {"1\u00a0234", 1234}, {"1'234", 1234},     {" 7 ", 7},
      {"\"8.25\"", 8.25},  {"\" 8.25 \"", 8.25}, {"1e-400", 0},       {"0.1e-9999999999", 0},
      {"12.", 12},         {"-.5E1", -5}};
  for (const auto& [cell, value] : cases) {
    CAPTURE(cell);
    CHECK(read_text("x\ty\n" + cell + "\t0.5\n").rows == Rows{{value, 0.5}});
  }
}

TEST_CASE("the decimal mark comes from the whole table") {
  CHECK(read_text("x;y\n1,5;2\n-1,25e2;3\n").rows == Rows{{1.5, 2}, {-125, 3}});
  CHECK(read_text("x,y\n\"1,5\",2\n3,4\n").rows == Rows{{1.5, 2}, {3, 4}});
  CHECK(read_text("x;y\n1.234,5;2\n1.000;3\n").rows == Rows{{1234.5, 2}, {1000, 3}});
  CHECK(read_text("x,y\n1.234,2\n").rows == Rows{{1.234, 2}});

  const Outcome grouped = read_text("x;y\n1.234;2,5\n12;3\n");
  CHECK(grouped.rows == Rows{{1234, 2.5}, {12, 3}});
  CHECK(noticed(grouped, Kind::thousands) == 1);

  const Outcome late = read_text("x;y\n1,234;1\n" + repeat("1;2\n", 20'000) + "0,5;3\n");
  REQUIRE(late.rows.size() == 20'002);
  CHECK(late.rows.front()[0] == 1.234);
  CHECK(late.rows.back()[0] == 0.5);
}

TEST_CASE("a number that could mean two things is an error that --decimal settles") {
  for (const char* text :
       {"x;y\n1;1\n1.234;2\n", "x\ty\n1\t1\n1,234\t2\n", "x,y\n1,1\n\"1,234\",2\n",
        "x;y\n2,62;1\n2.875;2\n3,15;3\n", "x;y\n2,62;1\n2.87;2\n3,15;3\n"}) {
    CAPTURE(text);
    CHECK_THAT(read_text(text).error,
               ContainsSubstring("line 3") && ContainsSubstring("--decimal"));
  }
  CHECK(read_text("x;y\n1.234;2\n", {.format = {.decimal = '.'}}).rows == Rows{{1.234, 2}});
  CHECK(read_text("x;y\n1.234;2\n", {.format = {.decimal = ','}}).rows == Rows{{1234, 2}});
}

TEST_CASE("any other cell of a numeric column is an error with its line") {
  for (const std::string cell : {"3.5x", "12%", "$5", "(5)", "5-", "-", "0x10", "1e", "1.2.3",
                                 "12,34.5", "2024-01-02", "#DIV/0!", "inf", "-Infinity", "1e999"}) {
    CAPTURE(cell);
    CHECK_THAT(read_text("x\ty\n0.5\t1\n\n1.5\t2\r\n" + cell + "\t3\n2.5\t4\n3.5\t5\n").error,
               ContainsSubstring("line 5: \"" + cell + "\" in column \"x\""));
  }
}

TEST_CASE("single precision refuses a column that it would spoil") {
  const Scratch scratch;
  const auto as_floats = [&](const std::string& rows) {
    return in_memory<float>({scratch.write("t,y\n" + rows)});
  };
  CHECK_THAT(as_floats("1700000001,1\n1700000002,2\n").error,
             ContainsSubstring("\"t\"") && ContainsSubstring("round away"));
  CHECK_THAT(as_floats("1e-60,1\n2e-60,2\n").error, ContainsSubstring("round away"));
  CHECK_THAT(as_floats("1,1e60\n2,1e60\n").error, ContainsSubstring("too large"));
  CHECK(as_floats("16777216,0.1\n16777218,0.1\n1e60,NA\n").rows ==
        Rows{{16777216, 0.1F}, {16777218, 0.1F}});
}
