#include <algorithm>
#include <cmath>
#include <descent/io/model_file.hpp>
#include <descent/io/table_writer.hpp>

#include "commands/commands.hpp"
#include "system/outputs.hpp"

namespace descent::cli {
namespace {

// The schema that reading the generated file gives. A .npy file has no names.
io::Schema generated_schema(const GenerateSettings& settings) {
  const std::size_t features = settings.recipe.features;
  if (settings.recipe.density) return io::Schema::of_pairs({1, features});
  io::Schema schema{.named = !io::has_npy_name(settings.file), .width = features + 1};
  const std::string stem = schema.named ? "x" : "column ";
  for (std::size_t position = 0; position < features; ++position) {
    schema.features.push_back({stem + std::to_string(position + 1), position});
  }
  schema.target = {schema.named ? "y" : stem + std::to_string(features + 1), features};
  return schema;
}

template <Real T>
io::TableWriter<T> open_table(const GenerateSettings& settings, const io::Schema& schema) {
  const Recipe& recipe = settings.recipe;
  if (recipe.density) return {settings.file, recipe.features, recipe.rows};
  std::vector<std::string> names = schema.feature_names();
  names.push_back(schema.target.name);
  return {settings.file, names, recipe.rows};
}

// Each piece draws the coefficients again, so it has at least as many values as they do.
std::size_t rows_per_piece(const Recipe& recipe) {
  const auto features = static_cast<double>(recipe.features);
  const double values = std::max(0x1p19, features);
  return 1 + static_cast<std::size_t>(values / (features * recipe.density.value_or(1) + 1));
}

template <Real T>
void generate_in(const GenerateSettings& settings) {
  const Recipe& recipe = settings.recipe;
  const Synthetic<T> truth = make_regression<T>(recipe, 0, 0);
  const io::Schema schema = generated_schema(settings);
  const std::size_t piece_rows = rows_per_piece(recipe);
  io::TableWriter<T> table = open_table<T>(settings, schema);
  for (std::size_t first = 0; first < recipe.rows; first += piece_rows) {
    const auto piece = make_regression<T>(recipe, first, std::min(piece_rows, recipe.rows - first));
    if (!std::all_of(piece.targets.begin(), piece.targets.end(),
                     [](T y) { return std::isfinite(y); })) {
      throw Error("the target overflows; lower --bias or --noise");
    }
    table.write(piece.data());
  }
  table.commit();
  if (settings.model.empty()) return;
  io::save_model(settings.model, {Model<double>{truth.coefficients, truth.intercept}, schema});
}

}  // namespace

Ending run_command(const GenerateSettings& settings, const Job& /*job*/) {
  const Recipe& recipe = settings.recipe;
  if (const std::size_t most = recipe.density ? io::max_index : io::max_columns - 1;
      recipe.features > most) {
    FlagValue{"--features", std::to_string(recipe.features)}.reject(
        "below " + std::to_string(most + 1) + ", the most columns that a table may have");
  }
  if (recipe.density && io::has_npy_name(settings.file)) {
    throw Error("--density writes LIBSVM text, so the file's name must not end in .npy");
  }
  check_destinations({{"the table", settings.file}, {"--model", settings.model}}, {});
  (settings.float32 ? generate_in<float> : generate_in<double>)(settings);
  return {};
}

}  // namespace descent::cli
