#include "io/support.hpp"

using namespace descent::io;

TEST_CASE("a table as people save it reads like the clean one") {
  const Outcome clean = read_text("a,b,y\n1.5,2,3\n4,5,6.25\n7,8,9\n");
  REQUIRE(clean.rows == Rows{{1.5, 2, 3}, {4, 5, 6.25}, {7, 8, 9}});
  REQUIRE(clean.schema.feature_names() == Names{"a", "b"});
  CHECK(clean.notices.empty());

  for (const char* text : {
           "\ufeffa,b,y\r\n1.5,2,3\r\n4,5,6.25\r\n7,8,9",
           "a,b,y\r1.5,2,3\r4,5,6.25\n7,8,9\r",
           "a;b;y\n1,5;2;3\n4;5;6,25\n7;8;9\n",
           "a\tb\ty\n1.5\t2\t3\n4\t5\t6.25\n7\t8\t9\n",
           "a|b|y\n1.5|2|3\n4|5|6.25\n7|8|9\n",
           "  a   b y\n 1.5  2\t3 \n4 5 6.25\n7 8 9\n",
           "a b y\n1,5 2 3\n4 5 6,25\n7 8 9\n",
           "# a b y\n1.5 2 3\n4 5 6.25\n7 8 9\n",
           "a , b, y\n1.5 , 2, 3\n4, 5, 6.25\n7, 8, 9\n",
           "\"a\",\"b\",\"y\"\n\"1.5\", \"2\" ,\"3\"\n\"4\",\"5\",\"6.25\"\n\"7\",\"8\",\"9\"\n",
           "\n\na,b,y\n1.5,2,3\n  \n,,\n4,5,6.25\n\"\",\"\",\"\"\n7,8,9\n\n,,\n",
           "a,b,y,,\n1.5,2,3,,\n4,5,6.25,,\n7,8,9,,\n",
           "a,b,y\n1.5,2,3,\n4,5,6.25,\n7,8,9,\n",
           "3,2,\na,b,y\n1.5,2,3\n4,5,6.25\n7,8,9\n",
           "\"Best\" sales, 2020\n\nBy:,me\na,b,y\n1.5,2,3\n4,5,6.25\n7,8,9\n",
           "sep=;\na;b;y\n1.5;2;3\n4;5;6.25\n7;8;9\n",
           "inputs,,output\na,b,y\n1.5,2,3\n4,5,6.25\n7,8,9\n",
           ",a,b,y\n0,1.5,2,3\n1,4,5,6.25\n2,7,8,9\n",
           "\"a\" \"b\" \"y\"\n\"1\" 1.5 2 3\n\"2\" 4 5 6.25\n\"3\" 7 8 9\n",
       }) {
    CAPTURE(text);
    const Outcome outcome = read_text(text);
    CHECK(outcome.error.empty());
    CHECK(outcome.rows == clean.rows);
    CHECK(outcome.schema.feature_names() == Names{"a", "b"});
  }
}

TEST_CASE("lines that are left out are counted") {
  const Outcome outcome = read_text("Title\nMore\n,x,y\na,1,2\n\n,,\nb,3,4\n");
  CHECK(outcome.rows == Rows{{1, 2}, {3, 4}});
  CHECK(noticed(outcome, Kind::title_lines) == 2);
  CHECK(noticed(outcome, Kind::blank_lines) == 2);
  CHECK(noticed(outcome, Kind::row_names) == 2);
}

TEST_CASE("a last row that only resembles totals is a row") {
  CHECK(read_text("x,y\n1,2\n2,4\n3,6\n").rows.size() == 3);
  CHECK(read_text("n,x,y\na,1,2\nb,3,4\nsummer,2,3\n").rows.size() == 3);
  CHECK(read_text("n,x,y\na,1,2\nb,3,4\nTotal,2,9\n").rows.size() == 3);
}

TEST_CASE("a table needs no header") {
  for (const char* text : {"1,2\n3,4\n", "Title\n1,2\n3,4\n", "sep=,\n1,2\n3,4\n", "1,2,\n3,4,\n",
                           "# made by hand\n1 2\n3 4\n", "1,\n1,2\n3,4\n"}) {
    CAPTURE(text);
    const Outcome outcome = read_text(text);
    CHECK(outcome.rows == Rows{{1, 2}, {3, 4}});
    CHECK(outcome.schema.feature_names() == Names{"column 1"});
  }
}

