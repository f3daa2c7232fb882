/* The C interface: fit, predict, online updates, sliding windows and the stepper. It needs C99.
 *
 * A function that can fail returns a descent_code, and leaves its message for descent_message().
 * No exception crosses it. Arrays are borrowed for the length of the call, at any alignment.
 * A handle keeps the precision that it was made in, _f32 or _f64, and refuses the other. A function
 * that makes a handle sets it to NULL on failure, and every _free function accepts NULL. Threads
 * may share a handle that they all pass as const. */

#ifndef DESCENT_DESCENT_H
#define DESCENT_DESCENT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum descent_code {
  DESCENT_OK = 0,
  DESCENT_INVALID_ARGUMENT, /* Bad input. Nothing was changed. */
  DESCENT_DIVERGED,         /* Training blew up. */
  DESCENT_SEPARABLE,        /* A classifier with no finite minimiser; set "l2". */
  DESCENT_OUT_OF_MEMORY,
  DESCENT_INTERNAL_ERROR
} descent_code;

/* Why the calling thread's last failed call failed. The text lasts until its next failure. */
const char* descent_message(void);

/* The library's version, as "major.minor.patch". */
const char* descent_version(void);

/* Options. Wherever they are taken, NULL means the defaults, and they are copied. */

typedef struct descent_options descent_options;

/* The defaults, which give the least-squares solution. */
descent_code descent_options_create(descent_options** options);
void descent_options_free(descent_options* options);

/* Sets an option such as "optimizer", "loss", "schedule" or "penalty_units" by name, as in
 * ("optimizer", "adam"), with the choice's own constants at their defaults. O(1). */
descent_code descent_options_choose(descent_options* options, const char* name, const char* choice);

/* Sets a field of descent::Options, as in ("l2", 1e-4), or a constant of a choice already made, as
 * in ("optimizer.beta1", 0.8). A flag is 0 or 1, and a count is a whole number. An unknown name
 * fails here; a value outside its range fails where the options are used. O(1). */
descent_code descent_options_set(descent_options* options, const char* name, double value);

/* The same for counts, exact over all 64 bits. */
descent_code descent_options_set_count(descent_options* options, const char* name, uint64_t value);

/* The same for a list: "penalty_factors", "lower", "upper", or a choice's own, such as
 * "initial.coefficients". No values restore the default. O(count). */
descent_code descent_options_set_list(descent_options* options, const char* name,
                                      const double* values, size_t count);

/* As "batch_size", with descent_options_set_count: batch gradient descent. */
#define DESCENT_FULL_BATCH SIZE_MAX

/* As "memory", likewise: no forgetting. */
#define DESCENT_FOREVER SIZE_MAX

/* Fitting and predicting. */

/* Neither is 0, so that a layout left unset is an error and not a transposed matrix. */
typedef enum descent_layout { DESCENT_ROW_MAJOR = 1, DESCENT_COLUMN_MAJOR } descent_layout;

/* How features lie in memory. A column is one feature. */
typedef struct descent_shape {
  size_t rows;
  size_t columns;
  descent_layout layout;
  size_t stride; /* Elements from one row to the next, or one column; 0 means no gaps. */
} descent_shape;

typedef struct descent_model descent_model;

typedef enum descent_status {
  DESCENT_CONVERGED,  /* Within the tolerance of the minimum. */
  DESCENT_MAX_EPOCHS, /* Out of epochs, or of progress, before that could be shown. */
  DESCENT_STOPPED     /* By "loss_change". */
} descent_status;

typedef struct descent_summary {
  descent_status status;
  const char* reason; /* For a person. It lasts as long as the model. */
  double objective;
  size_t epochs;
} descent_summary;

/* Minimises the objective, at the cost of descent::fit. `targets` and `weights` have one value for
 * each row; NULL `weights` are equal. A fit that diverged or is separable gives no model. */
descent_code descent_fit_f32(const float* features, descent_shape shape, const float* targets,
                             const float* weights, const descent_options* options,
                             descent_model** model, descent_summary* summary);
descent_code descent_fit_f64(const double* features, descent_shape shape, const double* targets,
                             const double* weights, const descent_options* options,
                             descent_model** model, descent_summary* summary);

