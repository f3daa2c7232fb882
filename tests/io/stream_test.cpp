#include <cmath>
#include <numeric>
#include <random>

#include "io/support.hpp"

using namespace descent::io;

namespace {

constexpr std::size_t stream_rows = 7'000;
constexpr std::size_t stream_columns = 100;

// Several chunks of whole numbers, with one gap.
std::string counting_array(bool column_major) {
  std::vector<float> values(stream_rows * stream_columns);
  std::iota(values.begin(), values.end(), 0.0F);
  values[values.size() / 2] = NAN;
  return npy_bytes("<f4", "7000, 100", values, column_major);
}

}  // namespace

TEST_CASE("a stream gives the same chunks in any order, whatever was announced") {
  const Scratch scratch;
  const Files files = {scratch.write(counting_array(GENERATE(false, true)))};
  const ReadOptions options =
      GENERATE(ReadOptions{.target = "1", .weights = "100"}, ReadOptions{.features = {"9", "3"}});
  const auto stream = stream_table<float>(files, options);
  std::vector<Rows> chunks;
  Rows all;
  while (const auto data = stream.source.read(chunks.size())) {
    append_rows(chunks.emplace_back(), *data);
    append_rows(all, *data);
  }
  REQUIRE(chunks.size() > 1);
  CHECK(stream.rows == all.size());
  CHECK((all == in_memory<float>(files, options).rows));

  std::mt19937 random(1);
  std::size_t next = 0;
  for (int step = 0; step < 25; ++step) {
    const std::size_t chunk = (random() % 4 == 0 ? random() : next) % chunks.size();
    const auto data = stream.source.read(chunk);
    next = random() % 2 == 0 ? chunk + 1 : random() % (chunks.size() + 2);
    stream.source.prefetch(next);
    Rows rows;
    append_rows(rows, data.value());
    CHECK((rows == chunks[chunk]));
  }
}

TEST_CASE("an array of the right type is viewed as it is stored") {
  const Scratch scratch;
  const auto stream = stream_table<float>({scratch.write(counting_array(false))});
  const descent::MatrixView<float> features = stream.source.read(0).value().features;
  CHECK(features.layout == descent::Layout::row_major);
  CHECK(features.stride == stream_columns);
}

TEST_CASE("indicators do not make a chunk large") {
  std::string text = "c,y\n";
  for (int i = 0; i < 10'000; ++i) text += 'v' + std::to_string(i % 64) + ",1\n";
  const Scratch scratch;
  const Files files = {scratch.write(text)};
  CHECK(stream_table<double>(files).source.read(0).value().rows() * 64 * sizeof(double) == 1 << 20);
  CHECK((streamed(files) == in_memory(files)));
}

TEST_CASE("a file that changes between passes is an error") {
  const Scratch scratch;
  const auto path =
      scratch.write(GENERATE(npy_bytes<double>("<f8", "1, 2", {1, 2}), std::string("1,2\n3,4\n")));
  const auto stream = stream_table<double>({path});
  REQUIRE(stream.source.read(0));
  SECTION("cut short") {
    std::filesystem::resize_file(path, 4);
    CHECK_THROWS_WITH(stream.source.read(0), ContainsSubstring("was cut short"));
  }
  SECTION("rewritten") {
    std::filesystem::last_write_time(
        path, std::filesystem::last_write_time(path) + std::chrono::seconds(1));
    stream.source.prefetch(0);
    CHECK_THROWS_WITH(stream.source.read(0), ContainsSubstring("changed"));
  }
}
