#include "io/support.hpp"

using namespace descent::io;

TEST_CASE("columns are chosen by name in any case, or by number") {
  const std::string text = "Alpha,\u00c9t\u00e9,c,d\n1,2,3,4\n";
  CHECK(read_text(text, {.target = "ALPHA"}).rows == Rows{{2, 3, 4, 1}});
  CHECK(read_text(text, {.target = "\u00e9T\u00c9"}).rows == Rows{{1, 3, 4, 2}});
  CHECK(read_text(text, {.features = {"c", "1"}}).rows == Rows{{3, 1, 4}});
  CHECK(read_text(text, {.drop = {"d"}, .weights = "1"}).rows == Rows{{2, 3, 1}});
  CHECK(read_text("x,X,y\n1,2,3\n", {.target = "X"}).rows == Rows{{1, 3, 2}});
  CHECK(read_text("x,junk,y\n1,2,3\n4,5,6\n7,oops,8\n", {.drop = {"junk"}}).rows.size() == 3);

  CHECK_THAT(read_text(text, {.target = "alhpa"}).error,
             ContainsSubstring("did you mean \"Alpha\"?"));
  CHECK_THAT(read_text(text, {.target = "5"}).error, ContainsSubstring("from 1 to 4"));
  CHECK_THAT(read_text(text, {.target = "c", .drop = {"3"}}).error, ContainsSubstring("twice"));
  CHECK_THAT(read_text("ab,AB,y\n1,2,3\n", {.target = "Ab"}).error, ContainsSubstring("any of"));
  CHECK_THAT(read_text("1,2\n", {.target = "y"}).error, ContainsSubstring("no header"));
}

TEST_CASE("a text column becomes indicators of the used rows' values") {
  const Outcome outcome = read_text(
      "c,x,y\nb,1,1\nB,2,2\n\"a \"\"1\"\"\",3,3\nb,4,4\nA,NA,5\n B ,6,6\nb,7,7\nb,8,9\n,9,9\n");
  CHECK(outcome.schema.feature_names() == Names{"c=a \"1\"", "c=b", "x"});
  CHECK(outcome.rows == Rows{{0, 1, 1, 1},
                             {0, 0, 2, 2},
                             {1, 0, 3, 3},
                             {0, 1, 4, 4},
                             {0, 0, 6, 6},
                             {0, 1, 7, 7},
                             {0, 1, 8, 9}});
  CHECK(noticed(outcome, Kind::indicators) == 2);
  CHECK(noticed(outcome, Kind::missing_rows) == 2);
  CHECK_THAT(outcome.notices.front().text, ContainsSubstring("differ only in case"));
}

TEST_CASE("a text column with too many values is left out, and its gaps cost no rows") {
  const auto with_values = [](std::size_t values, std::size_t rows) {
    std::string text = "c,x,y\n,1,2\n";
    for (std::size_t i = 1; i < rows; ++i) text += 'v' + std::to_string(i % values) + ",1,2\n";
    return read_text(text);
  };
  CHECK(with_values(64, 128).schema.feature_count() == 64);
  CHECK(with_values(64, 128).rows.size() == 127);
  for (const Outcome& outcome : {with_values(64, 127), with_values(65, 127)}) {
    CHECK(outcome.schema.feature_names() == Names{"x"});
    CHECK(outcome.rows.size() == 127);
    CHECK(noticed(outcome, Kind::text_column) == 126);
  }
  CHECK(with_values(65, 1000).schema.feature_count() == 1);
}

TEST_CASE("dates, quantities and empty columns are never taken for numbers") {
  const std::string text = "day,rate,none,x,y\n1.2.2024,12%,,1,2\n2024-02-03,13.5%,NA,3,4\n";
  const Outcome outcome = read_text(text);
  CHECK(outcome.rows == Rows{{1, 2}, {3, 4}});
  REQUIRE(outcome.notices.size() == 3);
  CHECK_THAT(outcome.notices[1].text, ContainsSubstring("\"12%\" is not a plain number"));
  CHECK(noticed(outcome, Kind::empty_column) == 2);

  CHECK_THAT(read_text(text, {.features = {"rate"}}).error, ContainsSubstring("\"rate\" is text"));
  CHECK_THAT(read_text(text, {.target = "rate"}).error, ContainsSubstring("\"rate\" is text"));
  CHECK_THAT(read_text(text, {.target = "none"}).error, ContainsSubstring("has no values"));
}

TEST_CASE("rows with a missing value are left out, up to half of them") {
  for (const std::string gap : {"", "NA", "N/A", "NaN", "null", "?", "n/a", "\"NA\""}) {
    CAPTURE(gap);
    CHECK(read_text("x,y\n1,2\n" + gap + ",3\n4," + gap + "\n5,6\n").rows == Rows{{1, 2}, {5, 6}});
  }
  const std::string sparse = "x,z,y\n1,,2\n3,,4\n5,6,7\n";
  CHECK_THAT(read_text(sparse).error,
             ContainsSubstring("\"z\" (2)") && ContainsSubstring("--drop-missing"));
  CHECK(read_text(sparse, {.drop_missing = true}).rows == Rows{{5, 6, 7}});
  CHECK(read_text(sparse, {.drop = {"z"}}).rows.size() == 3);
}

TEST_CASE("of two labels, the one that sorts last is class 1") {
  const auto classes = [](const std::string& rows) {
    return read_text("x,y\n" + rows, {.two_classes = true});
  };
  const Rows first_is_one = {{1, 1}, {2, 0}, {3, 1}};
  CHECK(classes("1,yes\n2,no\n3,yes\n").rows == first_is_one);
  CHECK(classes("1,10\n2,9\n3,10.0\n").rows == first_is_one);
  CHECK(classes("1,1\n2,-0\n3,+1\n").rows == first_is_one);
  CHECK(classes("1,none\n2,1\n3,none\n").rows == first_is_one);
  CHECK(classes("1,10\n2,9\n3,10\n").schema.target.categories == Names{"9", "10"});
  CHECK(noticed(classes("1,1\n2,-1\n3,1\n"), Kind::classes) == 2);
  CHECK_THAT(classes("1,a\n2,b\n3,b\n4,A\n5,a\n").error,
             ContainsSubstring("line 5") && ContainsSubstring("\"A\""));
  CHECK_THAT(classes("1,5\n2,5\n").error, ContainsSubstring("only \"5\""));
}

TEST_CASE("the last rows can overturn what the first ones suggest") {
  const std::size_t head = 12'000;
  const Outcome outcome = read_text(
      "late,c,code,y\n" + repeat(",b,1,no\n", head) + repeat("2,a,k,yes\n5,c,1x,no\n", head),
      {.two_classes = true});
  CHECK(outcome.schema.feature_names() == Names{"late", "c=c", "code=k"});
  REQUIRE(outcome.rows.size() == 2 * head);
  CHECK(outcome.rows.front() == std::vector<double>{2, 0, 1, 1});
  CHECK(outcome.rows.back() == std::vector<double>{5, 1, 0, 0});
}

TEST_CASE("an error about a row is explained by the file's own line") {
  const Scratch scratch;
  const Files files = {
      scratch.write("Title\nnote,x,y\n\"a\nb\",1,2\n\nc,NA,3\r\nd,4,5\n", "t.csv")};
  const descent::Error error({1, 0}, "it is bad");
  const std::string expected = files[0].string() + ", line 7, column \"x\": it is bad";
  CHECK(read_table<double>(files).explain(error) == expected);
  CHECK(stream_table<float>(files).explain(error) == expected);
  CHECK(read_table<double>(files).explain(descent::Error("plain")) == "plain");
}