/* A model from stored parameters, with the options' loss. O(columns). */
descent_code descent_model_create_f32(const float* coefficients, size_t columns, float intercept,
                                      const descent_options* options, descent_model** model);
descent_code descent_model_create_f64(const double* coefficients, size_t columns, double intercept,
                                      const descent_options* options, descent_model** model);
void descent_model_free(descent_model* model);

/* Copies out the model's `columns` coefficients and its intercept. O(columns). */
descent_code descent_model_parameters_f32(const descent_model* model, float* coefficients,
                                          size_t columns, float* intercept);
descent_code descent_model_parameters_f64(const descent_model* model, double* coefficients,
                                          size_t columns, double* intercept);

/* Its number of features, and of outputs: one for each class of softmax, and otherwise 1. Functions
 * that take one intercept, or write one prediction for a row, refuse a model with several. */
descent_code descent_model_shape(const descent_model* model, size_t* columns, size_t* outputs);

/* As the two above, for any number of outputs. `coefficients` has `columns` values for one output
 * after another, and `intercepts` one for each. */
descent_code descent_model_create_outputs_f32(const float* coefficients, size_t columns,
                                              const float* intercepts, size_t outputs,
                                              const descent_options* options,
                                              descent_model** model);
descent_code descent_model_create_outputs_f64(const double* coefficients, size_t columns,
                                              const double* intercepts, size_t outputs,
                                              const descent_options* options,
                                              descent_model** model);
descent_code descent_model_parameters_outputs_f32(const descent_model* model, float* coefficients,
                                                  size_t columns, float* intercepts,
                                                  size_t outputs);
descent_code descent_model_parameters_outputs_f64(const descent_model* model, double* coefficients,
                                                  size_t columns, double* intercepts,
                                                  size_t outputs);

/* Writes each row's expected target: x·w + b, or what the model's loss makes of that,
 * such as a probability. One pass, without allocating, on as many threads as the options that made
 * the model allow. */
descent_code descent_predict_f32(const descent_model* model, const float* features,
                                 descent_shape shape, float* predictions);
descent_code descent_predict_f64(const descent_model* model, const double* features,
                                 descent_shape shape, double* predictions);

/* Sparse matrices, as in <descent/sparse.hpp>. Indices count from 0, may come in any order within
 * their row or column, and must not repeat there. */

/* Integers of 32 or 64 bits, signed or not, as in {array, sizeof *array}. */
typedef struct descent_indices {
  const void* data;
  size_t size_of_each; /* 4 or 8. */
} descent_indices;

/* Compressed rows (CSR) or columns (CSC). Members that are not needed must be zero. */
typedef struct descent_sparse_f64 {
  size_t rows;
  size_t columns;          /* Any dense ones included. */
  descent_layout layout;   /* DESCENT_ROW_MAJOR for compressed rows. */
  size_t entries;          /* The length of `indices` and of `values`. */
  descent_indices offsets; /* Where each row or column starts, and where the last one ends. */
  descent_indices indices;
  const double* values; /* NULL if every entry is 1. */

  /* For a table of numbers and categories: columns that have no entries above. */
  const double* dense;
  descent_shape dense_shape;
  const size_t* dense_places; /* Which columns they are, rising. NULL for the first ones. */
} descent_sparse_f64;

typedef struct descent_sparse_f32 {
  size_t rows;
  size_t columns;
  descent_layout layout;
  size_t entries;
  descent_indices offsets;
  descent_indices indices;
  const float* values;
  const float* dense;
  descent_shape dense_shape;
  const size_t* dense_places;
} descent_sparse_f32;

/* As descent_fit and descent_predict, but that checking the indices may allocate. */
descent_code descent_fit_sparse_f32(const descent_sparse_f32* features, const float* targets,
                                    const float* weights, const descent_options* options,
                                    descent_model** model, descent_summary* summary);
descent_code descent_fit_sparse_f64(const descent_sparse_f64* features, const double* targets,
                                    const double* weights, const descent_options* options,
                                    descent_model** model, descent_summary* summary);
descent_code descent_predict_sparse_f32(const descent_model* model,
                                        const descent_sparse_f32* features, float* predictions);
descent_code descent_predict_sparse_f64(const descent_model* model,
                                        const descent_sparse_f64* features, double* predictions);

