#include <random>

#include "io/support.hpp"

using namespace descent::io;

namespace {

Outcome score_pairs(std::string_view text, IndexRange known, bool with_target = false) {
  const Scratch scratch;
  return scored(scratch.write(text), Schema::of_pairs(known), {.with_target = with_target});
}

}  // namespace

TEST_CASE("LIBSVM may have comments, queries, blank lines, unsorted pairs and bare labels") {
  const Outcome outcome =
      read_text("# two features\n5 1:1 2:1 # a note\n\n3 1:1#\n4 qid:7 2:1.5e0\n1\n9 2:-2 1:+.5 ");
  CHECK(outcome.rows == Rows{{1, 1, 5}, {1, 0, 3}, {0, 1.5, 4}, {0, 0, 1}, {0.5, -2, 9}});
  CHECK(outcome.schema == Schema::of_pairs({1, 2}));
  CHECK(outcome.schema.feature_names() == Names{"1", "2"});
  CHECK(noticed(outcome, Kind::blank_lines) == 1);
}

TEST_CASE("LIBSVM is read however it was saved") {
  const std::string text = GENERATE("\xef\xbb\xbf+1 1:2 3:4\n-1 2:1\n", "+1 1:2 3:4\r\n-1 2:1\r\n",
                                    "+1 1:2 3:4\r-1 2:1\r", " 1.0\t1:2  003:4\t\n-1e0\t2:1");
  CAPTURE(text);
  CHECK(read_text(text).rows == Rows{{2, 0, 4, 1}, {0, 1, 0, -1}});
  const Outcome classes = read_text(text, {.two_classes = true});
  CHECK(classes.rows == Rows{{2, 0, 4, 1}, {0, 1, 0, 0}});
  CHECK(classes.schema.target.categories == Names{"-1", "1"});
}

TEST_CASE("tables with colons are not LIBSVM") {
  const Scratch scratch;
  CHECK(is_sparse({scratch.write("1 12:30\n")}));
  for (const std::string text :
       {"y\tfrom\tto\n1\t8:30\t9:30\n2\t8:30\t9:45\n", "1 12:30 5\n2 12:45 6\n",
        "20240101 12:30,5,6\n20240102 12:45,7,9\n",
        "5,6,2024-01-01 12:30\n7,9,2024-01-02 12:45\n"}) {
    CAPTURE(text);
    CHECK_FALSE(is_sparse({scratch.write(text)}));
  }
  CHECK(read_text(repeat("1 8:30\n2 9:30\n", 2), {.format = {.delimiter = ' '}, .target = "1"})
            .schema.feature_names() == Names{"column 2=9:30"});
}

TEST_CASE("a fault in LIBSVM is an error with its line") {
  const auto [line, cause] = GENERATE(table<std::string, std::string>({
      {"3 1:x", "\"1:x\" has a value"},
      {"3 1:", "\"1:\" has a value"},
      {"3 1:nan", "finite"},
      {"3 1:1e999", "finite"},
      {"3 1:2:3", "has a value"},
      {"3 1:+-2", "has a value"},
      {"3 7", "\"7\" is not a pair"},
      {"3 -1:2", "is not a pair"},
      {"3 a:2", "is not a pair"},
      {"3 1:2 1:3", "index 1 is repeated"},
      {"3 5:2 1:3 5:1", "index 5 is repeated"},
      {"3 100000001:2", "limit of 100000000"},
      {"3 99999999999999999999999:2", "limit"},
      {"1:2 2:3", "\"1:2\" is not a label"},
      {"1,2 2:3", "not a label"},
      {"NA 2:3", "not a label"},
  }));
  const std::string good = "1 1:1 2:2 3:3\n";
  CHECK_THAT(read_text(line + '\n' + good + good).error,
             ContainsSubstring("line 1:") && ContainsSubstring(cause));
  CHECK_THAT(read_text(good + "\n# note\r\n" + line).error,
             ContainsSubstring("line 4:") && ContainsSubstring(cause));
}

TEST_CASE("LIBSVM refuses what does not suit it") {
  CHECK_THAT(read_text("1 1:1\n", {.target = "1"}).error, ContainsSubstring("no columns"));
  CHECK_THAT(read_text("1 qid:1\n").error, ContainsSubstring("no index:value pairs"));
  CHECK_THAT(read_text("1 1:1\n2 1:1\n1 2:1\n3 1:1\n2 1:1\n", {.two_classes = true}).error,
             ContainsSubstring("line 4") && ContainsSubstring("two values"));
  CHECK(read_text("Title\n1 1:1\n", {.format = {.skip = 1}}).rows == Rows{{1, 1}});

  const Scratch scratch;
  CHECK_THAT(in_memory<float>({scratch.write("1 1:1\n1 1:1e39\n")}).error,
             ContainsSubstring("line 2") && ContainsSubstring("--float32"));
  CHECK_THAT(in_memory({scratch.write("1 1:1\n1 #" + std::string(max_line_bytes, 'x'))}).error,
             ContainsSubstring("line 2") && ContainsSubstring("32 MiB"));
  CHECK(read_table<double>({scratch.write("1 100000000:1\n")}).dataset.sparse.columns == max_index);
}

