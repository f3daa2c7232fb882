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
  io::Schema schema{.named = !io::has_npy_name(settings.file), .width = features + 1};
  const std::string stem = schema.named ? "x" : "column ";
  for (std::size_t position = 0; position < features; ++position) {
    schema.features.push_back({stem + std::to_string(position + 1), position});
  }
  schema.target = {schema.named ? "y" : stem + std::to_string(features + 1), features};
  return schema;
}

template <Real T>
void generate_in(const GenerateSettings& settings) {
  const Recipe& recipe = settings.recipe;
  const Synthetic<T> truth = make_regression<T>(recipe, 0, 0);
  const io::Schema schema = generated_schema(settings);
  std::vector<std::string> names = schema.feature_names();
  names.push_back(schema.target.name);

  constexpr std::size_t piece_values = std::size_t{1} << 19;
  const std::size_t piece_rows = 1 + piece_values / names.size();
  io::TableWriter<T> table(settings.file, names, recipe.rows);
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
  if (settings.recipe.features >= io::max_columns) {
    FlagValue{"--features", std::to_string(settings.recipe.features)}.reject(
        "below " + std::to_string(io::max_columns) + ", the most columns that a table may have");
  }
  check_destinations({{"the table", settings.file}, {"--model", settings.model}}, {});
  (settings.float32 ? generate_in<float> : generate_in<double>)(settings);
  return {};
}

}  // namespace descent::cli
