#pragma once

// What --help says around the flags. The tests run every example.

namespace descent::cli {

struct CommandHelp {
  const char* name;
  const char* summary;
  const char* examples;
};

inline constexpr CommandHelp program_help{"descent", "Linear models by gradient descent.",
                                          R"(Examples:
  descent generate data.csv --rows 10000 --features 5
  descent fit data.csv --target y --model model.json
  descent predict model.json data.csv
  descent compare data.csv --plot compare.svg

Each command has its own --help. Exit codes: 0 for success, 2 for bad usage or
input, 3 for a fit that gave no usable model.)"};

inline constexpr CommandHelp cluster_help{"descent-mpi",
                                          "Linear models by gradient descent, on many machines.",
                                          R"(Examples:
  mpirun -n 4 descent-mpi fit data.npy --model model.json
  mpirun -n 4 descent-mpi fit part-*.csv --optimizer adam --batch-size 4096)"};

inline constexpr CommandHelp fit_help{"fit", "Fit a model to a table", R"(Examples:
  descent fit data.csv
  descent fit data.csv --target y --test-fraction 0.2 --model model.json
  descent fit data.csv --features x1,x2 --loss huber --l2 0.01 --json
  descent fit data.csv --loss quantile --quantile 0.9 --lower 0 --upper x1=50
  descent fit data.csv --optimizer adam --batch-size 64 --plot fit.svg
  descent fit data.csv --optimizer sgd --epochs 3 --checkpoint run.state
  descent fit data.csv --resume run.state --epochs 10

Ctrl-C ends the run within a pass over the rows, with the model so far.)"};

inline constexpr CommandHelp predict_help{"predict", "Write a prediction for each row of a table",
                                          R"(Examples:
  descent predict model.json data.csv
  descent predict model.json data.csv --output predictions.csv

Columns are matched by name. A row that cannot be scored is left empty.)"};

inline constexpr CommandHelp evaluate_help{"evaluate", "Measure a model's error on a table",
                                           R"(Examples:
  descent evaluate model.json data.csv
  descent evaluate model.json data.csv --json)"};

inline constexpr CommandHelp compare_help{"compare", "Race several methods on one table",
                                          R"(Examples:
  descent compare data.csv --plot compare.svg
  descent compare data.csv --optimizer sgd,adam --batch-size 1,32,1000
  descent compare data.csv --optimizer sgd,saga --l2 0.01
  descent compare data.csv --run gd --run 'momentum nesterov batch-size=10'

--optimizer, --batch-size, --learning-rate and --sampling take lists, and every
combination runs. The default is GD, SGD, mini-batches of 32 and Adam.)"};

inline constexpr CommandHelp generate_help{"generate", "Write a table with known coefficients",
                                           R"(Examples:
  descent generate data.csv --rows 10000 --features 8 --informative 5 --bias 3
  descent generate data.npy --noise 10 --model truth.json
  descent generate sparse.svm --features 10000 --density 0.001)"};

inline constexpr CommandHelp info_help{"info", "Show the version, instruction sets and threads",
                                       R"(Examples:
  descent info --json

DESCENT_ISA=sse2|avx2|avx512|neon forces an instruction set.)"};

}  // namespace descent::cli
