// The C interface, from C. The numerical work has its own tests: these show that each argument
// arrives where it should, and that each failure comes back as a code and a message.

#include <descent/descent.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static int failures = 0;

static void check(int holds, const char* text, int line) {
  if (holds) return;
  ++failures;
  fprintf(stderr, "line %d: %s (last message: %s)\n", line, text, descent_message());
}

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == DESCENT_OK)
#define NEAR(value, expected, within) CHECK(fabs((value) - (expected)) <= (within))
#define FAILS(call, code, words) CHECK((call) == (code) && strstr(descent_message(), words) != NULL)
#define REFUSED(call, words) FAILS(call, DESCENT_INVALID_ARGUMENT, words)

// y = 2 a - 3 b + 5, as rows with a gap of NaN after each, and as columns.
enum { rows = 5, columns = 2 };
static const double by_row[] = {0, 1, NAN, 1, 0, NAN, 2, 2, NAN, 3, 1, NAN, 4, 5, NAN};
static const float by_column[] = {0, 1, 2, 3, 4, 1, 0, 2, 1, 5};
static const double y64[] = {2, 7, 3, 8, -2};
static const float y32[] = {2, 7, 3, 8, -2};
static const descent_shape row_shape = {rows, columns, DESCENT_ROW_MAJOR, 3};
static const descent_shape column_shape = {rows, columns, DESCENT_COLUMN_MAJOR, 0};

static descent_options* options_with(const char* name, const char* choice) {
  descent_options* options = NULL;
  OK(descent_options_create(&options));
  OK(descent_options_choose(options, name, choice));
  return options;
}

static void check_parameters(const descent_model* model, double a, double b, double intercept) {
  double got[columns + 1] = {0};
  OK(descent_model_parameters_f64(model, got, columns, &got[columns]));
  NEAR(got[0], a, 1e-10);
  NEAR(got[1], b, 1e-10);
  NEAR(got[2], intercept, 1e-10);
}

static void fits_double_rows(void) {
  descent_model* model = NULL;
  descent_summary summary = {DESCENT_STOPPED, "", 1, 0};
  OK(descent_fit_f64(by_row, row_shape, y64, NULL, NULL, &model, &summary));
  CHECK(summary.status == DESCENT_CONVERGED && strlen(summary.reason) > 0);
  NEAR(summary.objective, 0, 1e-20);
  check_parameters(model, 2, -3, 5);

  double predictions[rows] = {0};
  OK(descent_predict_f64(model, by_row, row_shape, predictions));
  for (int i = 0; i < rows; ++i) NEAR(predictions[i], y64[i], 1e-10);
  descent_model_free(model);
}

static void fits_float_columns(void) {
  descent_model* model = NULL;
  descent_summary summary;
  OK(descent_fit_f32(by_column, column_shape, y32, NULL, NULL, &model, &summary));
  float got[columns + 1] = {0};
  OK(descent_model_parameters_f32(model, got, columns, &got[columns]));
  descent_model_free(model);

  float predictions[rows] = {0};
  OK(descent_model_create_f32(got, columns, got[columns], NULL, &model));
  OK(descent_predict_f32(model, by_column, column_shape, predictions));
  for (int i = 0; i < rows; ++i) NEAR(predictions[i], y64[i], 1e-4);
  descent_model_free(model);
}

static void a_zero_weight_removes_a_row(void) {
  const double spoilt[] = {2, 7, 1000, 8, -2};
  const double weights[] = {1, 2, 0, 1, 3};
  descent_model* model = NULL;
  descent_summary summary;
  OK(descent_fit_f64(by_row, row_shape, spoilt, weights, NULL, &model, &summary));
  check_parameters(model, 2, -3, 5);
  descent_model_free(model);
}

