#include <cmath>

#include "io/support.hpp"

using namespace descent::io;
using namespace std::string_literals;

namespace {

Outcome read_labels(const std::string& rows, const ReadOptions& options = {.many_classes = true}) {
  return read_text("x,y\n" + rows, options);
}

std::string numbered_labels(std::size_t labels) {
  std::string rows;
  for (std::size_t k = 0; k < labels; ++k) rows += "1," + std::to_string(k) + '\n';
  return rows;
}

}  // namespace

TEST_CASE("many labels become classes in the order in which they sort") {
  const Rows numbered = {{1, 2}, {2, 0}, {3, 1}, {4, 2}};
  const Outcome words = read_labels("1,c\n2,B\n3,a\n4,c\n");
  CHECK(words.rows == numbered);
  CHECK(words.schema.target.categories == Names{"B", "a", "c"});
  CHECK(noticed(words, Kind::many_classes) == 3);

  const Outcome numbers = read_labels("1,10\n2,-0.5\n3,9\n4,10.0\n");
  CHECK(numbers.rows == numbered);
  CHECK(numbers.schema.target.categories == Names{"-0.5", "9", "10"});
  const std::string array = npy_bytes<double>("<f8", "4, 2", {1, 10, 2, -0.5, 3, 9, 4, 10});
  CHECK(read_text(array, {.many_classes = true}).rows == numbered);
  CHECK(read_text("7 1:1\n-1 1:2\n3 1:3\n7 1:4\n", {.many_classes = true}).rows == numbered);
}