/* Rows of either kind, with offsets. Members that are not needed must be zero. */
typedef struct descent_data_f64 {
  const double* features;
  descent_shape shape;
  const descent_sparse_f64* sparse; /* In place of those two. */
  const double* targets; /* For softmax, classes from 0. Predicting does not read them. */
  const double* weights;
  const double* offsets; /* Added to each row's margin, such as the log of an exposure. */
} descent_data_f64;

typedef struct descent_data_f32 {
  const float* features;
  descent_shape shape;
  const descent_sparse_f32* sparse;
  const float* targets;
  const float* weights;
  const float* offsets;
} descent_data_f32;

/* As descent_fit. */
descent_code descent_fit_data_f32(const descent_data_f32* data, const descent_options* options,
                                  descent_model** model, descent_summary* summary);
descent_code descent_fit_data_f64(const descent_data_f64* data, const descent_options* options,
                                  descent_model** model, descent_summary* summary);

/* As descent_predict, with the outputs of one row after another: for softmax, each class's
 * probability. `count` must be the rows times the outputs. */
descent_code descent_predict_data_f32(const descent_model* model, const descent_data_f32* data,
                                      float* predictions, size_t count);
descent_code descent_predict_data_f64(const descent_model* model, const descent_data_f64* data,
                                      double* predictions, size_t count);

/* Writes each row's likeliest class, from 0. The model's loss must be a classifier's. */
descent_code descent_classify_data_f32(const descent_model* model, const descent_data_f32* data,
                                       float* classes);
descent_code descent_classify_data_f64(const descent_model* model, const descent_data_f64* data,
                                       double* classes);

/* Learning from rows as they arrive. Updates and predictions do not allocate, even when they refuse
 * a row. */

typedef struct descent_online descent_online;

/* As descent::Online: the defaults learn from raw, unscaled streams. */
descent_code descent_online_create_f32(size_t columns, const descent_options* options,
                                       descent_online** online);
descent_code descent_online_create_f64(size_t columns, const descent_options* options,
                                       descent_online** online);

/* Goes on from a model, with its loss and with the curvature of the rows that it was fitted to,
 * given as to descent_fit. If shape.rows is 0, it starts from the model alone. */
descent_code descent_online_from_model_f32(const descent_model* model, const float* features,
                                           descent_shape shape, const float* targets,
                                           const float* weights, const descent_options* options,
                                           descent_online** online);
descent_code descent_online_from_model_f64(const descent_model* model, const double* features,
                                           descent_shape shape, const double* targets,
                                           const double* weights, const descent_options* options,
                                           descent_online** online);
void descent_online_free(descent_online* online);

/* Learns from one row. */
descent_code descent_online_update_f32(descent_online* online, const float* row, size_t columns,
                                       float target, float weight);
descent_code descent_online_update_f64(descent_online* online, const double* row, size_t columns,
                                       double target, double weight);

/* Checks a whole chunk, given as to descent_fit, then learns from its rows in order. */
descent_code descent_online_update_chunk_f32(descent_online* online, const float* features,
                                             descent_shape shape, const float* targets,
                                             const float* weights);
descent_code descent_online_update_chunk_f64(descent_online* online, const double* features,
                                             descent_shape shape, const double* targets,
                                             const double* weights);

/* As descent_predict, for one row. */
descent_code descent_online_predict_f32(const descent_online* online, const float* row,
                                        size_t columns, float* prediction);
descent_code descent_online_predict_f64(const descent_online* online, const double* row,
                                        size_t columns, double* prediction);

/* The same four for sparse rows. A chunk must be compressed rows, and NULL `values` are ones. */
descent_code descent_online_from_model_sparse_f32(const descent_model* model,
                                                  const descent_sparse_f32* features,
                                                  const float* targets, const float* weights,
                                                  const descent_options* options,
                                                  descent_online** online);
descent_code descent_online_from_model_sparse_f64(const descent_model* model,
                                                  const descent_sparse_f64* features,
                                                  const double* targets, const double* weights,
                                                  const descent_options* options,
                                                  descent_online** online);
descent_code descent_online_update_sparse_f32(descent_online* online, descent_indices indices,
                                              const float* values, size_t entries, float target,
                                              float weight);
descent_code descent_online_update_sparse_f64(descent_online* online, descent_indices indices,
                                              const double* values, size_t entries, double target,
                                              double weight);