static void options_reach_the_fit(void) {
  descent_options* options = options_with("optimizer", "sgd");
  OK(descent_options_set_count(options, "batch_size", DESCENT_FULL_BATCH));
  OK(descent_options_set(options, "learning_rate", 0.1));
  OK(descent_options_set(options, "max_epochs", 1));
  OK(descent_options_set(options, "tolerance", 0));
  OK(descent_options_set(options, "standardize", 0));
  descent_model* model = NULL;
  descent_summary summary = {DESCENT_STOPPED, "", 0, 0};
  OK(descent_fit_f64(by_row, row_shape, y64, NULL, options, &model, &summary));
  CHECK(summary.status == DESCENT_MAX_EPOCHS && summary.epochs == 1);
  // One step from zero is the rate times the means of a y, b y and y.
  check_parameters(model, 0.1 * 29 / rows, 0.1 * 6 / rows, 0.1 * 18 / rows);
  descent_model_free(model);

  OK(descent_options_set(options, "learning_rate", 100));
  OK(descent_options_set(options, "max_epochs", 1000));
  CHECK(descent_fit_f64(by_row, row_shape, y64, NULL, options, &model, &summary) ==
        DESCENT_DIVERGED);
  CHECK(model == NULL);
  descent_options_free(options);
}

static void logistic_loss(void) {
  descent_options* options = options_with("loss", "logistic");
  const double labels[] = {0, 0, 0, 1, 1};
  descent_model* model = NULL;
  descent_summary summary;
  FAILS(descent_fit_f64(by_row, row_shape, labels, NULL, options, &model, &summary),
        DESCENT_SEPARABLE, "l2");
  CHECK(model == NULL);

  const double coefficients[] = {1, -1};
  double probabilities[rows] = {0};
  OK(descent_model_create_f64(coefficients, columns, 0.5, options, &model));
  OK(descent_predict_f64(model, by_row, row_shape, probabilities));
  NEAR(probabilities[3], 1 / (1 + exp(-2.5)), 1e-15);
  descent_model_free(model);
  descent_options_free(options);
}

static void bad_options_are_named(void) {
  descent_options* options = options_with("schedule", "cosine");
  OK(descent_options_set(options, "schedule.period", 10));
  OK(descent_options_choose(options, "sampling", "replacement"));
  REFUSED(descent_options_choose(options, "optimiser", "adam"), "optimizer");
  REFUSED(descent_options_choose(options, "optimizer", "eve"), "adam");
  REFUSED(descent_options_choose(options, "schedule", "custom"), "cosine");
  REFUSED(descent_options_set(options, "lambda", 1), "l2");
  REFUSED(descent_options_set(options, "optimizer.beta1", 0.5), "optimizer.beta1");
  REFUSED(descent_options_set(options, "intercept", 2), "0 or 1");
  REFUSED(descent_options_set(options, "max_epochs", 1.5), "whole number");
  REFUSED(descent_options_set(options, "max_epochs", -1), "whole number");
  REFUSED(descent_options_set(options, "seed", NAN), "whole number");
  REFUSED(descent_options_set(options, "seed", 1e30), "whole number");
  REFUSED(descent_options_set(options, "lower", 0), "l2");
  REFUSED(descent_options_set_list(options, "l2", y64, 1), "penalty_factors");
  REFUSED(descent_options_set_list(options, "lower", NULL, 1), "values");
  OK(descent_options_choose(options, "schedule", "piecewise"));
  REFUSED(descent_options_set_list(options, "schedule.boundaries", y64, rows), "whole number");
  OK(descent_options_set_list(options, "schedule.boundaries", y64, 2));
  OK(descent_options_set_list(options, "schedule.factors", y64, 2));
  REFUSED(descent_options_set(options, NULL, 1), "name");
  REFUSED(descent_options_set(NULL, "l2", 1), "options");

  descent_model* model = NULL;
  descent_summary summary;
  OK(descent_options_set(options, "l2", -1));
  REFUSED(descent_fit_f64(by_row, row_shape, y64, NULL, options, &model, &summary), "l2");
  descent_options_free(options);
}

