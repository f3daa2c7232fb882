#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "io/support.hpp"

using namespace descent::io;

namespace {

// Makes writes past a size fail, as on a full disk.
class FileSizeCap {
 public:
  explicit FileSizeCap(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit cap{bytes, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &cap);
  }
  ~FileSizeCap() {
    ::setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

}  // namespace

TEST_CASE("an output appears whole or not at all") {
  namespace fs = std::filesystem;
  const Scratch scratch;
  const fs::path path = scratch.write("old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  const std::string large(300'000, 'x');

  SECTION("committed, through a link") {
    fs::create_symlink(path.filename(), scratch.path() / "link");
    OutputFile file(scratch.path() / "link");
    file.write("new ");
    file.write(large);
    CHECK(contents(path) == "old");
    file.commit();
    CHECK((contents(path) == "new " + large));
    CHECK(read_bytes(path).size() == 4 + large.size());
    CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
    CHECK(scratch.files() == 2);
    CHECK_THROWS_AS(file.write("more"), descent::Error);
    return;
  }
  SECTION("abandoned") { OutputFile(path).write(large); }
  SECTION("out of space") {
    OutputFile file(path);
    std::string error;
    try {
      const FileSizeCap cap(1000);
      file.write(large);
    } catch (const descent::Error& failure) {
      error = failure.what();
    }
    CHECK_THAT(error, ContainsSubstring("cannot write " + path.string()));
    CHECK_THROWS_AS(file.commit(), descent::Error);
  }
  CHECK(contents(path) == "old");
  CHECK(scratch.files() == 1);
}

TEST_CASE("a kill during a write leaves the old file", "[native]") {
  const Scratch scratch;
  const auto path = scratch.write("old");
  const pid_t child = ::fork();
  if (child == 0) {
    OutputFile file(path);
    file.write(std::string(300'000, 'x'));
    std::raise(SIGKILL);
  }
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  CHECK(WIFSIGNALED(status));
  CHECK(contents(path) == "old");
}

TEST_CASE("an unwritable path fails at once") {
  const Scratch scratch;
  CHECK_THROWS_WITH(OutputFile(scratch.path() / "no" / "file"), ContainsSubstring("No such file"));
  CHECK_THROWS_WITH(OutputFile(scratch.path()), ContainsSubstring("directory"));
  CHECK_THROWS_AS(OutputFile(""), descent::Error);
}

TEST_CASE("a stream without room for its rows is an error") {
  const Scratch scratch;
  const Files files = {scratch.write(repeat("1,2\n", 1000))};
  const std::string error = [&] {
    const FileSizeCap cap(1000);
    return streamed(files).error;
  }();
  CHECK_THAT(error, ContainsSubstring("cannot write") && ContainsSubstring("TMPDIR"));
}

TEMPLATE_TEST_CASE("a written table reads back exactly", "", float, double) {
  const Scratch scratch;
  const std::vector<TestType> x = {TestType{1} / 3, -2, 1e-20F, 5e20F};
  const std::vector<TestType> y = {7, TestType{1} / 10};
  const descent::Data<TestType> data{descent::column_major(x, 2, 2), y};
  const auto path = scratch.path() / GENERATE("t.csv", "t.NPY");

  TableWriter<TestType> writer(path, {"a,b", "c", "y"}, 2);
  writer.write(data.slice(0, 1));
  CHECK_THROWS_AS(writer.commit(), descent::Error);
  writer.write(data.slice(1, 1));
  writer.commit();
  const Outcome outcome = in_memory<TestType>({path});
  CHECK(outcome.rows == Rows{{x[0], x[2], y[0]}, {x[1], x[3], y[1]}});
  CHECK(outcome.schema.features.at(0).name == (path.extension() == ".csv" ? "a,b" : "column 1"));
}

TEST_CASE("users' text stays text") {
  CHECK(printable("caf\u00e9 \u4e2d\U0001f600") == "caf\u00e9 \u4e2d\U0001f600");
  CHECK(printable("\x1b[2J\n\xe9\xc2\x9b") == "\\x1b[2J\\x0a\\xe9\\xc2\\x9b");
  CHECK(printable("\xc0\x80\xed\xa0\x80\xe2\x80") == "\\xc0\\x80\\xed\\xa0\\x80\\xe2\\x80");
  CHECK(xml_text("<a b='\"'>&\1") == "&lt;a b=&#39;&quot;&#39;&gt;&amp;\\x01");

  CHECK(csv_cell("plain") == "plain");
  CHECK(csv_cell("-1.5") == "-1.5");
  CHECK(csv_cell("say \"a,b\"") == "\"say \"\"a,b\"\"\"");
  CHECK(csv_cell("a;=1") == "\"a;=1\"");
  CHECK(csv_cell("\t=1") == "\"'\t=1\"");
  CHECK(csv_cell("\x1b[2J\u009b") == "\\x1b[2J\\xc2\\x9b");
  CHECK(csv_cell("caf\xe9\nbar") == "\"caf\xe9\nbar\"");
  for (const std::string formula : {"=A1", "+A1", "-1+2", "@SUM(A1)", "-inf"}) {
    CHECK(csv_cell(formula) == '\'' + formula);
  }
}
