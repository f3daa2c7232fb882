#include <sys/mman.h>

#include <cstring>

#include "runtime/memory.hpp"
#include "support/bytes.hpp"
#include "support/examples.hpp"

namespace descent::test {
namespace {

/// Rows whose columns, or whose rows, lie so far apart that the last is past 2³² elements. Only the
/// pages that hold values exist.
class FarApart {
 public:
  FarApart(const Data<float>& source, Layout layout) : data_(source) {
    const size_t runs = layout == Layout::row_major ? source.rows() : source.columns();
    const size_t stride = detail::round_up((size_t{1} << 32) / (runs - 1) + 1, page_floats);
    bytes_ = runs * stride * sizeof(float);
    memory_ = mmap(nullptr, bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(memory_ != MAP_FAILED);  // NOLINT(performance-no-int-to-ptr)

    auto* values = static_cast<float*>(memory_);
    data_.features = {values, source.rows(), source.columns(), stride, layout};
    for (size_t run = 0; run < runs; ++run) {
      REQUIRE(mprotect(values + run * stride, page_floats * sizeof(float),
                       PROT_READ | PROT_WRITE) == 0);
    }
    for (size_t i = 0; i < source.rows(); ++i) {
      for (size_t j = 0; j < source.columns(); ++j) {
        values[data_.features.offset(i, j)] = source.features(i, j);
      }
    }
  }
  FarApart(const FarApart&) = delete;
  FarApart& operator=(const FarApart&) = delete;
  ~FarApart() { munmap(memory_, bytes_); }

  [[nodiscard]] const Data<float>& data() const { return data_; }

 private:
  static constexpr size_t page_floats = 16 << 10;
  Data<float> data_;
  size_t bytes_;
  void* memory_;
};

TEST_CASE("offsets past 2^31 elements work", "[native]") {
  const auto set = example<float>(70, 5);
  for (const Layout layout : both_layouts) {
    CAPTURE(layout);
    const FarApart far(set.data(), layout);
    const Arranged<float> near(set.data(), layout);
    for (const Options& options :
         {Options{}, epochs_of(3, Sgd{}, 1), epochs_of(3, Adam{}, full_batch)}) {
      const Model<float> model = fit(near.data(), options).model;
      CHECK(theta_of(fit(far.data(), options).model) == theta_of(model));
      CHECK(model.predict(far.data().features) == model.predict(near.data().features));
    }
    const auto learn = [](const Data<float>& rows) {
      Online<float> online(5);
      CHECK(online.update(rows) == Update::ok);
      return theta_of(online.model());
    };
    CHECK(learn(far.data()) == learn(near.data()));
  }
}

/// The checkpoint with the last count that equals `from` set to `to`, and a new FNV-1a checksum.
Bytes with_count(Bytes bytes, std::uint64_t from, std::uint64_t to) {
  std::uint64_t hash = 0xcbf29ce484222325;
  const size_t body = bytes.size() - sizeof(hash);
  const auto pattern = std::as_bytes(std::span(&from, 1));
  const auto count = std::find_end(bytes.begin(), bytes.end(), pattern.begin(), pattern.end());
  REQUIRE((count != bytes.end()));
  std::memcpy(&*count, &to, sizeof(to));
  for (size_t i = 0; i < body; ++i) {
    hash = (hash ^ std::to_integer<std::uint64_t>(bytes[i])) * 0x100000001b3;
  }
  std::memcpy(&bytes[body], &hash, sizeof(hash));
  return bytes;
}

TEST_CASE("step counts past 2^31 and 2^32 work") {
  constexpr size_t rows = 789;
  const auto set = example(rows, 2);
  for (const std::uint64_t limit : {std::uint64_t{1} << 31, std::uint64_t{1} << 32}) {
    CAPTURE(limit);
    // Two runs whose rates halve 200 updates into the second epoch, one with its count moved on.
    const std::uint64_t late = limit - 100;
    const auto halving_at = [](std::uint64_t update) {
      Options options = epochs_of(2, Adam{}, 1, 0.01);
      options.schedule = Piecewise{{update}, {0.5}};
      return options;
    };
    Trainer<double> young(set.data(), halving_at(rows + 200));
    Trainer<double> old(set.data(), halving_at(late + 200));
    young.run_epoch();
    old.run_epoch();
    old.restore(with_count(old.checkpoint(), rows, late));
    young.run_epoch();
    old.run_epoch();
    CHECK(old.updates() == late + rows);
    require_close(theta_of(old.model()), theta_of(young.model()), 64 * epsilon<double>);

    Online<double> online(2);
    online.update(set.data());
    online.restore(with_count(online.checkpoint(), rows, late));
    CHECK(online.update(set.data()) == Update::ok);
    CHECK(online.rows() == late + rows);
    CHECK(evaluate(online.model(), set.data()).loss < 1.1 * fit(set.data()).objective);

    // Adam's step for a steady gradient is the rate, at any age.
    Stepper<double> stepper(Adam{.epsilon = 0}, 1);
    const std::array<double, 1> gradient{3};
    std::array<double, 1> parameter{};
    for (size_t step = 0; step < 2 * rows; ++step) {
      if (step == rows) stepper.restore(with_count(stepper.checkpoint(), rows, late));
      stepper.step(parameter, gradient, 1);
    }
    CHECK(stepper.steps() == late + rows);
    CHECK_THAT(parameter[0], WithinRel(-2.0 * rows, 1e-12));
  }
}

}  // namespace
}  // namespace descent::test
