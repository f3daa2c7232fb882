#include <cmath>
#include <limits>
#include <random>

#include "io/support.hpp"

using namespace descent::io;

namespace {

const std::filesystem::path stored_models = DESCENT_SOURCE_DIR "/tests/io/data";
const std::filesystem::path version_one = stored_models / "model-version-1.json";

void check_refused(const std::string& good, const std::vector<std::array<std::string, 3>>& edits) {
  for (const auto& [from, to, cause] : edits) {
    std::string bad = good;
    bad.replace(bad.find(from), from.size(), to);
    CHECK_THROWS_WITH(model_from_json(bad), ContainsSubstring(cause));
  }
}

}  // namespace

TEMPLATE_TEST_CASE("a model reads back bit for bit", "", float, double) {
  using Limits = std::numeric_limits<TestType>;
  descent::Model<TestType> model{
      {-0.0F, Limits::max(), Limits::denorm_min()}, TestType{1} / 3, descent::Huber{0.1}};
  std::mt19937_64 random(1);
  while (model.coefficients.size() < 300) {
    const int exponent = static_cast<int>(random() % 200) - 160;
    model.coefficients.push_back(std::ldexp(static_cast<TestType>(random()), exponent));
  }
  Schema schema{.target = {std::string("y\0\"\n", 4), 300}, .named = true, .width = 301};
  for (std::size_t j = 0; j < 300; ++j) schema.features.push_back({{'x', static_cast<char>(j)}, j});

  const Scratch scratch;
  save_model(scratch.path() / "model.json", {model, schema});
  const SavedModel saved = load_model(scratch.path() / "model.json");
  const auto& loaded = std::get<descent::Model<TestType>>(saved.model);
  CHECK(saved.schema == schema);
  CHECK(loaded.coefficients == model.coefficients);
  CHECK(std::signbit(loaded.coefficients.front()));
  CHECK(loaded.intercept == model.intercept);
  CHECK(std::get<descent::Huber>(loaded.loss).delta == 0.1);

  model.intercept = Limits::quiet_NaN();
  CHECK_THROWS_WITH(to_json({model, schema}), ContainsSubstring("not finite"));
}

TEST_CASE("a model file of version 1 still loads") {
  const SavedModel saved = load_model(version_one);
  const auto& model = std::get<descent::Model<double>>(saved.model);
  CHECK(model.coefficients == std::vector{0.1, -2.5e-300});
  CHECK(model.intercept == 0.30000000000000004);
  CHECK(std::holds_alternative<descent::Logistic>(model.loss));
  CHECK(saved.schema == Schema{{{"x", 0}, {"colour", 1, {"blue", "r\351d"}}},
                               {"y", 3, {"no", "yes"}},
                               Column{"s", 2},
                               true,
                               4});
  CHECK_THAT(to_json(saved), ContainsSubstring("\"version\": 1"));
}

TEST_CASE("a model with many classes needs version 3") {
  const std::string stored = contents(stored_models / "model-version-3-classes.json");
  const std::string written = to_json(model_from_json(stored));
  CHECK_THAT(written, ContainsSubstring("\"version\": 3"));
  const SavedModel saved = model_from_json(written);
  const auto& model = std::get<descent::Model<double>>(saved.model);
  CHECK(model.coefficients == std::vector{1.5, 2.0, -1.0, 0.1, -0.5, -2.1});
  CHECK(model.intercepts == std::vector{0.25, 0.5, -0.75});
  CHECK(std::get<descent::Softmax>(model.loss).classes == 3);
  CHECK(saved.schema.target.categories == Names{"2", "9", "10"});
  check_refused(stored, {{"2.0], [", "2.0, 1.0], [", "each feature"},
                         {"0.25, ", "", "and 2 classes"},
                         {"\"9\"", "\"2\"", "each class"},
                         {"softmax", "logistic", "damaged"}});
}

TEST_CASE("a model with an exposure needs version 3") {
  const std::string stored = contents(stored_models / "model-version-3-exposure.json");
  const std::string written = to_json(model_from_json(stored));
  CHECK_THAT(written, ContainsSubstring("\"version\": 3"));
  const SavedModel saved = model_from_json(written);
  CHECK(std::get<descent::Tweedie>(std::get<descent::Model<float>>(saved.model).loss).power ==
        1.25);
  CHECK(saved.schema.offsets == Column{"years", 1});
  CHECK(saved.schema.exposure);
  check_refused(
      stored, {{"\"position\": 1", "\"position\": 0", "position"}, {"1.25", "2", "tweedie_power"}});
}

TEST_CASE("a damaged or newer model file is refused") {
  const std::string good = contents(version_one);
  const std::vector<std::array<std::string, 3>> edits = {
      {"\"version\": 1", "\"version\": 4", "version 4"},
      {"descent model", "other", "not a descent model"},
      {"0.1, ", "", "1 coefficient for 2 features"},
      {"0.1", "null", "damaged"},
      {"0.1", "1e999", "damaged"},
      {"logistic", "cauchy", "unknown loss"},
      {"\"width\": 4", "\"width\": 3", "position"},
      {"\"position\": 0", "\"position\": -1", "whole number"},
      {"blue", "zinc", "sorted"},
      {"\"no\", ", "", "two classes"}};
  check_refused(good, edits);
  CHECK_THROWS_AS(model_from_json(good.substr(0, good.size() / 2)), descent::Error);
  CHECK_THROWS_AS(model_from_json(std::string(100'000, '[') + std::string(100'000, ']')),
                  descent::Error);
}
