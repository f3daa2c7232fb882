#include <unistd.h>

#include <random>

#include "io/support.hpp"

using namespace descent::io;

namespace {

struct Generated {
  std::string text = "note,x,colour,y\n";
  Rows rows{};
  std::vector<std::size_t> lines{};  // Of each row.
};

// Notes hold lines that look like rows, to mislead a thread or a rank that starts inside one.
Generated generate_table(std::size_t bytes, std::size_t longest_note, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Generated table;
  for (std::size_t line = 2; table.text.size() < bytes; ++line) {
    const std::size_t inner = random() % longest_note;
    const double x = static_cast<double>(random() >> 11) / 1e9;
    const bool red = random() % 2 == 0;
    const bool gap = random() % 10 == 0;
    table.text += random() % 2 == 0 && inner == 0
                      ? std::to_string(line) + "\" pipe,"
                      : "\"n" + std::to_string(line) + repeat("\nn,1,red,1", inner) + "\"\"\",";
    append_number(table.text, x);
    table.text += (red ? ",red," : ",blue,") + (gap ? "NA" : std::to_string(line));
    table.text += std::array{"\n", "\r\n", "\r"}[random() % 3];
    if (!gap) {
      table.rows.push_back({x, red ? 1.0 : 0.0, static_cast<double>(line)});
      table.lines.push_back(line);
    }
    line += inner;
  }
  return table;
}

}  // namespace

TEST_CASE("threads, streams and ranks cut a file anywhere and read the same rows") {
  const std::size_t longest_note = GENERATE(1, 8, 300);
  const Generated table = generate_table(1'200'000, longest_note, longest_note);
  const Scratch scratch;
  const Files files = {scratch.write(table.text)};
  const Outcome alone = in_memory(files, {.threads = 1});
  REQUIRE(alone.error.empty());
  CHECK((alone.rows == table.rows));
  CHECK((in_memory(files, {.threads = 3}) == alone));
  CHECK((streamed(files, {.threads = 2}) == alone));
  CHECK((across_ranks(2, files) == alone));
  CHECK((across_ranks(5, files) == alone));

  const auto loaded = read_table<double>(files);
  for (const std::size_t row : {std::size_t{0}, loaded.rows / 2, loaded.rows - 1}) {
    CHECK(loaded.locate(row) == files[0].string() + ", line " + std::to_string(table.lines[row]));
  }
}

TEST_CASE("a cell may be longer than a block or a rank's share") {
  const std::string note = '"' + repeat("9,9,9\n", 120'000) + '"';
  CHECK(read_text("n,x,y\na,1,2\nb,3,4\n" + note + ",5,6\nc,7,8\n", {.threads = 2}).rows ==
        Rows{{1, 2}, {3, 4}, {5, 6}, {7, 8}});
}

TEST_CASE("the first fault in a file is reported, whoever finds it") {
  const std::string rows = repeat("1.5,2\n", 50'000);
  CHECK_THAT(read_text("x,y\n" + rows + "1,a\n" + rows + "b,2\n", {.threads = 3}).error,
             ContainsSubstring("line 50002: \"a\""));
  CHECK_THAT(read_text("x,y\n" + rows + "1\n" + rows + "2\n", {.threads = 3}).error,
             ContainsSubstring("line 50002: the row"));
}

TEST_CASE("a wide table is read in place") {
  std::string text;
  Rows rows(9, std::vector<double>(10'000));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j < rows[i].size(); ++j) {
      append_number(text, rows[i][j] = static_cast<double>(i * j % 97) + 0.5);
      text += j + 1 < rows[i].size() ? ',' : '\n';
    }
  }
  CHECK((read_text(text).rows == rows));
}

TEST_CASE("several files are one table, for any number of ranks") {
  const Scratch scratch;
  Files files = {scratch.write("c,y\nb,1\nb,2\n", "1.csv"), scratch.write("c,y\n", "2.csv"),
                 scratch.write("Title\nc;y\na;3\nb;4\n", "3.csv")};
  const Outcome whole = in_memory(files);
  CHECK(whole.rows == Rows{{1, 1}, {1, 2}, {0, 3}, {1, 4}});
  CHECK(streamed(files) == whole);
  for (const std::size_t ranks : {1, 2, 4, 7}) CHECK(across_ranks(ranks, files) == whole);

  const auto error_with = [&](const std::string& last) {
    files.back() = scratch.write(last, "3.csv");
    CHECK(across_ranks(2, files) == in_memory(files));
    return in_memory(files).error;
  };
  CHECK_THAT(error_with("y,c\n3,a\n"), ContainsSubstring("3.csv does not have the same columns"));
  CHECK_THAT(error_with("c,y\nb,3\nb,4\nb,x\nb,5\nb,6\n"), ContainsSubstring("3.csv, line 4"));
  CHECK_THAT(error_with("c,y\nb,3\nb,4\nTotal,7\n"), ContainsSubstring("3.csv, line 4"));
}

TEST_CASE("a pipe is read like a file, and left alone by the estimate") {
  std::array<int, 2> ends{};
  REQUIRE(::pipe(ends.data()) == 0);
  const std::string_view text = "x,y\n1,2\n3,4\n";
  REQUIRE(::write(ends[1], text.data(), text.size()) == std::ssize(text));
  ::close(ends[1]);
  const Files files = {"/dev/fd/" + std::to_string(ends[0])};
  CHECK_FALSE(estimate_memory<double>(files));
  CHECK(streamed(files).rows == Rows{{1, 2}, {3, 4}});
  ::close(ends[0]);
}

TEST_CASE("the estimate of memory counts indicators") {
  const Scratch scratch;
  const Files files = {scratch.write("c,x,y\n" + repeat("a,1,2\nb,1,2\nc,1,2\n", 20'000))};
  CHECK_THAT(static_cast<double>(estimate_memory<float>(files).value()),
             WithinRel(60'000 * 4 * 4.0, 0.01));
}
