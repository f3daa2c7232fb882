#include <cmath>
#include <limits>
#include <random>

#include "io/support.hpp"

using namespace descent::io;

namespace {

const std::filesystem::path version_one = DESCENT_SOURCE_DIR "/tests/io/data/model-version-1.json";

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
}

TEST_CASE("a damaged or newer model file is refused") {
  const std::string good = contents(version_one);
  const std::vector<std::array<std::string, 3>> edits = {
      {"\"version\": 1", "\"version\": 3", "version 3"},
      {"descent model", "other", "not a descent model"},
      {"0.1, ", "", "1 coefficient for 2 features"},
      {"0.1", "null", "damaged"},
      {"0.1", "1e999", "damaged"},
      {"logistic", "hinge", "unknown loss"},
      {"\"width\": 4", "\"width\": 3", "position"},
      {"\"position\": 0", "\"position\": -1", "whole number"},
      {"blue", "zinc", "sorted"},
      {"\"no\", ", "", "two classes"}};
  for (const auto& [from, to, cause] : edits) {
    std::string bad = good;
    bad.replace(bad.find(from), from.size(), to);
    CHECK_THROWS_WITH(model_from_json(bad), ContainsSubstring(cause));
  }
  CHECK_THROWS_AS(model_from_json(good.substr(0, good.size() / 2)), descent::Error);
  CHECK_THROWS_AS(model_from_json(std::string(100'000, '[') + std::string(100'000, ']')),
                  descent::Error);
}
