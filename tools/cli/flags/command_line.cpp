#include <CLI/CLI.hpp>
#include <descent/machine.hpp>
#include <functional>
#include <memory>
#include <sstream>

#include "flags/examples.hpp"
#include "settings.hpp"

namespace descent::cli {
namespace {

// Declares a command's flags under the headings of its help. CLI11 only splits the arguments:
// FlagValue reads them, since CLI11 takes 010 for octal and, in some versions, -1 for a count.
class CommandFlags {
 public:
  using Action = std::function<void(const FlagValue&)>;

  template <class Settings>
  CommandFlags(CLI::App& program, const CommandHelp& help, Settings& settings, Request& request)
      : command_(program.add_subcommand(help.name, help.summary)) {
    command_->footer(help.examples)->group("Commands");
    command_->callback([&settings, &request] { request = settings; });
  }

  void heading(std::string text) { heading_ = std::move(text); }

  CLI::Option* on(const std::string& flag, const std::string& placeholder, const std::string& help,
                  const Action& action) {
    const auto take = [flag, action](const CLI::results_t& texts) {
      for (const std::string& text : texts) {
        if (text.empty()) throw Error(flag + " is empty; it needs a value");
        action({flag, text});
      }
      return true;
    };
    return command_->add_option(flag, take, help)->type_name(placeholder)->group(heading_);
  }

  CLI::Option* on_switch(const std::string& flag, const std::string& help,
                         const std::function<void()>& action) {
    return command_->add_flag_callback(flag, action, help)->group(heading_);
  }

  template <class Value>
  CLI::Option* value(const std::string& flag, const std::string& placeholder,
                     const std::string& help, Value& target) {
    return on(flag, placeholder, help, [&target](const FlagValue& given) { given.read(target); });
  }

  CLI::Option* path(const std::string& flag, const std::string& help, Path& target) {
    return on(flag, flag.front() == '-' ? "FILE" : "", help,
              [&target](const FlagValue& given) { target = given.text; });
  }

  void toggle(const std::string& flag, const std::string& help, bool& target) {
    on_switch(flag, help, [&target] { target = true; });
  }

  void columns(const std::string& flag, const std::string& help, std::vector<std::string>& names) {
    on(flag, "A,B", help, [&names](const FlagValue& given) {
      const std::vector<std::string> listed = pieces(given.text, ',');
      if (listed.empty()) given.reject("a list of columns");
      names.insert(names.end(), listed.begin(), listed.end());
    })->take_all();
  }

  void options(Topic topic, Choices& choices) {
    for (const OptionFlag& flag : option_flags()) {
      if (flag.topic != topic) continue;
      if (flag.placeholder.empty()) {
        on_switch("--" + flag.name, flag.help, [&choices, &flag] { choices[flag.name] = "true"; });
      } else {
        on("--" + flag.name, flag.placeholder, flag.help,
           [&choices, &flag](const FlagValue& given) { choices[flag.name] = given.text; });
      }
    }
  }