TEST_CASE("names may be numbers, empty or repeated") {
  const Outcome years = read_text("2019,2020,y\n1,2,3\n4,5,6\n");
  CHECK(years.schema.feature_names() == Names{"2019", "2020"});
  CHECK(noticed(years, Kind::numeric_names) == 2);
  CHECK(read_text(",0,1\n0,1.5,2.5\n1,3.5,4.5\n").rows == Rows{{1.5, 2.5}, {3.5, 4.5}});
  CHECK(read_text("x,,x,y\n1,2,3,4\n").schema.feature_names() ==
        Names{"x", "column 2", "x (column 3)"});
}

TEST_CASE("each guess can be overridden") {
  CHECK(read_text("1,2\n3,4\n", {.format = {.header = true}}).rows == Rows{{3, 4}});
  CHECK(read_text("0,1,2\n0.5,1.5,2.5\n", {.format = {.header = false}}).rows.size() == 2);
  CHECK(read_text("x:y\n3:4\n", {.format = {.delimiter = ':'}}).rows == Rows{{3, 4}});
  CHECK(read_text("9,9\n\r\nx,y\n3,4\n", {.format = {.skip = 2}}).rows == Rows{{3, 4}});
  CHECK(read_text("x,y\nkg,m\n3,4\n", {.format = {.skip = 2}}).rows == Rows{{3, 4}});
  CHECK_THAT(read_text("1,2\n", {.format = {.skip = 9}}).error, ContainsSubstring("no rows"));
  CHECK_THAT(read_text("1,2\n", {.format = {.delimiter = '"'}}).error,
             ContainsSubstring("--delimiter"));
}

TEST_CASE("a damaged or doubtful table is an error that names the cause") {
  using namespace std::string_literals;
  const std::string rows = "1,2\n3,4\n5,6\n7,8\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "has no rows"},
      {"x,y\n", "has no rows"},
      {"x\n1\n2\n", "only one column"},
      {"x,y\n1\n" + rows, "line 2: the row has 1 cell"},
      {"1\n" + rows, "line 1: the row has 1 cell"},
      {"x,y\n" + rows + "1,2,3\n", "line 6: the row has 3 cells"},
      {"x,y\n1,2,5\n2,3,5\n", "line 2: the row has 3 cells"},
      {"x,y\nkg,m\n" + rows, "line 2: \"kg\""},
      {"x,y\n" + rows + "x,y\n" + rows, "line 6: \"x\" in column \"x\" repeats the header"},
      {"1.5x,2\n" + rows, "line 1: \"1.5x\""},
      {"about 1,2.5\n" + rows, "--no-header"},
      {"0,1,2\n0.5,1.5,2.5\n", "--header"},
      {"land,2019,2020\na,1,3\nb,4,2\n", "--header"},
      {"x,y\n" + rows + "Total,20\n", "line 6: \"Total\""},
      {"n,x,y\na,1,2\nb,3,4\nTotal,4,6\n", "line 4: this row holds the totals"},
      {"n,x,y\na,1,2\nb,3,4\nAverage,2,3\n", "line 4: this row holds the totals or means"},
      {"n,x,y\na,1,2\nSubtotal,1,2\nb,3,4\n", "line 3: \"Subtotal\""},
      {"x,y\n5%,1\n6%,2\n", "\"5%\" is not a plain number"},
      {"x,y\n" + rows + rows + "32,40\n", "line 10: this row holds the totals"},
      {"x,y\n" + rows + "1,\"2\n" + rows, "line 6: a quote is never closed"},
      {"x,y\n" + rows + "\"1\"2,3\n", "line 6: text follows the closing quote"},
      {"\xff\xfex\0,\0"s, "UTF-16"},
      {"x\0,\0y\0\n\0"s, "UTF-16"},
      {"\x1f\x8b\x08", "gzip"},
      {"PK\3\4", "workbook"},
  };
  for (const auto& [text, cause] : cases) {
    CAPTURE(text);
    CHECK_THAT(read_text(text).error, ContainsSubstring(cause));
  }
  CHECK_THAT(in_memory({"/no/such\x1b"}).error, ContainsSubstring("cannot open /no/such\\x1b"));
  CHECK_THAT(in_memory({"/"}).error, ContainsSubstring("directory"));
}

TEST_CASE("input past a limit is refused", "[slow]") {
  const Scratch scratch;
  const auto error = [&](const std::string& text) {
    return in_memory({scratch.write(text)}).error;
  };
  const std::string huge(max_line_bytes + 1, '7');
  CHECK_THAT(error(huge + "77"), ContainsSubstring("line 1") && ContainsSubstring("32 MiB"));
  CHECK_THAT(error(repeat("1,2\n", 99) + "1," + huge + "\n"),
             ContainsSubstring("line 100") && ContainsSubstring("32 MiB"));
  CHECK_THAT(error(repeat("1,", max_columns) + "1\n"), ContainsSubstring("more columns"));
}
