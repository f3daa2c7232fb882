#pragma once

#include <descent/io/schema.hpp>
#include <descent/model.hpp>
#include <filesystem>
#include <string>
#include <string_view>
#include <variant>

namespace descent::io {

/// A model in the precision it was fitted in, and how a file's columns feed it.
struct SavedModel {
  std::variant<Model<double>, Model<float>> model{};
  Schema schema{};
};

/// Versioned JSON that reads back exactly, in O(features). Throws Error if a number is not finite
/// or the schema does not fit the model.
[[nodiscard]] std::string to_json(const SavedModel& saved);

/// The inverse of to_json. Throws Error if the text is damaged or of a newer version.
[[nodiscard]] SavedModel model_from_json(std::string_view json);

/// to_json through an OutputFile. Throws Error as they do.
void save_model(const std::filesystem::path& path, const SavedModel& saved);

/// model_from_json on a file. Throws Error that names it.
[[nodiscard]] SavedModel load_model(const std::filesystem::path& path);

}  // namespace descent::io
