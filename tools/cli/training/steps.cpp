#include "training/steps.hpp"

#include <cmath>
#include <descent/io/text.hpp>
#include <descent/machine.hpp>
#include <map>

#include "flags/feature_flags.hpp"
#include "system/limits.hpp"
#include "text.hpp"
#include "training/classes.hpp"

namespace descent::cli {
namespace {

bool records(const TrainingSettings& settings) {
  return !settings.history.empty() || !settings.plot.empty();
}

// For each of the table's features, the model's own. An index that it has not seen has none.
std::vector<std::optional<std::size_t>> match_features(const Path& path, const io::Schema& theirs,
                                                       const io::Schema& ours) {
  std::vector<std::optional<std::size_t>> places(ours.feature_count());
  if (theirs.indices && ours.indices) {
    for (std::size_t j = 0; j < places.size(); ++j) {
      const std::size_t index = ours.indices->first + j;
      if (theirs.indices->contains(index)) places[j] = index - theirs.indices->first;
    }
    return places;
  }
  if (theirs.feature_count() != places.size()) {
    throw Error(path.string() + " has " + counted(theirs.feature_count(), "feature") +
                ", and the table has " + std::to_string(places.size()));
  }
  for (std::size_t j = 0; j < places.size(); ++j) places[j] = j;
  if (!theirs.named || !ours.named) return places;

  std::multimap<std::string, std::size_t> by_name;
  for (const std::string& name : theirs.feature_names()) by_name.emplace(name, by_name.size());
  for (std::size_t j = 0; const std::string& name : ours.feature_names()) {
    const auto match = by_name.lower_bound(name);
    if (match == by_name.end() || match->first != name) {
      throw Error(path.string() + " has no coefficient for the table's feature '" + name + "'");
    }
    places[j++] = by_name.extract(match).mapped();
  }
  return places;
}

// A bound that T cannot hold stops a coefficient at the value next to it.
template <Real T>
std::vector<std::size_t> features_at_bounds(const Model<T>& model, const Options& options) {
  const auto bound = [](const std::vector<double>& bounds, std::size_t j) {
    return bounds.empty() ? std::nan("") : bounds[bounds.size() == 1 ? 0 : j];
  };
  constexpr T far = std::numeric_limits<T>::infinity();
  std::vector<std::size_t> held;
  if (options.lower.empty() && options.upper.empty()) return held;
  for (std::size_t j = 0; j < model.columns(); ++j) {
    for (std::size_t at = j; at < model.coefficients.size(); at += model.columns()) {
      if (std::nextafter(model.coefficients[at], -far) < bound(options.lower, j) ||
          std::nextafter(model.coefficients[at], far) > bound(options.upper, j)) {
        held.push_back(j);
        break;
      }
    }
  }
  return held;
}

}  // namespace

Options training_options(const TrainingSettings& settings, const Choices& choices, const Job& job,
                         const Options& base) {
  Holdout::validate(settings.holdout);
  if (choices.contains("patience") && settings.holdout.validation_fraction == 0) {
    throw Error("--patience needs --validation-fraction");
  }
  static_cast<void>(instruction_set());  // A bad DESCENT_ISA shows before the table is read.

  Options options = base;
  options.threads = 0;
  options.record_every = 0;
  options = apply_choices(choices, options);
  options.threads = usable_threads(job, options.threads);
  if (!records(settings)) options.record_every = 0;
  return options;
}

Path initial_path(const Choices& choices) {
  const auto initial = choices.find("initial");
  if (initial == choices.end() || initial->second == "zero" || initial->second == "random") {
    return {};
  }
  return initial->second;
}

void check_training_files(const TrainingSettings& settings, std::vector<Destination> outputs,
                          std::vector<Path> inputs) {
  outputs.insert(outputs.begin(),
                 {{"the report", "-"}, {"--plot", settings.plot}, {"--history", settings.history}});
  inputs.insert(inputs.end(), settings.files.begin(), settings.files.end());
  check_destinations(outputs, inputs);
  if (settings.choices.contains("record-every") && !records(settings)) {
    print_message("--record-every has no effect without --history or --plot");
  }
}

Parameters load_parameters(const Path& path, const io::Schema& schema, std::size_t outputs) {
  const io::SavedModel saved = io::load_model(path);
  const Parameters theirs =
      std::visit([](const auto& model) { return parameters_of(model); }, saved.model);
  const std::vector<double> intercepts = intercepts_of(theirs);
  if (intercepts.size() != outputs) {
    throw Error(path.string() + " has " + counted(intercepts.size(), "set") +
                " of coefficients, and this fit has " + std::to_string(outputs));
  }
  const std::vector<std::string> their_labels = class_labels(saved.schema, outputs);
  const std::vector<std::string> labels = class_labels(schema, outputs);
  const bool swapped = outputs == 1 && their_labels[0] == labels[1] && their_labels[1] == labels[0];
  const double sign = swapped ? -1 : 1;
  const auto places = match_features(path, saved.schema, schema);

  Parameters ours;
  for (std::size_t k = 0; k < outputs; ++k) {
    const auto own = static_cast<std::size_t>(
        outputs == 1 ? 0 : std::ranges::find(their_labels, labels[k]) - their_labels.begin());
    if (own == outputs) throw Error(path.string() + " has no class '" + labels[k] + "'");
    const std::size_t first = own * saved.schema.feature_count();
    for (const std::optional<std::size_t>& place : places) {
      ours.coefficients.push_back(place ? sign * theirs.coefficients[first + *place] : 0);
    }
    (outputs == 1 ? ours.intercept : ours.intercepts.emplace_back()) = sign * intercepts[own];
  }
  return ours;
}

Options complete_options(Options options, const Choices& choices, const io::Description& table,
                         const Job& job) {
  options.loss = with_classes(options.loss, table.schema);
  apply_feature_flags(choices, table.schema, options);
  if (const Path path = initial_path(choices); !path.empty()) {
    job.together(
        [&] { options.initial = load_parameters(path, table.schema, outputs_of(options.loss)); });
  }
  try {
    validate(options);
  } catch (const Error& error) {
    if (!error.place().column) throw;
    throw Error(table.explain(error));
  }
  return options;
}

template <Real T>
std::vector<io::Notice> coefficient_notices(const Result<T>& result, const io::Schema& schema) {
  std::vector<io::Notice> notices;
  const auto add = [&](io::Notice::Kind kind, const std::vector<std::size_t>& features,
                       const char* one, const char* several) {
    constexpr std::size_t most_named = 20;  // The JSON lists them all.
    if (features.empty() || !has_model(result.status)) return;
    std::string text;
    for (std::size_t i = 0; i < std::min(features.size(), most_named); ++i) {
      text.append(i == 0 ? "'" : ", '")
          .append(io::printable(schema.feature_name(features[i])))
          .append("'");
    }
    if (features.size() > most_named)
      text += " and " + std::to_string(features.size() - most_named) + " more";
    const bool single = features.size() == 1;
    notices.push_back({kind, single ? schema.feature_name(features[0]) : "", features.size(),
                       text + (single ? one : several)});
  };
  add(io::Notice::Kind::unbounded, result.unbounded,
      " has no finite best coefficient: it fits some rows perfectly only at infinity, so its size "
      "means nothing; an --l2 that applies to it makes it finite",
      " have no finite best coefficients: they fit some rows perfectly only at infinity, so their "
      "sizes mean nothing; an --l2 that applies to them makes them finite");
  add(io::Notice::Kind::redundant, result.redundant,
      " is constant or a combination of the features before it, so its coefficient is 0",
      " are constant or combinations of the features before them, so their coefficients are 0");
  return notices;
}

template <Real T>
Run assess(Problem<T>& problem, std::string label, Result<T> result, const Options& options,
           FitPicture* picture) {
  Run run{std::move(label)};
  const Model<T>& model = result.model;
  const Role drawn = problem.has(Role::test) ? Role::test : Role::training;
  const auto score = [&](Role role) {
    return problem.score(model, role, [&](const Data<T>& chunk) {
      if (picture != nullptr && role == drawn) picture->add(model, chunk);
    });
  };
  if (has_model(result.status)) {
    run.at_bound = features_at_bounds(model, options);
    if (!problem.streamed() || picture != nullptr) run.training = score(Role::training);
    if (problem.has(Role::validation)) run.validation = score(Role::validation);
    if (problem.has(Role::test)) run.test = score(Role::test);
  }
  run.result = widened(std::move(result));
  return run;
}

template std::vector<io::Notice> coefficient_notices(const Result<float>&, const io::Schema&);
template std::vector<io::Notice> coefficient_notices(const Result<double>&, const io::Schema&);
template Run assess(Problem<float>&, std::string, Result<float>, const Options&, FitPicture*);
template Run assess(Problem<double>&, std::string, Result<double>, const Options&, FitPicture*);

}  // namespace descent::cli
