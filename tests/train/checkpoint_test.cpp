#include "fit/checkpoint.hpp"

#include <set>

#include "options/table.hpp"
#include "support/bytes.hpp"
#include "support/examples.hpp"
#include "support/process.hpp"
#include "support/scratch.hpp"

namespace descent::test {
namespace {

/// Ten stages of some work. Each call starts afresh or from `saved`, runs up to stage `last`, and
/// gives a checkpoint and what has been learnt.
struct Progress {
  Bytes checkpoint;
  std::vector<double> numbers;
};
using Job = std::function<Progress(const Bytes& saved, size_t last)>;

template <class T>
Job trainer_job(const Options& options) {
  return [=](const Bytes& saved, size_t last) {
    const auto set = example<T>(150, 5, options.loss, true);
    Options own = saved.empty() ? options : checkpoint_options(saved);
    own.max_epochs = last;
    Trainer<T> trainer(set.data(), own);
    if (!saved.empty()) trainer.restore(saved);
    const Result<T> result = trainer.run();
    REQUIRE(result.epochs == last);
    return Progress{trainer.checkpoint(), theta_of(result.model)};
  };
}

Job online_job(const Options& options) {
  return [=](const Bytes& saved, size_t last) {
    constexpr size_t stage = 67;  // It ends inside a batch, and inside a window of statistics.
    const auto set = example(10 * stage, 5, options.loss);
    Online<double> online(5, options);
    if (!saved.empty()) online.restore(saved);
    while (online.rows() < last * stage) {
      REQUIRE(online.update(set.data().slice(online.rows(), stage)) == Update::ok);
    }
    return Progress{online.checkpoint(), theta_of(online.model())};
  };
}

Job stepper_job(const Rule& rule) {
  return [=](const Bytes& saved, size_t last) {
    Stepper<double> stepper(rule, 11);
    if (!saved.empty()) stepper.restore(saved);
    std::vector<double> change;  // By the last step alone, since the parameters are the caller's.
    while (stepper.steps() < last) {
      Random random(stepper.steps());
      change.assign(11, 0);
      stepper.step(change, normals<double>(random, 11), 0.1);
    }
    return Progress{stepper.checkpoint(), change};
  };
}

std::vector<Job> every_job() {
  const std::vector<Schedule> schedules{Constant{}, Plateau{0.5, 0, 0.2}, Exponential{0.01},
                                        Cosine{40, 5, 0.1, true, 2},
                                        Piecewise{{5, 70}, {0.5, 0.1}}};
  std::vector<Job> jobs;
  size_t turn = 0;
  for (const Rule& rule : every_rule()) {
    jobs.push_back(stepper_job(rule));
    for (const size_t batch : {size_t{1}, size_t{16}, full_batch}) {
      for (const std::optional<double> rate : {std::optional<double>{}, {0.01}}) {
        for (const Loss& loss : {Loss{Squared{}}, every_loss()[1 + turn % 3]}) {
          Options options = epochs_of(10, rule, batch, rate);
          options.loss = loss;
          options.l1 = options.l2 = turn % 7 < 3 ? 0.01 : 0;
          options.sampling = turn % 11 < 3 ? Sampling::replacement : Sampling::shuffle;
          options.seed = ++turn;
          if (batch != full_batch) jobs.push_back(online_job(options));
          options.average = turn % 13 < 5;
          if (rate) options.schedule = schedules[turn % 5];
          jobs.push_back(trainer_job<float>(options));
          jobs.push_back(trainer_job<double>(options));
        }
      }
    }
  }
  return jobs;
}

TEST_CASE("three epochs and a save and a new process and seven more equal ten", "[native]") {
  const std::vector<Job> jobs = every_job();
  if (const char* folder = child_message()) {
    for (size_t i = 0; i < jobs.size(); ++i) {
      const auto file = std::filesystem::path(folder) / std::to_string(i);
      const Progress done = jobs[i](read_values(file), 10);
      write_bytes(file.string() + ".done", std::as_bytes(std::span(done.numbers)));
    }
    return;
  }
  const Scratch folder;
  for (size_t i = 0; i < jobs.size(); ++i) {
    write_bytes(folder.path() / std::to_string(i), jobs[i]({}, 3).checkpoint);
  }
  REQUIRE(run_again(folder.path()));
  for (size_t i = 0; i < jobs.size(); ++i) {
    CAPTURE(i);
    CHECK(read_values<double>(folder.path() / (std::to_string(i) + ".done")) ==
          jobs[i]({}, 10).numbers);
  }
}

TEST_CASE("a run resumed from a callback's checkpoint ends where the whole run does") {
  const auto set = example(300, 8, Logistic{});
  for (const Optimizer& optimizer : {Optimizer{Adam{}}, Optimizer{Sgd{}}, Optimizer{Auto{}}}) {
    const Options options{.optimizer = optimizer, .loss = Logistic{}};
    for (const bool validating : {false, true}) {
      Hooks<double> hooks;
      if (validating) hooks.validation = set.data().slice(200, 100);
      std::vector<Bytes> saved;
      std::optional<Trainer<double>> whole;
      Hooks<double> saving = hooks;
      saving.on_epoch = [&](const Epoch&) {
        saved.push_back(whole->checkpoint());
        return true;
      };
      const auto straight = whole.emplace(set.data().slice(0, 200), options, saving).run();

      for (size_t epoch = 1; epoch < straight.epochs; epoch += 1 + epoch / 4) {
        CAPTURE(optimizer.index(), validating, epoch);
        Trainer<double> trainer(set.data().slice(0, 200), options, hooks);
        trainer.restore(saved[epoch - 1]);
        const auto resumed = trainer.run();
        CHECK(resumed.status == straight.status);
        require_close(theta_of(resumed.model), theta_of(straight.model),
                      std::holds_alternative<Auto>(optimizer) ? std::sqrt(epsilon<double>) : 0);
      }
    }
  }
}

/// `other` must be refused in these words, and leave the subject as it was.
template <class Subject>
void check_unrestorable(Subject& subject, const Bytes& other, const std::string& words) {
  const Bytes before = subject.checkpoint();
  check_refused(words, [&] { subject.restore(other); });
  REQUIRE(subject.checkpoint() == before);
}

template <class Subject>
void check_damage(Subject subject, Bytes saved) {
  for (size_t i = 0; i < saved.size(); ++i) {
    CAPTURE(i);
    check_unrestorable(subject, Bytes(saved.begin(), saved.begin() + i), "truncated");
    saved[i] ^= std::byte{0x10};
    check_unrestorable(subject, saved,
                       i < 8    ? "not a descent checkpoint"
                       : i < 12 ? "newer"
                                : "altered");
    saved[i] ^= std::byte{0x10};
  }
  saved.push_back({});
  check_unrestorable(subject, saved, "damaged");
  check_refused("damaged", [&] { (void)checkpoint_options(saved); });
  saved.pop_back();
  subject.restore(saved);
  CHECK(subject.checkpoint() == saved);
}

TEST_CASE("a truncated, altered or newer checkpoint is refused and changes nothing") {
  const auto set = example(150, 5, Squared{}, true);
  const Options options = epochs_of(3, Adam{}, 16);
  check_damage(Trainer<double>(set.data(), options),
               trainer_job<double>(options)({}, 3).checkpoint);
  check_damage(Online<double>(5, options), online_job(options)({}, 3).checkpoint);
  check_damage(Stepper<double>(Adam{}, 11), stepper_job(Adam{})({}, 3).checkpoint);
}

TEST_CASE("a checkpoint for other data is refused and changes nothing") {
  const Options options = epochs_of(3, Adam{}, 16);
  const Bytes saved = trainer_job<double>(options)({}, 3).checkpoint;
  const auto check = [&](void (*change)(Dataset<double>&)) {
    auto set = example(150, 5, Squared{}, true);
    change(set);
    Trainer<double> trainer(set.data(), options);
    check_unrestorable(trainer, saved, "other data");
  };
  check([](auto& set) { set = example(149, 5, Squared{}, true); });
  check([](auto& set) { set.features(70, 2) = std::nextafter(set.features(70, 2), 9); });
  check([](auto& set) { std::swap(set.targets[0], set.targets[1]); });
  check([](auto& set) { set.weights.clear(); });

  const auto set = example(150, 5, Squared{}, true);
  const Arranged<double> by_row(set.data(), Layout::row_major);
  CHECK_NOTHROW(Trainer<double>(in_chunks(by_row.data(), 40), options).restore(saved));
}

TEST_CASE("a checkpoint for other options or another use is refused and changes nothing") {
  const auto set = example(150, 5, Squared{}, true);
  const Options options = epochs_of(3, Adam{}, 16);
  const Bytes saved = trainer_job<double>(options)({}, 3).checkpoint;
  const auto check = [&](const std::string& field, auto member, auto value) {
    Options other = options;
    other.*member = value;
    Trainer<double> trainer(set.data(), other);
    check_unrestorable(trainer, saved, "options: " + field);
  };
  check("optimizer", &Options::optimizer, Adam{.beta2 = 0.99});
  check("loss", &Options::loss, Huber{});
  check("l1", &Options::l1, 0.1);
  check("l2", &Options::l2, 0.1);
  check("learning_rate", &Options::learning_rate, 0.1);
  check("schedule", &Options::schedule, Constant{});
  check("batch_size", &Options::batch_size, 17);
  check("sampling", &Options::sampling, Sampling::sequential);
  check("standardize", &Options::standardize, false);
  check("intercept", &Options::intercept, false);
  check("seed", &Options::seed, 1);

  Trainer<double> trainer(set.data(), {.optimizer = Adam{}, .batch_size = 16, .threads = 3});
  check_unrestorable(trainer, trainer_job<float>(options)({}, 3).checkpoint, "float");
  check_unrestorable(trainer, online_job(options)({}, 3).checkpoint, "other uses");
  CHECK_NOTHROW(trainer.restore(saved));

  Online<double> narrow(4, options);
  check_unrestorable(narrow, online_job(options)({}, 3).checkpoint, "other sizes");
  Stepper<double> longer(Adam{}, 12);
  check_unrestorable(longer, stepper_job(Adam{})({}, 3).checkpoint, "other sizes");
}

/// The checkpoint without the fields whose names start so, and with these text fields.
Bytes edited(const Bytes& saved, std::string_view dropped,
             std::initializer_list<std::pair<const char*, const char*>> texts = {}) {
  detail::Fields fields;
  for (const auto& text : texts) fields.add_text(text.first, text.second);
  const detail::Fields old = detail::open_checkpoint(saved);
  for (const detail::Field& field : old.all()) {
    if ((dropped.empty() || !field.name.starts_with(dropped)) && !fields.find(field.name))
      fields.add(field.name, field.type, field.value);
  }
  return detail::seal_checkpoint(fields);
}

TEST_CASE("a checkpoint of another release opens unless it needs what this one lacks") {
  const auto set = example(150, 5, Squared{}, true);
  const Options options = epochs_of(3, Adam{.beta1 = 0.8}, 16, 0.01);
  const Bytes saved = trainer_job<double>(options)({}, 3).checkpoint;
  const detail::Fields fields = detail::open_checkpoint(saved);
  CHECK(fields.find("essential").value_or(detail::Field{}).text() ==
        "options.optimizer options.optimizer.beta1 options.learning_rate options.batch_size ");

  Trainer<double> trainer(set.data(), options);
  check_unrestorable(trainer,
                     edited(saved, "", {{"options.new", "1"}, {"essential", "options.new "}}),
                     "does not know options.new");
  check_unrestorable(trainer, edited(saved, "", {{"options.optimizer", "eve"}}),
                     "does not know the optimizer eve");
  check_unrestorable(trainer, edited(saved, "validation.stale"), "lacks validation.stale");
  check_unrestorable(trainer, edited(saved, "", {{"options.l1", "a number"}}), "damaged");

  trainer.restore(edited(saved, "options.l2", {{"options.new", "0"}, {"new_state", "x"}}));
  CHECK(trainer.checkpoint() == saved);
  CHECK(checkpoint_options(edited(saved, "options.max_epochs")).max_epochs == Options{}.max_epochs);
}

TEST_CASE("without its fields the tuner starts afresh from the saved model") {
  const auto set = example(150, 5, Squared{}, true);
  for (const Rule& rule : every_rule()) {
    const Options options = epochs_of(64, rule, 16);  // It ends with a cycle.
    const Progress early = trainer_job<double>(options)({}, 3);
    const Bytes untuned = edited(early.checkpoint, "tuner.caution");
    Trainer<double> fresh(set.data(), options);
    Trainer<double> used(set.data(), options);
    (void)used.run();
    fresh.restore(untuned);
    used.restore(untuned);
    used.restore(used.checkpoint());
    CHECK(fresh.epochs() == 3);
    CHECK(theta_of(fresh.model()) == early.numbers);
    const double before = fresh.objective();
    const Result<double> result = fresh.run();
    CHECK(result.objective < before);
    CHECK(theta_of(used.run().model) == theta_of(result.model));
  }
}

TEST_CASE("each row of the option table has a member of its own") {
  Options options;
  std::set<std::string_view> names;
  std::set<const void*> members;
  for (const detail::Option& option : detail::option_table()) {
    CHECK(names.insert(option.name).second);
    const void* member = option.choice();
    if (member == nullptr)
      member = std::visit([](const void* value) { return value; }, option.member.value(options));
    CHECK(members.insert(member).second);
  }
}

}  // namespace
}  // namespace descent::test