TEST_CASE("a label is a class if any used row has it, however late") {
  CHECK(read_labels("1,a\nNA,b\n2,c\n").rows == Rows{{1, 0}, {2, 1}});
  CHECK_THAT(read_labels("1,9\nNA,b\n2,10\n").error, ContainsSubstring("line 3"));
  const Outcome late = read_labels(repeat("1,5\n2,7\n", 20'000) + "3,6\n4,other\n");
  CHECK(late.schema.target.categories == Names{"5", "6", "7", "other"});
  CHECK(late.rows.at(1) == std::vector<double>{2, 2});
}

TEST_CASE("one label, or far too many, make no classes") {
  CHECK_THAT(read_labels("1,a\n2,a\n").error, ContainsSubstring("only \"a\""));
  CHECK_THAT(read_labels(numbered_labels(100)).error, ContainsSubstring("100 labels in 100 rows"));
  CHECK_THAT(read_labels(repeat(numbered_labels(max_classes + 1), 2)).error,
             ContainsSubstring("over 10000 labels"));
  CHECK(noticed(read_labels(repeat(numbered_labels(max_classes), 2)), Kind::many_classes) ==
        max_classes);
}

TEST_CASE("the positive label is class 1") {
  const auto with = [](const std::string& rows, const std::string& label) {
    return read_labels(rows, {.two_classes = true, .positive = label, .proportions = true});
  };
  const Rows first_is_one = {{1, 1}, {2, 0}};
  CHECK(with("1,fraud\n2,ok\n", "fraud").rows == first_is_one);
  CHECK(with("1,ok\n2,fraud\n", "ok").rows == first_is_one);
  CHECK(with("1,-1\n2,1\n", "-1.0").rows == first_is_one);
  CHECK(with("1,0\n2,1\n", "0").schema.target.categories == Names{"1", "0"});
  CHECK(with("1,1\n2,1\n", "0").rows == Rows{{1, 0}, {2, 0}});
  CHECK_THAT(with("1,a\n2,b\n", "A").error, ContainsSubstring("are \"a\" and \"b\""));
  CHECK_THAT(with("1,0\n2,0.5\n3,1\n", "1").error, ContainsSubstring("proportions"));
  CHECK_THAT(read_labels("1,0\n2,1\n", {.positive = "1"}).error, ContainsSubstring("two classes"));

  const Scratch scratch;
  CHECK(scored(scratch.write("x,y\n1,0\n2,1\n3,2\n"), with("1,0\n2,1\n", "0").schema,
               {.with_target = true})
            .rows == Rows{{1, 1}, {2, 0}, {}});
}

TEST_CASE("values between 0 and 1 are proportions, unless one of two is named as a label") {
  const ReadOptions options{.two_classes = true, .proportions = true};
  const Outcome shares = read_labels("1,0.25\n2,1\n3,0\n", options);
  CHECK(shares.rows == Rows{{1, 0.25}, {2, 1}, {3, 0}});
  CHECK(shares.schema.target.categories.empty());
  CHECK(noticed(shares, Kind::proportions) == 3);
  CHECK(read_labels("1,0.25\n2,0.75\n", options).rows == Rows{{1, 0.25}, {2, 0.75}});
  CHECK(read_labels("1,0.25\n2,0.75\n",
                    {.two_classes = true, .positive = "0.75", .proportions = true})
            .rows == Rows{{1, 0}, {2, 1}});
  CHECK_THAT(read_labels("1,0.1\n2,0.4\n3,1.2\n", options).error, ContainsSubstring("to 1.2"));
  CHECK(read_labels(repeat("1,0\n2,1\n", 20'000) + "3,0.5\n", options).rows.back()[1] == 0.5);

  for (const std::string& rows : {"1,0\n2,1\n3,2\n"s, "1,a\n2,b\n3,c\n"s, numbered_labels(100)}) {
    CHECK_THAT(read_labels(rows, options).error, ContainsSubstring("--loss softmax"));
  }
  CHECK_THAT(read_labels("1,0\n2,1\n3,0.5\n", {.two_classes = true}).error,
             ContainsSubstring("two values"));
}

TEST_CASE("an offset is no feature, and an exposure gives its logarithm") {
  const std::string text = "x,t,s,y\n1,2,3,4\n5,NA,1,1\n6,0.5,7,8\n";
  const Outcome offset = read_text(text, {.offset = "T"});
  CHECK(offset.schema.feature_names() == Names{"x", "s"});
  CHECK(offset.rows == Rows{{1, 3, 4, 2}, {6, 7, 8, 0.5}});

  const Rows logged = {{1, 4, 3, std::log(2.0)}, {6, 8, 7, std::log(0.5)}};
  const ReadOptions options{.weights = "3", .exposure = "2"};
  const Outcome exposure = read_text(text, options);
  CHECK(exposure.rows == logged);
  CHECK(read_text(npy_bytes<double>("<f8", "2, 4", {1, 2, 3, 4, 6, 0.5, 7, 8}), options).rows ==
        logged);

  const Scratch scratch;
  CHECK(scored(scratch.write("t,x\n1,9\n,9\n"), exposure.schema).rows == Rows{{9, 0}, {}});
  CHECK_THAT(scored(scratch.write("x,s\n1,9\n"), exposure.schema).error,
             ContainsSubstring("\"t\""));
  CHECK_THAT(scored(scratch.write("t,x\n1,9\n0,9\n"), exposure.schema).error,
             ContainsSubstring("line 3") && ContainsSubstring("above 0"));
}

TEST_CASE("a bad offset or exposure is named") {
  const auto error = [](const std::string& cell, const ReadOptions& options) {
    return read_text("x,t,y\n1,2,3\n4,5,7\n6," + cell + ",8\n", options).error;
  };
  for (const char* cell : {"0", "-1"}) {
    CHECK_THAT(error(cell, {.exposure = "t"}),
               ContainsSubstring("line 4") && ContainsSubstring("above 0"));
    CHECK(error(cell, {.offset = "t"}).empty());
  }
  CHECK_THAT(error("long", {.exposure = "t"}), ContainsSubstring("not a number"));
  CHECK_THAT(error("1", {.offset = "t", .exposure = "x"}), ContainsSubstring("one of them"));
  CHECK_THAT(error("1", {.features = {"t"}, .offset = "t"}), ContainsSubstring("twice"));
  CHECK_THAT(read_text("1 1:2\n", {.offset = "1"}).error, ContainsSubstring("LIBSVM"));
}