static void bad_arguments_are_named(void) {
  const descent_shape gaps_as_data = {rows, 3, DESCENT_ROW_MAJOR, 0};
  const descent_shape no_layout = {.rows = rows, .columns = columns};
  const descent_shape short_stride = {rows, columns, DESCENT_ROW_MAJOR, 1};
  descent_model* model = NULL;
  descent_summary summary;
  REFUSED(descent_fit_f64(by_row, gaps_as_data, y64, NULL, NULL, &model, &summary), "column 2");
  REFUSED(descent_fit_f64(by_row, no_layout, y64, NULL, NULL, &model, &summary), "layout");
  REFUSED(descent_fit_f64(by_row, short_stride, y64, NULL, NULL, &model, &summary), "stride");
  REFUSED(descent_fit_f64(NULL, row_shape, y64, NULL, NULL, &model, &summary), "features");
  REFUSED(descent_fit_f64(by_row, row_shape, NULL, NULL, NULL, &model, &summary), "targets");
  REFUSED(descent_fit_f64(by_row, row_shape, y64, NULL, NULL, NULL, &summary), "model");
  REFUSED(descent_fit_f64(by_row, row_shape, y64, NULL, NULL, &model, NULL), "summary");

  double out64[rows];
  float out32[rows];
  REFUSED(descent_predict_f64(NULL, by_row, row_shape, out64), "model");
  REFUSED(descent_model_create_f64(y64, columns, NAN, NULL, &model), "intercept");
  OK(descent_model_create_f64(y64, columns, 0, NULL, &model));
  REFUSED(descent_predict_f32(model, by_column, column_shape, out32), "_f64");
  REFUSED(descent_predict_f64(model, by_row, row_shape, NULL), "predictions");
  CHECK(descent_predict_f64(model, by_row, gaps_as_data, out64) == DESCENT_INVALID_ARGUMENT);
  REFUSED(descent_model_parameters_f64(model, out64, 1, out64), "coefficients");
  descent_model_free(model);

  descent_model_free(NULL);
  descent_options_free(NULL);
  descent_online_free(NULL);
  descent_stepper_free(NULL);
}

static void learns_online_in_double(void) {
  descent_options* options = options_with("optimizer", "sgd");
  OK(descent_options_set(options, "learning_rate", 0.125));
  OK(descent_options_set(options, "standardize", 0));
  descent_online* online = NULL;
  OK(descent_online_create_f64(columns, options, &online));
  descent_options_free(options);

  const double row[] = {1, 2};
  OK(descent_online_update_f64(online, row, columns, 4, 2));  // Moves by rate × weight × 4 = 1.
  REFUSED(descent_online_update_f64(online, row, 1, 4, 1), "columns");
  REFUSED(descent_online_update_f64(online, row, columns, NAN, 1), "finite");
  REFUSED(descent_online_update_f64(online, row, columns, 4, -1), "weight");
  REFUSED(descent_online_update_f32(online, y32, columns, 4, 1), "_f64");
  const double last_is_nan[] = {2, 7, 3, 8, NAN};
  REFUSED(descent_online_update_chunk_f64(online, by_row, row_shape, last_is_nan, NULL), "finite");

  double prediction = 0;
  OK(descent_online_predict_f64(online, row, columns, &prediction));
  NEAR(prediction, 6, 1e-12);
  REFUSED(descent_online_predict_f64(online, row, 1, &prediction), "columns");
  descent_model* model = NULL;
  OK(descent_online_model(online, &model));
  descent_online_free(online);
  check_parameters(model, 1, 2, 1);
  descent_model_free(model);
}

static void learns_online_in_float(void) {
  descent_online* online = NULL;
  OK(descent_online_create_f32(columns, NULL, &online));
  const float row[] = {3, 1};
  OK(descent_online_update_f32(online, row, columns, 8, 1));
  for (int pass = 0; pass < 2000; ++pass) {
    OK(descent_online_update_chunk_f32(online, by_column, column_shape, y32, NULL));
  }
  float prediction = 0;
  OK(descent_online_predict_f32(online, row, columns, &prediction));
  NEAR(prediction, 8.0, 0.05);
  descent_online_free(online);
}

static void goes_on_from_a_fit(void) {
  const descent_shape first_rows = {4, columns, DESCENT_ROW_MAJOR, 3};
  descent_model* model = NULL;
  descent_summary summary;
  OK(descent_fit_f64(by_row, first_rows, y64, NULL, NULL, &model, &summary));
  descent_options* options = NULL;
  OK(descent_options_create(&options));
  OK(descent_options_set_count(options, "memory", DESCENT_FOREVER));
  descent_online* online = NULL;
  REFUSED(descent_online_from_model_f32(model, by_column, column_shape, y32, NULL, NULL, &online),
          "_f64");

  const descent_shape no_rows = {0, columns, DESCENT_ROW_MAJOR, 0};
  double prediction = 0;
  OK(descent_online_from_model_f64(model, NULL, no_rows, NULL, NULL, NULL, &online));
  OK(descent_online_predict_f64(online, by_row, columns, &prediction));
  NEAR(prediction, y64[0], 1e-10);
  descent_online_free(online);

  OK(descent_online_from_model_f64(model, by_row, first_rows, y64, NULL, options, &online));
  descent_options_free(options);
  descent_model_free(model);
  const double last_is_off[] = {2, 7, 3, 8, 0};
  OK(descent_online_update_f64(online, &by_row[12], columns, last_is_off[4], 1));
  OK(descent_online_predict_f64(online, by_row, columns, &prediction));
  descent_online_free(online);
  double batch[rows] = {0};
  OK(descent_fit_f64(by_row, row_shape, last_is_off, NULL, NULL, &model, &summary));
  OK(descent_predict_f64(model, by_row, row_shape, batch));
  NEAR(prediction, batch[0], 1e-10);
  descent_model_free(model);
}

