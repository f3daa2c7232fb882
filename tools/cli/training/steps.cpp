#include "training/steps.hpp"

#include <descent/io/text.hpp>
#include <descent/machine.hpp>
#include <map>

#include "system/limits.hpp"
#include "text.hpp"

namespace descent::cli {
namespace {

bool records(const TrainingSettings& settings) {
  return !settings.history.empty() || !settings.plot.empty();
}

// An index that the model has not seen counts as zero.
Parameters by_index(const Parameters& model, io::IndexRange known, io::IndexRange wanted) {
  Parameters matched{std::vector<double>(wanted.count), model.intercept};
  for (std::size_t index = wanted.first; wanted.contains(index); ++index) {
    if (!known.contains(index)) continue;
    matched.coefficients[index - wanted.first] = model.coefficients[index - known.first];
  }
  return matched;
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

Parameters load_parameters(const Path& path, const io::Schema& schema) {
  const io::SavedModel saved = io::load_model(path);
  Parameters theirs =
      std::visit([](const auto& model) { return parameters_of(model); }, saved.model);
  if (saved.schema.indices && schema.indices) {
    return by_index(theirs, *saved.schema.indices, *schema.indices);
  }
  if (theirs.coefficients.size() != schema.feature_count()) {
    throw Error(path.string() + " has " + counted(theirs.coefficients.size(), "feature") +
                ", and the table has " + std::to_string(schema.feature_count()));
  }
  if (!saved.schema.named || !schema.named) return theirs;

  std::multimap<std::string, double> by_name;
  std::size_t index = 0;
  for (const std::string& name : saved.schema.feature_names()) {
    by_name.emplace(name, theirs.coefficients[index++]);
  }
  Parameters ours{{}, theirs.intercept};
  for (const std::string& name : schema.feature_names()) {
    const auto match = by_name.lower_bound(name);
    if (match == by_name.end() || match->first != name) {
      throw Error(path.string() + " has no coefficient for the table's feature '" + name + "'");
    }
    ours.coefficients.push_back(by_name.extract(match).mapped());
  }
  return ours;
}

void load_initial(const Choices& choices, const io::Schema& schema, const Job& job,
                  Options& options) {
  const Path path = initial_path(choices);
  if (!path.empty()) job.together([&] { options.initial = load_parameters(path, schema); });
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
      "means nothing; --l2 makes it finite",
      " have no finite best coefficients: they fit some rows perfectly only at infinity, so their "
      "sizes mean nothing; --l2 makes them finite");
  add(io::Notice::Kind::redundant, result.redundant,
      " is constant or a combination of the features before it, so its coefficient is 0",
      " are constant or combinations of the features before them, so their coefficients are 0");
  return notices;
}

template <Real T>
Run assess(Problem<T>& problem, std::string label, Result<T> result, FitPicture* picture) {
  Run run{std::move(label)};
  const Model<T>& model = result.model;
  const Role drawn = problem.has(Role::test) ? Role::test : Role::training;
  const auto score = [&](Role role) {
    return problem.score(model, role, [&](const Data<T>& chunk) {
      if (picture != nullptr && role == drawn) picture->add(model, chunk);
    });
  };
  if (has_model(result.status)) {
    if (!problem.streamed() || picture != nullptr) run.training = score(Role::training);
    if (problem.has(Role::validation)) run.validation = score(Role::validation);
    if (problem.has(Role::test)) run.test = score(Role::test);
  }
  run.result = widened(std::move(result));
  return run;
}

template std::vector<io::Notice> coefficient_notices(const Result<float>&, const io::Schema&);
template std::vector<io::Notice> coefficient_notices(const Result<double>&, const io::Schema&);
template Run assess(Problem<float>&, std::string, Result<float>, FitPicture*);
template Run assess(Problem<double>&, std::string, Result<double>, FitPicture*);

}  // namespace descent::cli
