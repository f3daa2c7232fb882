// Checkpoints that a release wrote must stay readable, so tests/train/checkpoints keeps one of each
// kind for each format version. After raising the version, raise `newest_format` and run
//
//   DESCENT_WRITE_FIXTURES=1 build/bin/train_test '[fixtures]'
//
// which writes the files that the version lacks. None is ever written again.

#include <cstdlib>

#include "support/bytes.hpp"
#include "support/examples.hpp"

namespace descent::test {
namespace {

constexpr int newest_format = 2;

/// Rows whose bits are the same on every platform: y = 2 x₀ − x₁ + 3, with a little noise.
template <class T = double>
Dataset<T> fixture_rows() {
  Dataset<T> set{Matrix<T>(512, 2)};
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
  if (std::getenv("DESCENT_WRITE_FIXTURES") != nullptr &&
      !std::filesystem::exists(path(newest_format))) {
    write_bytes(path(newest_format), current);
  }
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

/// Each version's checkpoint after `options.max_epochs` holds that model, and goes on as a run that
/// was never saved does. The tolerance is for the rounding of another instruction set.
template <class T>
void check_trainer(const std::string& kind, Options options, double tolerance,
                   bool validating = false) {
  CAPTURE(kind);
  const auto set = fixture_rows<T>();
  const Data<T> training = set.data().slice(0, 400);
  Hooks<T> hooks;
  if (validating) hooks.validation = set.data().slice(400, 112);
  Trainer<T> current(training, options, hooks);
  const Result<T> early = current.run();
  options.max_epochs = 40;
  const Result<T> whole = Trainer<T>(training, options, hooks).run();

  for (const Bytes& bytes : fixtures(kind, current.checkpoint())) {
    Options saved = checkpoint_options(bytes);
    CHECK(saved.max_epochs == early.epochs);
    saved.max_epochs = options.max_epochs;
    Trainer<T> trainer(training, saved, hooks);
    trainer.restore(bytes);
    CHECK(trainer.epochs() == early.epochs);
    CHECK(trainer.updates() == early.updates);
    require_close(theta_of(trainer.model()), theta_of(current.model()), tolerance);
    const Result<T> resumed = trainer.run();
    CHECK(resumed.status == whole.status);
    if (options.learning_rate) CHECK(resumed.epochs == whole.epochs);
    require_close(theta_of(resumed.model), theta_of(whole.model), tolerance);
  }
}

TEST_CASE("a saved run of Auto continues", "[fixtures]") {
  check_trainer<double>("auto-double", {.l2 = 0.1, .max_epochs = 1}, 1e-9);
  check_trainer<float>("auto-float", {.l2 = 0.1, .max_epochs = 1}, 1e-4);
}

TEST_CASE("a saved run keeps its loss, penalties and start", "[fixtures]") {
  Options options = epochs_of(3, RmsProp{0.8, 1e-3, 1e-4}, 16, 0.05);
  options.loss = Huber{0.5};
  options.l1 = 0.01;
  options.l2 = 0.02;
  options.schedule = Piecewise{{50, 100}, {0.5, 0.1}};
  options.sampling = Sampling::replacement;
  options.initial = Parameters{{1, -0.5}, 2};
  options.seed = 7;
  check_trainer<double>("huber", options, 1e-10);
}

TEST_CASE("a saved run on the Gram shortcut continues", "[fixtures]") {
  const Options options = epochs_of(5, Momentum{0.5, true}, full_batch, 0.05);
  check_trainer<double>("shortcut-double", options, 1e-12);
  check_trainer<float>("shortcut-float", options, 1e-4);
}

TEST_CASE("a saved run remembers its plateaus and its best validation loss", "[fixtures]") {
  Options options = epochs_of(6, AdaGrad{}, 32, 0.5);
  options.schedule = Plateau{0.5, 1, 0.9};
  check_trainer<double>("plateau", options, 1e-10);

  options = epochs_of(4, Sgd{}, 4, 0.2);
  options.patience = 5;
  check_trainer<double>("validation", options, 1e-10, true);
}

/// Each version's checkpoint goes on as a learner that was never saved does. With no rate given,
/// version 1 had another method, and keeps its rows and the model that it had then.
template <class T>
void check_online(const std::string& kind, const Options& options, size_t rows, double tolerance,
                  std::optional<std::array<double, 3>> first_model = {}) {
  CAPTURE(kind);
  const auto set = fixture_rows<T>();
  Online<T> current(2, options);
  REQUIRE(current.update(set.data().slice(0, rows)) == Update::ok);
  const auto saved = fixtures(kind, current.checkpoint());
  REQUIRE(current.update(set.data()) == Update::ok);

  for (const Bytes& bytes : saved) {
    Online<T> online(2, checkpoint_options(bytes));
    online.restore(bytes);
    const bool migrated = first_model && &bytes == &saved.front();
    if (migrated) require_close(theta_of(online.model()), *first_model, 4 * epsilon<T>);
    const double loss_before = evaluate(online.model(), set.data()).loss;
    CHECK(online.update(set.data()) == Update::ok);
    CHECK(online.rows() == rows + 512);
    if (migrated) {
      CHECK(evaluate(online.model(), set.data()).loss < loss_before);
    } else {
      require_close(theta_of(online.model()), theta_of(current.model()), tolerance);
    }
  }
}

TEST_CASE("a saved online learner continues", "[fixtures]") {
  check_online<double>("online", {}, 512, 1e-10,
                       {{2.0002711074489685, -1.0076157760799536, 3.033351519421482}});
  Options options{.optimizer = Momentum{}, .l1 = 0.01, .l2 = 0.02, .batch_size = 8};
  check_online<double>("online-penalties-double", options, 301, 1e-10,
                       {{1.3791404765400594, -0.70165170837171675, 5.5345085439711061}});
  check_online<float>("online-penalties-float", options, 301, 1e-4,
                      {{1.3791406, -0.70165175, 5.5345078}});
  options.learning_rate = 0.05;  // It is saved inside a batch.
  check_online<double>("online-rate", options, 301, 1e-10);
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

template <class T>
void check_stepper(const std::string& kind) {
  const auto next_change = [](Stepper<T>& stepper, const std::vector<T>& gradient) {
    std::vector<T> change(3);
    stepper.step(change, gradient, 1);
    return change;
  };
  Stepper<T> current(Adam{}, 3);
  next_change(current, {1, -2, 4});
  const auto saved = fixtures(kind, current.checkpoint());
  const auto wanted = next_change(current, {3, 3, 3});

  for (const Bytes& bytes : saved) {
    Stepper<T> stepper(Adam{}, 3);
    stepper.restore(bytes);
    require_close(next_change(stepper, {3, 3, 3}), wanted, 4 * epsilon<T>);
  }
}

TEST_CASE("a saved stepper continues", "[fixtures]") {
  check_stepper<float>("stepper");
  check_stepper<double>("stepper-double");
}

}  // namespace
}  // namespace descent::test