// The same features as compressed rows, with the last row's entries out of order.
static const int32_t row_offsets[] = {0, 1, 2, 4, 6, 8};
static const int64_t row_indices[] = {1, 0, 0, 1, 0, 1, 1, 0};
static const double row_values[] = {1, 1, 2, 2, 3, 1, 5, 4};
static const descent_sparse_f64 sparse_rows = {.rows = rows,
                                               .columns = columns,
                                               .layout = DESCENT_ROW_MAJOR,
                                               .entries = 8,
                                               .offsets = {row_offsets, sizeof *row_offsets},
                                               .indices = {row_indices, sizeof *row_indices},
                                               .values = row_values};

// And as compressed rows for the first column, beside a dense second one.
static const uint64_t mixed_offsets[] = {0, 0, 1, 2, 3, 4};
static const uint32_t mixed_indices[] = {0, 0, 0, 0};
static const size_t second_place = 1;
static const descent_sparse_f32 mixed = {.rows = rows,
                                         .columns = columns,
                                         .layout = DESCENT_ROW_MAJOR,
                                         .entries = 4,
                                         .offsets = {mixed_offsets, sizeof *mixed_offsets},
                                         .indices = {mixed_indices, sizeof *mixed_indices},
                                         .values = &by_column[1],
                                         .dense = &by_column[rows],
                                         .dense_shape = {rows, 1, DESCENT_COLUMN_MAJOR, 0},
                                         .dense_places = &second_place};

static descent_sparse_f64 sparse_columns(void) {
  static const int32_t offsets[] = {0, 4, 8};
  static const int64_t indices[] = {1, 2, 3, 4, 0, 2, 3, 4};
  static const double values[] = {1, 2, 3, 4, 1, 2, 1, 5};
  descent_sparse_f64 x = sparse_rows;
  x.layout = DESCENT_COLUMN_MAJOR;
  x.offsets.data = offsets;
  x.indices.data = indices;
  x.values = values;
  return x;
}

static void fits_sparse_doubles(descent_sparse_f64 x) {
  descent_model* model = NULL;
  descent_summary summary;
  OK(descent_fit_sparse_f64(&x, y64, NULL, NULL, &model, &summary));
  check_parameters(model, 2, -3, 5);
  double predictions[rows] = {0};
  OK(descent_predict_sparse_f64(model, &x, predictions));
  for (int i = 0; i < rows; ++i) NEAR(predictions[i], y64[i], 1e-10);
  x.values = NULL;
  OK(descent_predict_sparse_f64(model, &x, predictions));
  NEAR(predictions[4], 2 - 3 + 5, 1e-10);
  descent_model_free(model);
}

static void fits_and_continues_mixed_floats(void) {
  descent_model* model = NULL;
  descent_summary summary;
  OK(descent_fit_sparse_f32(&mixed, y32, NULL, NULL, &model, &summary));
  float predictions[rows] = {0};
  OK(descent_predict_sparse_f32(model, &mixed, predictions));
  for (int i = 0; i < rows; ++i) NEAR(predictions[i], y64[i], 1e-4);

  descent_online* online = NULL;
  OK(descent_online_from_model_sparse_f32(model, &mixed, y32, NULL, NULL, &online));
  descent_model_free(model);
  const descent_indices first_column = {mixed_indices, sizeof *mixed_indices};
  OK(descent_online_update_chunk_sparse_f32(online, &mixed, y32, NULL));
  OK(descent_online_update_sparse_f32(online, first_column, &by_column[3], 1, 11, 1));
  OK(descent_online_predict_sparse_f32(online, first_column, NULL, 1, predictions));
  NEAR(predictions[0], 7.0, 1e-4);
  descent_online_free(online);
}

