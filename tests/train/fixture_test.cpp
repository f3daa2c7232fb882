// Checkpoints that a release wrote must stay readable, so tests/train/checkpoints keeps one of each
// kind for each format version. After raising the version, raise `newest_format` and run
//
//   DESCENT_WRITE_FIXTURES=1 build/bin/train_test '[fixtures]'
//
// which writes that version's files. Those of a released version are never written again.

#include <cstdlib>

#include "support/bytes.hpp"
#include "support/examples.hpp"

namespace descent::test {
namespace {

constexpr int newest_format = 1;

/// Rows whose bits are the same on every platform: y = 2 x₀ − x₁ + 3, with a little noise.
Dataset<double> fixture_rows() {
  Dataset<double> set{Matrix<double>(512, 2)};
  for (size_t i = 0; i < 512; ++i) {
    set.features(i, 0) = i * 7 % 16;
    set.features(i, 1) = i * 5 % 11;
    set.targets.push_back(2 * set.features(i, 0) - set.features(i, 1) + 3 + (i % 3 - 1.0) / 8);
  }
  return set;
}

/// Each version's checkpoint of one kind. `current` is what this library makes of the same work.
std::vector<Bytes> fixtures(const std::string& kind, const Bytes& current) {
  REQUIRE(std::to_integer<int>(current.at(8)) == newest_format);
  const auto path = [&](int version) {
    return DESCENT_SOURCE_DIR "/tests/train/checkpoints/" + kind + "-" + std::to_string(version) +
           ".bin";
  };
  if (std::getenv("DESCENT_WRITE_FIXTURES") != nullptr) write_bytes(path(newest_format), current);
  std::vector<Bytes> all;
  for (int version = 1; version <= newest_format; ++version)
    all.push_back(read_values(path(version)));
  return all;
}

TEST_CASE("a saved trainer continues", "[fixtures]") {
  const auto set = fixture_rows();
  Options options = epochs_of(3, Adam{}, 8, 0.05);
  options.schedule = Cosine{1000, 10};
  Trainer<double> current(set.data(), options);
  (void)current.run();
  const auto saved = fixtures("trainer", current.checkpoint());
  current.run_epoch();

  for (const Bytes& bytes : saved) {
    Trainer<double> trainer(set.data(), checkpoint_options(bytes));
    trainer.restore(bytes);
    trainer.run_epoch();
    require_close(theta_of(trainer.model()), theta_of(current.model()), 1e-12);
  }
}

TEST_CASE("a saved trainer with a derived rate continues", "[fixtures]") {
  const auto set = fixture_rows();
  Trainer<double> current(set.data(), epochs_of(3, Momentum{}, 8));
  (void)current.run();
  for (const Bytes& bytes : fixtures("derived", current.checkpoint())) {
    Trainer<double> trainer(set.data(), {.optimizer = Momentum{}, .batch_size = 8});
    trainer.restore(bytes);
    CHECK(trainer.updates() == 3 * 64);
    require_close(theta_of(trainer.model()), std::array{2, -1, 3}, 0.02);
    CHECK(trainer.run().status == Status::converged);
  }
}

TEST_CASE("a saved online learner continues", "[fixtures]") {
  const auto set = fixture_rows();
  Online<double> current(2);
  REQUIRE(current.update(set.data()) == Update::ok);
  for (const Bytes& bytes : fixtures("online", current.checkpoint())) {
    Online<double> online(2);
    online.restore(bytes);
    CHECK(online.update(set.data().slice(0, 1)) == Update::ok);
    CHECK(online.rows() == 513);
    require_close(theta_of(online.model()), std::array{2, -1, 3}, 0.05);
  }
}

TEST_CASE("a saved stepper continues", "[fixtures]") {
  const auto next_change = [](Stepper<float>& stepper, const std::vector<float>& gradient) {
    std::vector<float> change(3);
    stepper.step(change, gradient, 1);
    return change;
  };
  Stepper<float> current(Adam{}, 3);
  next_change(current, {1, -2, 4});
  const auto saved = fixtures("stepper", current.checkpoint());
  const auto wanted = next_change(current, {3, 3, 3});

  for (const Bytes& bytes : saved) {
    Stepper<float> stepper(Adam{}, 3);
    stepper.restore(bytes);
    require_close(next_change(stepper, {3, 3, 3}), wanted, 4 * epsilon<float>);
  }
}

}  // namespace
}  // namespace descent::test
