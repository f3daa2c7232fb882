#include <algorithm>
#include <cmath>
#include <descent/error.hpp>
#include <descent/io/files.hpp>
#include <descent/io/format.hpp>
#include <descent/io/model_file.hpp>
#include <descent/io/text.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "io/dictionary.hpp"
#include "io/strings.hpp"
#include "objective/family.hpp"
#include "runtime/require.hpp"

namespace descent::io {
namespace {

using Json = nlohmann::json;

constexpr const char* format_name = "descent model";
constexpr std::size_t latest_version = 3;

void require(bool holds, const std::string& fault) {
  if (!holds) throw Error("the model is not valid: " + fault);
}

/// Calls visit(key, value, range) for each of the loss's constants. A count of classes has no key,
/// since the intercepts show it.
void for_each_key(
    Loss& loss,
    detail::FunctionRef<void(const std::string&, double&, const detail::Range&)> visit) {
  detail::for_each_constant(loss, [&](const detail::NamedConstant& constant) {
    if (double* const* value = std::get_if<double*>(&constant.value)) {
      visit(std::string(name(loss)).append("_").append(constant.name), **value, constant.range);
    }
  });
}

template <Real T>
void check(const Model<T>& model, const Schema& schema) {
  const auto finite = [](T value) { return std::isfinite(value); };
  require(std::ranges::all_of(model.coefficients, finite) && finite(model.intercept) &&
              std::ranges::all_of(model.intercepts, finite),
          "a coefficient or the intercept is not finite");
  const bool many = detail::properties_of(model.loss).many_classes;
  const std::size_t outputs = model.outputs();
  require(many ? outputs >= 2 && outputs <= detail::most_classes : model.intercepts.empty(),
          "its intercepts do not suit its loss");
  require(model.coefficients.size() % outputs == 0 && model.columns() == schema.feature_count(),
          "it has " + counted(model.coefficients.size(), "coefficient") + " for " +
              counted(schema.feature_count(), "feature") +
              (many ? " and " + std::to_string(outputs) + " classes" : ""));
  Loss loss = model.loss;
  for_each_key(loss, [](const std::string& key, double value, const detail::Range& range) {
    detail::require(range.contains(value), "the model's " + key, value, range.words);
  });

  require(schema.width <= max_columns, "its table has too many columns");
  std::set<std::size_t> taken;
  const auto place = [&](const Column& column) {
    require(column.position < schema.width && taken.insert(column.position).second,
            "column " + quote(column.name) + " has no position of its own in the table");
  };
  for (const Column& column : schema.features) {
    place(column);
    const std::vector<std::string>& values = column.categories;
    require(column.categorical
                ? !values.empty() && Dictionary(values).size() == values.size()
                : std::ranges::adjacent_find(values, std::greater_equal{}) == values.end(),
            "the categories of " + quote(column.name) + " are not sorted and distinct");
  }
  require(!schema.indices || (schema.indices->first <= 1 && schema.width == 1),
          "it has indices, which must start at 0 or 1 and have no columns beside them");
  place(schema.target);
  const std::vector<std::string>& labels = schema.target.categories;
  require(labels.empty() ||
              (labels.size() == (many ? outputs : 2) && Dictionary(labels).size() == labels.size()),
          many ? "its target does not have a label for each class"
               : "its target does not have two classes");
  if (schema.weights) place(*schema.weights);
  if (schema.offsets) place(*schema.offsets);
  require(schema.offsets ? !many : !schema.exposure, "it has offsets that it cannot use");
  require(!schema.target.categorical && !schema.weights.value_or(Column{}).categorical &&
              !schema.offsets.value_or(Column{}).categorical,
          "only a feature can be categorical");
}

// JSON strings must be UTF-8, so other text is an array of its bytes.
Json write_text(const std::string& text) {
  if (is_utf8(text)) return text;
  return std::vector<unsigned char>(text.begin(), text.end());
}

Json write_column(const Column& column) {
  Json json{{"name", write_text(column.name)}, {"position", column.position}};
  for (const std::string& value : column.categories)
    json["categories"].push_back(write_text(value));
  if (column.categorical) json["categorical"] = true;
  return json;
}

// The oldest version that holds the model, so that older programs read what they can.
std::size_t version_for(const Schema& schema, std::size_t outputs) {
  if (schema.offsets || outputs > 1) return 3;
  return schema.indices || std::ranges::any_of(schema.features, &Column::categorical) ? 2 : 1;
}

template <Real T>
Json write_model(const Model<T>& model, const Schema& schema) {
  check(model, schema);
  Json table{{"named", schema.named},
             {"width", schema.width},
             {"features", Json::array()},
             {"target", write_column(schema.target)}};
  for (const Column& column : schema.features) table["features"].push_back(write_column(column));
  if (schema.weights) table["weights"] = write_column(*schema.weights);
  if (schema.offsets)
    table[schema.exposure ? "exposure" : "offset"] = write_column(*schema.offsets);
  if (schema.indices) {
    table["indices"] = {{"first", schema.indices->first}, {"count", schema.indices->count}};
  }

  Json json{{"format", format_name},
            {"version", version_for(schema, model.outputs())},
            {"precision", std::same_as<T, float> ? "float32" : "float64"},
            {"loss", std::string(name(model.loss))},
            {"coefficients", model.coefficients},
            {"intercept", model.intercept},
            {"table", std::move(table)}};
  if (model.outputs() > 1) {
    json["intercept"] = model.intercepts;
    Json& lists = json["coefficients"] = Json::array();
    for (std::size_t k = 0; k < model.outputs(); ++k) {
      lists.push_back(std::span(model.coefficients).subspan(k * model.columns(), model.columns()));
    }
  }
  Loss loss = model.loss;
  for_each_key(loss, [&](const std::string& key, double value, const auto&) { json[key] = value; });
  return json;
}

const Json::array_t& read_list(const Json& json) { return json.get_ref<const Json::array_t&>(); }

std::size_t read_size(const Json& json) {
  require(json.is_number_unsigned(), "a size or a position is not a whole number");
  return json.get<std::size_t>();
}

std::string read_text(const Json& json) {
  if (!json.is_array()) return json.get<std::string>();
  std::string text;
  for (const Json& byte : json) {
    require(read_size(byte) <= 255, "a name has a byte over 255");
    text += static_cast<char>(read_size(byte));
  }
  return text;
}

Column read_column(const Json& json) {
  Column column{read_text(json.at("name")), read_size(json.at("position"))};
  if (json.contains("categories")) {
    for (const Json& value : read_list(json["categories"])) {
      column.categories.push_back(read_text(value));
    }
  }
  column.categorical = json.value("categorical", false);
  return column;
}

Schema read_schema(const Json& json) {
  Schema schema{.target = read_column(json.at("target")),
                .named = json.at("named").get<bool>(),
                .width = read_size(json.at("width"))};
  for (const Json& column : read_list(json.at("features"))) {
    schema.features.push_back(read_column(column));
  }
  if (json.contains("weights")) schema.weights = read_column(json["weights"]);
  schema.exposure = json.contains("exposure");
  require(!schema.exposure || !json.contains("offset"), "it has both an offset and an exposure");
  if (const char* key = schema.exposure ? "exposure" : "offset"; json.contains(key)) {
    schema.offsets = read_column(json[key]);
  }
  if (json.contains("indices")) {
    const Json& indices = json["indices"];
    schema.indices = {read_size(indices.at("first")), read_size(indices.at("count"))};
  }
  return schema;
}

Loss read_loss(const Json& json) {
  const auto wanted = json.at("loss").get<std::string>();
  for (Loss loss : detail::every_alternative<Loss>()) {
    if (name(loss) != wanted) continue;
    for_each_key(loss, [&](const std::string& key, double& value, const auto&) {
      json.at(key).get_to(value);
    });
    return loss;
  }
  throw Error("the model has the unknown loss " + quote(wanted));
}

template <Real T>
SavedModel read_model(const Json& json) {
  Model<T> model{.loss = read_loss(json)};
  Schema schema = read_schema(json.at("table"));
  const auto append = [](const Json& list, std::vector<T>& values) {
    for (const Json& value : read_list(list)) values.push_back(static_cast<T>(value.get<double>()));
  };
  if (auto* softmax = std::get_if<Softmax>(&model.loss)) {
    append(json.at("intercept"), model.intercepts);
    softmax->classes = model.intercepts.size();
    for (const Json& list : read_list(json.at("coefficients"))) {
      require(list.size() == schema.feature_count(),
              "a class lacks a coefficient for each feature");
      append(list, model.coefficients);
    }
  } else {
    model.intercept = static_cast<T>(json.at("intercept").get<double>());
    append(json.at("coefficients"), model.coefficients);
  }
  check(model, schema);
  return {std::move(model), std::move(schema)};
}

}  // namespace

std::string to_json(const SavedModel& saved) {
  const auto write = [&](const auto& model) { return write_model(model, saved.schema); };
  return std::visit(write, saved.model).dump(2) + '\n';
}

SavedModel model_from_json(std::string_view json) try {
  const Json root = Json::parse(json);
  if (!root.contains("format") || root["format"] != format_name) {
    throw Error("this is not a descent model file");
  }
  if (const std::size_t found = read_size(root.at("version"));
      found == 0 || found > latest_version) {
    throw Error("the model file has version " + std::to_string(found) + "; this descent reads " +
                "up to version " + std::to_string(latest_version) + ", so it may need a newer one");
  }
  const auto precision = root.at("precision").get<std::string>();
  require(precision == "float32" || precision == "float64", "its precision is " + quote(precision));
  return precision == "float32" ? read_model<float>(root) : read_model<double>(root);
} catch (const Json::exception& error) {
  const std::string_view what = error.what();  // It starts with "[json.exception...] ".
  throw Error("this is not a descent model file, or it is damaged: " +
              printable(what.substr(what.find(' ') + 1, 200)));
}

void save_model(const std::filesystem::path& path, const SavedModel& saved) {
  const std::string json = to_json(saved);
  OutputFile file(path);
  file.write(json);
  file.commit();
}

SavedModel load_model(const std::filesystem::path& path) {
  const std::vector<std::byte> bytes = read_bytes(path);
  try {
    return model_from_json({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  } catch (const Error& error) {
    throw Error(printable(path.native()) + ": " + error.what());
  }
}

}  // namespace descent::io