static void bad_sparse_matrices_are_named(void) {
  descent_sparse_f64 x[8];
  for (int i = 0; i < 8; ++i) x[i] = sparse_rows;
  x[0].layout = (descent_layout)0;
  x[1].offsets.data = NULL;
  x[2].indices.size_of_each = 2;
  x[3].entries = 7;
  x[4].columns = 1;
  x[5].dense = y64;
  x[6].dense_shape = row_shape;
  x[7].dense = y64;
  x[7].dense_shape = (descent_shape){rows - 1, 1, DESCENT_ROW_MAJOR, 0};
  const char* words[] = {"layout", "offsets",     "indices.size_of_each", "row 4",
                         "row 0",  "dense_shape", "dense must",           "dense column"};
  descent_model* model = NULL;
  descent_summary summary;
  for (int i = 0; i < 8; ++i)
    REFUSED(descent_fit_sparse_f64(&x[i], y64, NULL, NULL, &model, &summary), words[i]);
  REFUSED(descent_fit_sparse_f64(NULL, y64, NULL, NULL, &model, &summary), "features");
}

static void learns_sparse_rows_online(void) {
  descent_options* options = options_with("optimizer", "sgd");
  OK(descent_options_set(options, "learning_rate", 0.125));
  OK(descent_options_set(options, "standardize", 0));
  descent_online* online = NULL;
  OK(descent_online_create_f64(columns, options, &online));
  descent_options_free(options);

  const descent_indices backwards = {&row_indices[6], sizeof *row_indices};
  const descent_indices repeated = {&row_indices[1], sizeof *row_indices};
  const descent_indices too_large = {&row_offsets[1], sizeof *row_offsets};
  const double values[] = {2, 1};
  OK(descent_online_update_sparse_f64(online, backwards, values, 2, 4, 2));
  REFUSED(descent_online_update_sparse_f64(online, repeated, values, 2, 4, 1), "repeated");
  REFUSED(descent_online_update_sparse_f64(online, too_large, NULL, 2, 4, 1), "range");
  descent_sparse_f64 x = sparse_columns();
  REFUSED(descent_online_update_chunk_sparse_f64(online, &x, y64, NULL), "compressed rows");
  x = sparse_rows;
  x.entries = 7;
  REFUSED(descent_online_update_chunk_sparse_f64(online, &x, y64, NULL), "offsets");

  double prediction = 0;
  REFUSED(descent_online_predict_sparse_f64(online, too_large, NULL, 2, &prediction), "range");
  OK(descent_online_predict_sparse_f64(online, backwards, values, 2, &prediction));
  NEAR(prediction, 6, 1e-12);
  descent_model* model = NULL;
  OK(descent_online_model(online, &model));
  descent_online_free(online);
  check_parameters(model, 1, 2, 1);

  x = sparse_columns();
  OK(descent_online_from_model_sparse_f64(model, &x, y64, NULL, NULL, &online));
  descent_model_free(model);
  for (int pass = 0; pass < 2000; ++pass)
    OK(descent_online_update_chunk_sparse_f64(online, &sparse_rows, y64, NULL));
  OK(descent_online_predict_sparse_f64(online, backwards, &row_values[6], 2, &prediction));
  NEAR(prediction, y64[4], 0.05);
  descent_online_free(online);
}

static void only_a_fit_takes_saga(void) {
  descent_options* options = options_with("optimizer", "saga");
  OK(descent_options_set(options, "max_epochs", 10000));
  OK(descent_options_set(options, "tolerance", 1e-12));
  descent_model* model = NULL;
  descent_summary summary;
  double predictions[rows] = {0};
  OK(descent_fit_sparse_f64(&sparse_rows, y64, NULL, options, &model, &summary));
  OK(descent_predict_sparse_f64(model, &sparse_rows, predictions));
  for (int i = 0; i < rows; ++i) NEAR(predictions[i], y64[i], 1e-4);
  descent_model_free(model);

  descent_online* online = NULL;
  descent_stepper* stepper = NULL;
  REFUSED(descent_online_create_f64(columns, options, &online), "saga");
  REFUSED(descent_stepper_create_f64(columns, options, 0, &stepper), "saga");
  descent_options_free(options);
}

