#include "io/support.hpp"

using namespace descent::io;

namespace {

Outcome score_text(std::string_view text, bool with_target = false) {
  const Schema schema{.features = {{"x", 0}, {"c", 2, {"a", "b"}}},
                      .target = {"y", 1, {"no", "yes"}},
                      .named = true,
                      .width = 3};
  const Scratch scratch;
  return scored(scratch.write(text), schema, {.with_target = with_target});
}

}  // namespace

TEST_CASE("scoring matches columns by name and keeps every row") {
  const Outcome outcome = score_text("C;other;x\nb;?;1,5\nz;;2\n\n;;\na;junk;\na;1;4\n;;\n");
  CHECK(outcome.rows == Rows{{1.5, 1}, {}, {}, {}, {4, 0}});
  CHECK(noticed(outcome, Kind::missing_rows) == 2);
  CHECK(noticed(outcome, Kind::unseen_category) == 1);
  CHECK(noticed(outcome, Kind::blank_lines) == 2);
  CHECK_THAT(outcome.notices.back().text, ContainsSubstring("\"z\" in column \"C\""));

  CHECK(score_text("y,c,x\nyes,a,1\nmaybe,a,2\n,a,3\n", true).rows == Rows{{1, 0, 1}, {}, {}});
  CHECK(score_text("x,c\n").error.empty());
}

TEST_CASE("scoring matches by position where there are no names") {
  CHECK(score_text("1,yes,b\n").rows == Rows{{1, 1}});
  CHECK(score_text("1,b\n").rows == Rows{{1, 1}});
  CHECK(noticed(score_text("1,b\n"), Kind::by_position) == 2);
  CHECK_THAT(score_text("1,b\n", true).error, ContainsSubstring("\"y\""));
  CHECK_THAT(score_text("1,2,3,4\n").error, ContainsSubstring("4 columns"));
}

TEST_CASE("matching by position says which column it takes to be absent") {
  CHECK_THAT(score_text("1,b\n").notices.back().text, ContainsSubstring("absent one for \"y\""));
  CHECK_THAT(score_text("1,yes,b\n").notices.back().text, !ContainsSubstring("absent"));
}

TEST_CASE("row names are never matched by position") {
  const Scratch scratch;
  const Schema schema{{{"column 1", 0}, {"column 2", 1}}, {"column 3", 2}, {}, false, 3};
  CHECK_THAT(scored(scratch.write(",a,b\n0,5,6\n1,7,8\n"), schema).error,
             ContainsSubstring("row names"));
}

TEST_CASE("empty first rows keep their place when there is no header") {
  CHECK(score_text(",\n1,b\n").rows == Rows{{}, {1, 1}});
  CHECK(score_text("\n1,b\n").rows == Rows{{1, 1}});
  CHECK(score_text(",\nx,c\n1,b\n").rows == Rows{{1, 1}});
}

TEST_CASE("a decimal comma that was asked for does not split a lone column") {
  const Scratch scratch;
  const Schema schema{{{"x", 0}}, {"y", 1}, {}, true, 2};
  const auto rows = [&](std::string_view text) {
    return scored(scratch.write(text), schema, {.format = {.decimal = ','}}).rows;
  };
  CHECK(rows("1,5\n2,25\n") == Rows{{1.5}, {2.25}});
  CHECK(rows("x\n1,5\n2\n3\n") == Rows{{1.5}, {2}, {3}});
  CHECK(rows("x,y\n\"1,5\",7\n\"2,5\",8\n") == Rows{{1.5}, {2.5}});
  CHECK(rows("x,y\n\"1,5\",7\n2,8\n3,9\n") == Rows{{1.5}, {2}, {3}});
  CHECK(rows("x,y\n1,7\n2,8\n") == Rows{{1}, {2}});
}

TEST_CASE("a model's schema shows whether a line is the header") {
  const Scratch scratch;
  const Schema numbers{{{"10", 0}, {"20", 1}}, {"y", 2}, {}, true, 3};
  CHECK(scored(scratch.write("20,10\n1,2\n"), numbers).rows == Rows{{2, 1}});
  const Schema labels{{{"column 1", 0, {"a", "b"}}}, {"column 2", 1}, {}, false, 2};
  CHECK(scored(scratch.write("a\nb\n"), labels).rows == Rows{{0}, {1}});

  const Schema single{{{"x", 0}}, {"y", 1}, {}, true, 2};
  CHECK(scored(scratch.write("x\n1\n\n3\n\n"), single).rows == Rows{{1}, {}, {3}});
  CHECK_THAT(scored(scratch.write("x\n1,5\n2,5\n"), single).error,
             ContainsSubstring("--delimiter"));
}

TEST_CASE("scoring names a missing column and a bad cell") {
  CHECK_THAT(score_text("x,d\n1,a\n").error, ContainsSubstring("no column \"c\""));
  CHECK_THAT(score_text("x,c\n1,a\n", true).error, ContainsSubstring("no column \"y\""));
  CHECK_THAT(score_text("x,c\n1,a\n2,a\n3x,a\n4,a\n").error, ContainsSubstring("line 4: \"3x\""));
  CHECK_THAT(score_text("x;c\n1.234;a\n").error, ContainsSubstring("--decimal"));

  const Scratch scratch;
  const Schema schema{{{"x", 0}}, {"y", 1}, {}, true, 2};
  CHECK_THAT(scored<float>(scratch.write("x\n1e60\n"), schema).error,
             ContainsSubstring("too large"));
}

TEST_CASE("scoring keeps rows in order over many blocks") {
  std::string text = "x;c\n";
  Rows expected;
  for (int i = 0; i < 70'000; ++i) {
    const bool late = i > 40'000;  // The decimal mark shows only here.
    text += i % 7 == 1 ? ";\n" : std::to_string(i) + (late ? ",5;b\n" : ";b\n");
    expected.push_back(i % 7 == 1 ? std::vector<double>{} : std::vector{i + (late ? 0.5 : 0), 1.0});
  }
  CHECK((score_text(text).rows == expected));
}