TEST_CASE("ones take no values, and the last line can change that and the first index") {
  const Scratch scratch;
  const std::string ones = repeat("1 1:1 3:1.0\n", 50'000);
  const Table<double> table = read_table<double>({scratch.write(ones)});
  CHECK(table.dataset.sparse.values.empty());
  CHECK(table.entries == 100'000);
  CHECK(table.bytes == 50'000 * (8 + 8 + 2 * 4));
  CHECK_THAT(static_cast<double>(estimate_memory<double>({scratch.write(ones)}).value()),
             WithinRel(static_cast<double>(table.bytes), 0.01));

  const Outcome outcome = read_text(ones + "2 0:0.5\n", {.threads = 2});
  CHECK(outcome.schema.indices == IndexRange{0, 4});
  REQUIRE(outcome.rows.size() == 50'001);
  CHECK(outcome.rows.front() == std::vector<double>{0, 1, 0, 1, 1});
  CHECK(outcome.rows.back() == std::vector<double>{0.5, 0, 0, 0, 2});
}

TEST_CASE("written pairs read back exactly, with lines longer than a block") {
  std::mt19937_64 random(1);
  descent::Dataset<double> written{.sparse = {.columns = 40'000, .offsets = {0}}};
  for (const std::uint32_t length : {3, 40'000, 0, 500, 30'000, 1, 0}) {
    for (std::uint32_t index = 0; index < length; ++index) {
      written.sparse.indices.push_back(index);
      written.sparse.values.push_back(std::normal_distribution<double>()(random));
    }
    written.sparse.offsets.push_back(written.sparse.indices.size());
    written.targets.push_back(length);
  }
  const Scratch scratch;
  const Files files = {scratch.path() / "rows.svm"};
  TableWriter<double> writer(files[0], 40'000, 7);
  writer.write(written.data().slice(0, 2));
  writer.write(written.data().slice(2, 5));
  writer.commit();

  for (const std::size_t threads : {1, 3}) {
    const descent::Dataset<double> read = read_table<double>(files, {.threads = threads}).dataset;
    CHECK(read.targets == written.targets);
    CHECK(read.sparse.offsets == written.sparse.offsets);
    CHECK((read.sparse.indices == written.sparse.indices));
    CHECK((read.sparse.values == written.sparse.values));
  }
  CHECK((across_ranks(5, files) == in_memory(files)));
}

TEST_CASE("several LIBSVM files share their indices") {
  const Scratch scratch;
  const Files files = {scratch.write("1 2:1\n", "a"), scratch.write("2 0:3\n", "b")};
  CHECK(in_memory(files).rows == Rows{{0, 0, 1, 1}, {3, 0, 0, 2}});
  CHECK(across_ranks(4, files) == in_memory(files));
  CHECK_THAT(in_memory({files[0], scratch.write("label\n1\n", "c")}).error,
             ContainsSubstring("same columns"));
}

TEST_CASE("an error about a pair is explained by its line and index") {
  const Scratch scratch;
  const Files files = {scratch.write("# note\n1 1:1\n\n2 7:1\n")};
  CHECK(read_table<double>(files).explain(descent::Error({1, 6}, "it is bad")) ==
        files[0].string() + ", line 4, index 7: it is bad");
}

TEST_CASE("scoring keeps the model's first index, and counts others as zero") {
  CHECK(score_pairs("9 1:5\n9\n", {0, 2}).rows == Rows{{0, 5}, {0, 0}});
  CHECK(score_pairs("9\n", {1, 2}, true).rows == Rows{{0, 0, 9}});
  const Outcome outcome = score_pairs("9 3:7 1:5 0:6\n", {1, 2});
  CHECK(outcome.rows == Rows{{5, 0}});
  CHECK(noticed(outcome, Kind::unseen_index) == 2);

  const Scratch scratch;
  Schema classes = Schema::of_pairs({1, 1});
  classes.target.categories = {"-1", "1"};
  CHECK(scored(scratch.write("+1 1:2\n0 1:3\n-1 1:4\n"), classes, {.with_target = true}).rows ==
        Rows{{2, 1}, {}, {4, 0}});
}

TEST_CASE("a model scores only the kind of file that it was fitted on") {
  const Scratch scratch;
  CHECK_THAT(score_pairs("x,y\n1,2\n", {1, 1}).error, ContainsSubstring("LIBSVM"));
  CHECK_THAT(score_pairs(npy_bytes<double>("<f8", "1, 1", {1}), {1, 1}).error,
             ContainsSubstring("fitted on LIBSVM"));
  CHECK_THAT(scored(scratch.write("1 1:2\n"), {{{"x", 0}}, {"y", 1}, {}, true, 2}).error,
             ContainsSubstring("it is LIBSVM"));
}

TEST_CASE("a LIBSVM model's file has its indices, and no names") {
  const Schema schema = Schema::of_pairs({GENERATE(0UZ, 1UZ), 100'000});
  std::string json = to_json({descent::Model<double>{std::vector<double>(100'000)}, schema});
  CHECK(json.size() < 10 * 100'000);
  CHECK_THAT(json.substr(json.size() - 30), ContainsSubstring("\"version\": 2"));
  CHECK(model_from_json(json).schema == schema);
  json.replace(json.find("\"first\": ") + 9, 1, "2");
  CHECK_THROWS_WITH(model_from_json(json), ContainsSubstring("start at 0 or 1"));
}