static void slides_a_window(void) {
  descent_window* window = NULL;
  REFUSED(descent_window_create_f32(columns, 0, 1, &window), "capacity");
  OK(descent_window_create_f64(columns, 4, 1, &window));
  REFUSED(descent_window_drop(window), "no rows");
  OK(descent_window_add_f64(window, by_row, columns, 100, 1));  // It is pushed out.
  for (size_t i = 0; i < rows; ++i)
    OK(descent_window_add_f64(window, &by_row[3 * i], columns, y64[i], 1));
  OK(descent_window_drop(window));
  REFUSED(descent_window_add_f64(window, by_row, columns, NAN, 1), "finite");
  REFUSED(descent_window_add_f32(window, y32, columns, 1, 1), "_f64");

  double got[columns + 1] = {0};
  REFUSED(descent_window_parameters_f64(window, got, 1, &got[columns]), "columns");
  OK(descent_window_parameters_f64(window, got, columns, &got[columns]));
  NEAR(got[0], 2, 1e-10);
  NEAR(got[1], -3, 1e-10);
  NEAR(got[2], 5, 1e-10);
  descent_window_free(window);
}

static void steps(void) {
  descent_options* options = options_with("optimizer", "momentum");
  OK(descent_options_set(options, "optimizer.beta", 0.5));
  descent_stepper* stepper = NULL;
  OK(descent_stepper_create_f64(2, options, 0.5, &stepper));
  descent_options_free(options);
  double parameters[] = {8, -8};
  const double gradient[] = {4, 8};
  REFUSED(descent_step_f64(stepper, parameters, gradient, 1, 0.5), "size");
  REFUSED(descent_step_f64(stepper, parameters, gradient, 2, -1), "rate");
  REFUSED(descent_step_f64(stepper, parameters, NULL, 2, 0.5), "gradient");
  OK(descent_step_f64(stepper, parameters, gradient, 2, 0.5));
  CHECK(parameters[0] == 8 * 0.75 - 1 && parameters[1] == -8 * 0.75 - 2);
  descent_stepper_free(stepper);

  // The default is Adam, whose first step is the rate, against the gradient's sign.
  float single[] = {0, 0, 0, 0, 0};
  OK(descent_stepper_create_f32(rows, NULL, 0, &stepper));
  OK(descent_step_f32(stepper, single, y32, rows, 0.25));
  NEAR(single[0], -0.25, 1e-6);
  NEAR(single[4], 0.25, 1e-6);
  descent_stepper_free(stepper);
}

static void lists_reach_the_fit(void) {
  descent_options* options = options_with("penalty_units", "standard");
  descent_model* model = NULL;
  descent_summary summary;
  const double zero = 0;
  OK(descent_options_set_list(options, "lower", &zero, 1));
  OK(descent_options_set_list(options, "upper", (const double[]){INFINITY, 1}, columns));
  OK(descent_fit_f64(by_row, row_shape, y64, NULL, options, &model, &summary));
  check_parameters(model, 0, 0, 3.6);
  descent_model_free(model);

  // With b penalised away, y falls by 0.7 for each unit of a.
  OK(descent_options_set_list(options, "lower", NULL, 0));
  OK(descent_options_set_list(options, "penalty_factors", (const double[]){0, 1}, columns));
  OK(descent_options_set(options, "l1", 100));
  OK(descent_fit_f64(by_row, row_shape, y64, NULL, options, &model, &summary));
  check_parameters(model, -0.7, 0, 5);
  descent_model_free(model);
  descent_options_free(options);
}

static void offsets_reach_fits_and_predictions(void) {
  const double offsets[rows] = {0, 1, 2, 3, 4};  // The first feature.
  descent_data_f64 data = {
      .features = by_row, .shape = row_shape, .targets = y64, .offsets = offsets};
  descent_model* model = NULL;
  descent_summary summary;
  double predictions[rows] = {0};
  OK(descent_fit_data_f64(&data, NULL, &model, &summary));
  check_parameters(model, 1, -3, 5);
  OK(descent_predict_data_f64(model, &data, predictions, rows));
  for (int i = 0; i < rows; ++i) NEAR(predictions[i], y64[i], 1e-10);
  CHECK(descent_classify_data_f64(model, &data, predictions) == DESCENT_INVALID_ARGUMENT);

  descent_online* online = NULL;
  OK(descent_online_from_model_data_f64(model, &data, NULL, &online));
  OK(descent_online_update_data_f64(online, &data));
  OK(descent_online_predict_outputs_f64(online, by_row, columns, 10, predictions, 1));
  NEAR(predictions[0], 12, 1e-8);
  const uint32_t second = 1;
  const descent_indices indices = {&second, sizeof second};
  OK(descent_online_predict_outputs_sparse_f64(online, indices, NULL, 1, 20, predictions, 1));
  NEAR(predictions[0], 22, 1e-8);
  descent_online_free(online);
  descent_model_free(model);

  data.sparse = &sparse_rows;
  REFUSED(descent_fit_data_f64(&data, NULL, &model, &summary), "both");
  data.features = NULL;
  OK(descent_fit_data_f64(&data, NULL, &model, &summary));
  check_parameters(model, 1, -3, 5);
  descent_model_free(model);
  REFUSED(descent_fit_data_f64(NULL, NULL, &model, &summary), "data");
}