descent_code descent_online_update_chunk_sparse_f32(descent_online* online,
                                                    const descent_sparse_f32* features,
                                                    const float* targets, const float* weights);
descent_code descent_online_update_chunk_sparse_f64(descent_online* online,
                                                    const descent_sparse_f64* features,
                                                    const double* targets, const double* weights);
descent_code descent_online_predict_sparse_f32(const descent_online* online,
                                               descent_indices indices, const float* values,
                                               size_t entries, float* prediction);
descent_code descent_online_predict_sparse_f64(const descent_online* online,
                                               descent_indices indices, const double* values,
                                               size_t entries, double* prediction);

/* As descent_online_from_model and descent_online_update_chunk, for rows with offsets. */
descent_code descent_online_from_model_data_f32(const descent_model* model,
                                                const descent_data_f32* data,
                                                const descent_options* options,
                                                descent_online** online);
descent_code descent_online_from_model_data_f64(const descent_model* model,
                                                const descent_data_f64* data,
                                                const descent_options* options,
                                                descent_online** online);
descent_code descent_online_update_data_f32(descent_online* online, const descent_data_f32* data);
descent_code descent_online_update_data_f64(descent_online* online, const descent_data_f64* data);

/* As descent_online_predict, for a row with an offset or for several outputs, but not both. */
descent_code descent_online_predict_outputs_f32(const descent_online* online, const float* row,
                                                size_t columns, float offset, float* predictions,
                                                size_t outputs);
descent_code descent_online_predict_outputs_f64(const descent_online* online, const double* row,
                                                size_t columns, double offset, double* predictions,
                                                size_t outputs);
descent_code descent_online_predict_outputs_sparse_f32(const descent_online* online,
                                                       descent_indices indices, const float* values,
                                                       size_t entries, float offset,
                                                       float* predictions, size_t outputs);
descent_code descent_online_predict_outputs_sparse_f64(const descent_online* online,
                                                       descent_indices indices,
                                                       const double* values, size_t entries,
                                                       double offset, double* predictions,
                                                       size_t outputs);

/* A new model: a copy of what has been learnt, in the same precision. O(columns). */
descent_code descent_online_model(const descent_online* online, descent_model** model);

/* The exact least-squares fit of the latest rows, as descent::SlidingWindow. Nothing allocates
 * after creation. */

typedef struct descent_window descent_window;

descent_code descent_window_create_f32(size_t columns, size_t capacity, int intercept,
                                       descent_window** window);
descent_code descent_window_create_f64(size_t columns, size_t capacity, int intercept,
                                       descent_window** window);
void descent_window_free(descent_window* window);

/* If the window is full, the oldest row makes room. */
descent_code descent_window_add_f32(descent_window* window, const float* row, size_t columns,
                                    float target, float weight);
descent_code descent_window_add_f64(descent_window* window, const double* row, size_t columns,
                                    double target, double weight);

/* Drops the oldest row. It fails if there is none. */
descent_code descent_window_drop(descent_window* window);

/* Copies out the fit's `columns` coefficients and its intercept. */
descent_code descent_window_parameters_f32(descent_window* window, float* coefficients,
                                           size_t columns, float* intercept);
descent_code descent_window_parameters_f64(descent_window* window, double* coefficients,
                                           size_t columns, double* intercept);

/* A rule's fused update, for any model's parameters. */

typedef struct descent_stepper descent_stepper;

/* Allocates the state for `count` parameters. It uses the options' optimizer, where "auto" is Adam
 * and "saga" is refused, and threads. `weight_decay` is decoupled, as in AdamW. */
descent_code descent_stepper_create_f32(size_t count, const descent_options* options,
                                        double weight_decay, descent_stepper** stepper);
descent_code descent_stepper_create_f64(size_t count, const descent_options* options,
                                        double weight_decay, descent_stepper** stepper);
void descent_stepper_free(descent_stepper* stepper);

/* One update in place, in one loop and without allocating. The gradient is not checked. */
descent_code descent_step_f32(descent_stepper* stepper, float* parameters, const float* gradient,
                              size_t count, double rate);
descent_code descent_step_f64(descent_stepper* stepper, double* parameters, const double* gradient,
                              size_t count, double rate);

#ifdef __cplusplus
}
#endif

#endif
