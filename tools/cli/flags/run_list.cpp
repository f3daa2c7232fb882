#include "flags/run_list.hpp"

#include <algorithm>
#include <array>

namespace descent::cli {
namespace {

constexpr std::array<std::string_view, 4> grid_flags{"optimizer", "batch-size", "learning-rate",
                                                     "sampling"};

bool is_shared(const OptionFlag& flag) {
  return flag.topic == Topic::objective || flag.topic == Topic::machine;
}

Choices parse_run(const std::string& text) {
  Choices run;
  const auto flags = option_flags();
  for (const std::string& word : pieces(text, ' ')) {
    const auto setting = assignment(word);
    const auto flag = std::find_if(flags.begin(), flags.end(), [&setting](const OptionFlag& known) {
      return known.name == setting.first;
    });
    if (flag == flags.end() && run.empty() && word == setting.first && word.front() != '-') {
      run["optimizer"] = word;
    } else if (flag == flags.end()) {
      FlagValue{"--run", text}.reject(
          "an optimizer, then method flags as name=value, like 'adam batch-size=64'");
    } else if (is_shared(*flag)) {
      throw Error("--run cannot set " + setting.first + ", which all runs share; use --" +
                  setting.first);
    } else {
      run[setting.first] = setting.second;
    }
  }
  return run;
}

// A common flag passes over the runs that it would turn into something else.
bool applies(const OptionFlag& flag, const Choices& run) {
  const auto optimizer = run.find("optimizer");
  if (optimizer == run.end()) return true;
  if (flag.topic == Topic::constant) return has_constant(optimizer->second, flag);
  const bool picks_rows = flag.name == "batch-size" || flag.name == "sampling";
  const bool sets_rate = flag.name == "learning-rate" || flag.name == "schedule";
  if (optimizer->second == name(Optimizer{Auto{}})) return !picks_rows && !sets_rate;
  return !means_full_batch(optimizer->second) || !picks_rows;
}

std::string label_of(const Choices& run) {
  std::string label = run.at("optimizer");
  for (const auto& [flag, value] : run) {
    if (flag != "optimizer") label += ' ' + flag + (value == "true" ? "" : '=' + value);
  }
  return label;
}

std::vector<Choices> first_runs(const Choices& common, const std::vector<std::string>& runs) {
  std::vector<std::string> texts = runs;
  if (texts.empty() && (common.contains("optimizer") || common.contains("batch-size"))) {
    texts = {""};
  } else if (texts.empty()) {
    texts = {"gd", "sgd", "sgd batch-size=32", "adam"};
  }
  std::vector<Choices> parsed;
  for (const std::string& text : texts) {
    parsed.push_back(parse_run(text));
    if (!common.contains("optimizer")) parsed.back().emplace("optimizer", "sgd");
  }
  return parsed;
}

std::vector<Choices> crossed(const std::vector<Choices>& runs, const OptionFlag& flag,
                             const std::string& list) {
  const std::vector<std::string> values = pieces(list, ',');
  if (values.empty()) FlagValue{"--" + flag.name, list}.reject("a list of values");
  std::vector<Choices> product;
  for (const Choices& run : runs) {
    for (const std::string& value : values) {
      Choices next = run;
      if (applies(flag, run)) next.emplace(flag.name, value);
      if (std::find(product.begin(), product.end(), next) == product.end()) product.push_back(next);
    }
  }
  return product;
}

}  // namespace

std::vector<PlannedRun> plan_runs(const Choices& common, const std::vector<std::string>& runs) {
  std::vector<Choices> grid = first_runs(common, runs);
  std::vector<const OptionFlag*> others;
  for (const OptionFlag& flag : option_flags()) {
    const auto given = common.find(flag.name);
    if (given == common.end()) continue;
    if (std::none_of(grid.begin(), grid.end(),
                     [&flag](const Choices& run) { return applies(flag, run); })) {
      throw Error("--" + given->first + " applies to none of the runs");
    }
    if (std::find(grid_flags.begin(), grid_flags.end(), flag.name) == grid_flags.end()) {
      others.push_back(&flag);
    } else {
      grid = crossed(grid, flag, given->second);
    }
  }

  std::vector<PlannedRun> planned;
  for (const Choices& run : grid) {
    planned.push_back({label_of(run), run});
    for (const OptionFlag* flag : others) {
      if (applies(*flag, run)) planned.back().choices.insert(*common.find(flag->name));
    }
  }
  return planned;
}

Choices shared_choices(const Choices& common) {
  Choices shared;
  for (const OptionFlag& flag : option_flags()) {
    const auto given = common.find(flag.name);
    if (given != common.end() && (is_shared(flag) || flag.name == "seed")) shared.insert(*given);
  }
  return shared;
}

}  // namespace descent::cli