 private:
  CLI::App* command_;
  std::string heading_ = "Options";
};

char delimiter_of(const FlagValue& given) {
  if (given.text == "tab" || given.text == "\\t") return '\t';
  if (given.text == "space") return ' ';
  if (given.text.size() != 1) given.reject("one character, tab or space");
  return given.text.front();
}

void add_format_flags(CommandFlags& flags, io::Format& format) {
  flags.heading("Reading (worked out from the file by default)");
  flags.on("--delimiter", "C", "One character, tab, or space for runs of spaces",
           [&format](const FlagValue& given) { format.delimiter = delimiter_of(given); });
  flags.on("--decimal", ".|,", "The decimal mark", [&format](const FlagValue& given) {
    format.decimal = given.choose<char>({{".", '.'}, {",", ','}});
  });
  CLI::Option* header = flags.on_switch("--header", "The first line names the columns",
                                        [&format] { format.header = true; });
  flags.on_switch("--no-header", "The first line is data", [&format] { format.header = false; })
      ->excludes(header);
  flags.on("--skip", "N", "Lines above the table",
           [&format](const FlagValue& given) { format.skip = given.as<std::size_t>(); });
}

void add_table_flags(CommandFlags& flags, TrainingSettings& settings) {
  flags
      .on("FILE", "",
          "Delimited text, .npy or LIBSVM; - for standard\ninput. Several files are one table",
          [&settings](const FlagValue& given) { settings.files.emplace_back(given.text); })
      ->expected(1, -1)
      ->allow_extra_args()
      ->required();

  io::ReadOptions& reading = settings.reading;
  flags.heading("Columns (by name in any letter case, or by number from 1)");
  flags.value("--target", "COLUMN", "What to predict (the last column)", reading.target);
  flags.columns("--features", "What to predict it from (all the others)", reading.features);
  flags.columns("--drop", "Columns to leave out", reading.drop);
  flags.columns("--categorical", "Features to take as categories, numbers too",
                reading.categorical);
  flags.value("--weights", "COLUMN", "The weight of each row", reading.weights);
  flags.value("--offset", "COLUMN", "Added to each row's margin", reading.offset);
  flags.value("--exposure", "COLUMN", "The same, with its logarithm", reading.exposure);
  flags.value("--positive", "LABEL", "Class 1 of two (the label that sorts last)",
              reading.positive);
  add_format_flags(flags, reading.format);
  flags.toggle("--drop-missing", "Go on even if most rows have a missing value",
               reading.drop_missing);
}

void add_holdout_flags(CommandFlags& flags, HoldoutSettings& holdout) {
  flags.heading("Held-out rows");
  flags.value("--test-fraction", "X", "Share of the rows kept for testing", holdout.test_fraction);
  flags.value("--validation-fraction", "X", "Share kept to stop early, with the best model",
              holdout.validation_fraction);
  flags.on("--split", "random|last", "Which rows are held out (random)",
           [&holdout](const FlagValue& given) {
             holdout.order = given.choose<SplitOrder>(
                 {{"random", SplitOrder::random}, {"last", SplitOrder::last_rows}});
           });
}

void add_training_flags(CommandFlags& flags, TrainingSettings& settings) {
  add_table_flags(flags, settings);
  flags.heading("Objective");
  flags.options(Topic::objective, settings.choices);
  flags.heading("Method");
  flags.options(Topic::method, settings.choices);
  flags.heading("The rules' constants");
  flags.options(Topic::constant, settings.choices);
  flags.heading("Stopping");
  flags.options(Topic::stopping, settings.choices);
  add_holdout_flags(flags, settings.holdout);

  flags.heading("Machine");
  flags.options(Topic::machine, settings.choices);
  flags.toggle("--float32", "Compute in single precision", settings.float32);
  flags.toggle("--stream", "Leave the table on disk, and read it in chunks", settings.stream);

  flags.heading("Output");
  flags.toggle("--json", "Print one JSON object in place of the report", settings.json);
  flags.path("--plot", "Draw the loss and the fit as SVG", settings.plot);
  flags.path("--history", "Write each epoch's loss, rate and time as CSV", settings.history);
  flags.options(Topic::output, settings.choices);
}

void add_fit_flags(CommandFlags flags, FitSettings& settings) {
  add_training_flags(flags, settings);
  flags.path("--model", "Save the model, for predict and evaluate", settings.model);
  flags.heading("Method");
  flags.path("--order", "Row indices as .npy, a row for each epoch", settings.order);
  flags.heading("Long runs");
  CLI::Option* checkpoint = flags.path(
      "--checkpoint", "Save the run's state as it goes, and at its end", settings.checkpoint);
  flags
      .on("--checkpoint-every", "S", "Seconds between checkpoints (10; 0: every epoch)",
          [&settings](const FlagValue& given) {
            given.read(settings.checkpoint_seconds);
            if (!(settings.checkpoint_seconds >= 0)) given.reject("0 or more");
          })
      ->needs(checkpoint);
  flags.path("--resume", "Continue from a checkpoint, with its options", settings.resume);
}

void add_compare_flags(CommandFlags flags, CompareSettings& settings) {
  flags.heading("Runs");
  flags
      .on("--run", "'RULE NAME=VALUE'", "One run with method flags of its own; repeatable",
          [&settings](const FlagValue& given) { settings.runs.push_back(given.text); })
      ->take_all();
  flags.path("--truth", "A model to show beside the runs", settings.truth);
  add_training_flags(flags, settings);
}

void add_scoring_flags(CommandFlags flags, ScoringSettings& settings) {
  flags.path("MODEL", "A file from descent fit --model", settings.model)->required();
  flags.path("FILE", "Delimited text, .npy or LIBSVM; - for standard input", settings.file)
      ->required();
  flags.path("--output", "Write here, and not to standard output", settings.output);
  flags.toggle("--json", "Write one JSON object", settings.json);
  flags.value("--threads", "N", "At most this many (0: what the machine allows)", settings.threads);
  add_format_flags(flags, settings.format);
}

void add_generate_flags(CommandFlags flags, GenerateSettings& settings) {
  Recipe& recipe = settings.recipe;
  flags.path("FILE", "Ends in .npy, or is CSV; - for standard output", settings.file)->required();
  flags.value("--rows", "N", "How many rows (1000)", recipe.rows);
  flags.value("--features", "N", "How many standard normal features (20)", recipe.features);
  flags.on("--informative", "N", "How many coefficients are not 0 (all)",
           [&recipe](const FlagValue& given) { recipe.informative = given.as<std::size_t>(); });
  flags.on("--density", "X", "Share of the values that are not 0; writes LIBSVM",
           [&recipe](const FlagValue& given) { recipe.density = given.as<double>(); });
  flags.value("--bias", "X", "The true intercept (0)", recipe.bias);
  flags.value("--noise", "X", "The deviation of the noise in the target (1)", recipe.noise);
  flags.value("--seed", "N", "The same seed gives the same table (0)", recipe.seed);
  flags.toggle("--float32", "Write single precision", settings.float32);
  flags.path("--model", "Save the true coefficients as a model", settings.model);
}

}  // namespace

Request parse_command_line(int argc, const char* const* argv, bool on_cluster) {
  const CommandHelp& about = on_cluster ? cluster_help : program_help;
  CLI::App program(about.summary, about.name);
  program.footer(about.examples)->require_subcommand(0, 1);
  program.set_version_flag("--version", about.name + (' ' + std::string(version())));
  program.get_formatter()->column_width(28);

  Request request;
  FitSettings fit;
  PredictSettings predict;
  EvaluateSettings evaluate;
  CompareSettings compare;
  GenerateSettings generate;
  InfoSettings info;
  add_fit_flags({program, fit_help, fit, request}, fit);
  if (!on_cluster) {
    add_scoring_flags({program, predict_help, predict, request}, predict);
    add_scoring_flags({program, evaluate_help, evaluate, request}, evaluate);
    add_compare_flags({program, compare_help, compare, request}, compare);
    add_generate_flags({program, generate_help, generate, request}, generate);
  }
  CommandFlags(program, info_help, info, request)
      .toggle("--json", "Print one JSON object", info.json);

  try {
    program.parse(argc, argv);
    if (program.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::Success& answer) {
    std::ostringstream text;
    program.exit(answer, text, text);
    return HelpSettings{text.str()};
  } catch (const CLI::ParseError& error) {
    std::string command = about.name;
    for (const CLI::App* chosen : program.get_subcommands()) command += ' ' + chosen->get_name();
    throw Error(error.what() + ("; see '" + command + " --help'"));
  }
  return request;
}

}  // namespace descent::cli