static void many_classes(void) {
  enum { count = 6, classes = 3 };
  const float x[count] = {0, 0, 0, 1, 1, 1};
  const float labels[count] = {0, 1, 2, 0, 1, 2};
  const float shares[count] = {0.6F, 0.3F, 0.1F, 0.1F, 0.2F, 0.7F};
  const descent_shape shape = {count, 1, DESCENT_ROW_MAJOR, 0};
  const descent_data_f32 data = {
      .features = x, .shape = shape, .targets = labels, .weights = shares};
  descent_options* options = options_with("loss", "softmax");
  descent_model* model = NULL;
  descent_summary summary;
  OK(descent_fit_data_f32(&data, options, &model, &summary));

  size_t width = 0;
  size_t outputs = 0;
  float coefficients[classes] = {0};
  float intercepts[classes] = {0};
  OK(descent_model_shape(model, &width, &outputs));
  CHECK(width == 1 && outputs == classes);
  REFUSED(descent_model_parameters_f32(model, coefficients, 1, intercepts), "outputs are 3");
  OK(descent_model_parameters_outputs_f32(model, coefficients, 1, intercepts, classes));
  descent_model_free(model);
  REFUSED(descent_model_create_f32(coefficients, 1, 0, options, &model), "outputs");
  REFUSED(descent_model_create_outputs_f32(coefficients, 1, intercepts, classes, NULL, &model),
          "outputs");
  OK(descent_model_create_outputs_f32(coefficients, 1, intercepts, classes, options, &model));

  float out[count * classes] = {0};
  REFUSED(descent_predict_f32(model, x, shape, out), "descent_predict_data");
  CHECK(descent_predict_data_f32(model, &data, out, count) == DESCENT_INVALID_ARGUMENT);
  OK(descent_predict_data_f32(model, &data, out, sizeof out / sizeof *out));
  for (int i = 0; i < count; ++i) NEAR((double)out[i * classes + i % classes], shares[i], 1e-3);
  OK(descent_classify_data_f32(model, &data, out));
  CHECK(out[0] == 0 && out[count - 1] == 2);

  descent_online* online = NULL;
  OK(descent_online_from_model_data_f32(model, &data, NULL, &online));
  OK(descent_online_predict_outputs_f32(online, x, 1, 0, out, classes));
  for (int k = 0; k < classes; ++k) NEAR((double)out[k], shares[k], 1e-3);
  REFUSED(descent_online_predict_f32(online, x, 1, out), "outputs");
  REFUSED(descent_online_predict_outputs_f32(online, x, 1, 1, out, classes), "softmax");
  descent_online_free(online);
  descent_model_free(model);
  descent_options_free(options);
}

int main(void) {
  CHECK(strcmp(descent_version(), EXPECTED_VERSION) == 0);
  CHECK(strcmp(descent_message(), "") == 0);
  fits_double_rows();
  fits_float_columns();
  a_zero_weight_removes_a_row();
  options_reach_the_fit();
  logistic_loss();
  bad_options_are_named();
  bad_arguments_are_named();
  learns_online_in_double();
  learns_online_in_float();
  goes_on_from_a_fit();
  fits_sparse_doubles(sparse_rows);
  fits_sparse_doubles(sparse_columns());
  fits_and_continues_mixed_floats();
  bad_sparse_matrices_are_named();
  learns_sparse_rows_online();
  only_a_fit_takes_saga();
  slides_a_window();
  steps();
  lists_reach_the_fit();
  offsets_reach_fits_and_predictions();
  many_classes();
  return failures == 0 ? 0 : 1;
}
