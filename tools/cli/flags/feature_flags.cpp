#include "flags/feature_flags.hpp"

#include <array>
#include <cmath>

#include "io/strings.hpp"

namespace descent::cli {
namespace {

struct FeatureList {
  std::string_view option;
  std::string_view flag;
  std::vector<double> Options::* member;
  double usual;
  bool shares_one;  // Whether the library takes one value for all.
};

constexpr std::array<FeatureList, 3> feature_lists{
    {{"penalty_factors", "penalty-factors", &Options::penalty_factors, 1, false},
     {"lower", "lower", &Options::lower, -HUGE_VAL, true},
     {"upper", "upper", &Options::upper, HUGE_VAL, true}}};

struct NamedValue {
  std::string name;  // Empty for every feature.
  double value;
};

// An indicator's name has an equals sign of its own, so the number follows the last.
std::vector<NamedValue> named_values(const FlagValue& given) {
  std::vector<NamedValue> values;
  for (const std::string& piece : pieces(given.text, ',')) {
    const std::size_t equals = piece.rfind('=');
    const bool named = equals != std::string::npos;
    const auto number = parse_number(named ? piece.substr(equals + 1) : piece);
    if (!number || equals == 0 || (!named && !values.empty())) break;
    values.push_back({named ? piece.substr(0, equals) : "", *number});
  }
  if (values.empty() || values.size() != pieces(given.text, ',').size()) {
    given.reject("a number for all features, then or instead a list like age=0,power=1.5");
  }
  return values;
}

struct FeatureSpan {
  std::size_t first;
  std::size_t count;
};

// Every column, and then every indicator, for which matches(name, number from 1) holds.
std::vector<FeatureSpan> features_matching(const io::Schema& schema, const auto& matches) {
  std::vector<FeatureSpan> found;
  for (std::size_t first = 0; const io::Column& column : schema.features) {
    const std::size_t count = column.categories.empty() ? 1 : column.categories.size() - 1;
    if (matches(column.name, column.position + 1)) found.push_back({first, count});
    for (std::size_t k = 1; k < column.categories.size(); ++k) {
      if (matches(column.name + '=' + column.categories[k], 0)) found.push_back({first + k - 1, 1});
    }
    first += count;
  }
  return found;
}

// As for columns: the exact name, or else the only one that differs in case, or else a number.
FeatureSpan features_named(const io::Schema& schema, const std::string& name,
                           const std::string& flag) {
  std::size_t number = 0;
  const char* end = name.data() + name.size();
  const auto parsed = std::from_chars(name.data(), end, number);
  const bool is_number = parsed.ptr == end && parsed.ec == std::errc{};
  if (schema.indices) {
    if (is_number && schema.indices->contains(number)) return {number - schema.indices->first, 1};
    throw Error(flag + ": there is no index " + io::quote(name) + "; they run from " +
                schema.feature_name(0) + " to " + schema.feature_name(schema.indices->count - 1));
  }

  const std::string folded = io::fold_case(name);
  auto found = features_matching(schema, [&](const auto& own, std::size_t) { return own == name; });
  if (found.empty()) {
    found = features_matching(
        schema, [&](const auto& own, std::size_t) { return io::fold_case(own) == folded; });
  }
  if (found.empty() && is_number && number != 0) {
    found = features_matching(schema, [&](const auto&, std::size_t own) { return own == number; });
  }
  if (found.size() == 1) return found.front();
  if (!found.empty()) throw Error(flag + ": " + io::quote(name) + " could be several features");

  constexpr std::size_t most_named = 20;
  std::string known;
  for (std::size_t j = 0; j < std::min(schema.feature_count(), most_named); ++j) {
    known += (j == 0 ? "" : ", ") + io::quote(schema.feature_name(j));
  }
  throw Error(flag + ": there is no feature " + io::quote(name) + "; the features are " + known +
              (schema.feature_count() > most_named ? " and more" : ""));
}

void set_features(const io::Schema& schema, const NamedValue& entry, const std::string& flag,
                  std::vector<double>& list) {
  const auto [first, count] =
      entry.name.empty() ? FeatureSpan{0, list.size()} : features_named(schema, entry.name, flag);
  std::ranges::fill(std::span(list).subspan(first, count), entry.value);
}

}  // namespace

bool add_feature_flags(const detail::Option& option, std::vector<OptionFlag>& flags) {
  const auto* list = std::ranges::find(feature_lists, option.name, &FeatureList::option);
  if (list == feature_lists.end()) return false;
  flags.push_back({option.topic, std::string(option.name), std::string(list->flag), "X|A=X,B=Y",
                   std::string(option.help), [&option](const FlagValue& given, Options&) {
                     for (const NamedValue& entry : named_values(given)) {
                       if (!option.range.contains(entry.value)) {
                         given.reject(std::string(option.range.words));
                       }
                     }
                   }});
  if (list->member == &Options::penalty_factors) {
    flags.push_back({option.topic, "", "unpenalized", "A,B", "Features that the penalties spare",
                     [](const FlagValue& given, Options&) {
                       if (pieces(given.text, ',').empty()) given.reject("a list of features");
                     }});
  }
  return true;
}

void apply_feature_flags(const Choices& choices, const io::Schema& schema, Options& options) {
  const std::size_t features = schema.feature_count();
  for (const FeatureList& list : feature_lists) {
    const auto choice = choices.find(list.flag);
    if (choice == choices.end()) continue;
    const FlagValue given{"--" + choice->first, choice->second};
    const std::vector<NamedValue> entries = named_values(given);
    std::vector<double>& values = options.*list.member;
    values.assign(list.shares_one && entries.back().name.empty() ? 1 : features, list.usual);
    for (const NamedValue& entry : entries) set_features(schema, entry, given.flag, values);
  }
  if (const auto spared = choices.find("unpenalized"); spared != choices.end()) {
    options.penalty_factors.resize(features, 1);
    for (const std::string& name : pieces(spared->second, ',')) {
      set_features(schema, {name, 0}, "--unpenalized", options.penalty_factors);
    }
  }
}

}  // namespace descent::cli
