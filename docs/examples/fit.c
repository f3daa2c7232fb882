// Fits a logistic model from C, and predicts with it.

#include <descent/descent.h>
#include <stdio.h>

int main(void) {
  // Hours of study, and whether the exam was passed. They are symmetric about 3.5 hours.
  const double hours[] = {1, 2, 3, 4, 5, 6};
  const double passed[] = {0, 0, 1, 0, 1, 1};
  const descent_shape shape = {.rows = 6, .columns = 1, .layout = DESCENT_ROW_MAJOR};

  const double asked[] = {3.5, 8};
  const descent_shape asked_shape = {.rows = 2, .columns = 1, .layout = DESCENT_ROW_MAJOR};
  double chances[2] = {0};

  descent_options* options = NULL;
  descent_model* model = NULL;
  descent_summary summary;

  // DESCENT_OK is 0, so the chain stops at the first failure.
  if (descent_options_create(&options) || descent_options_choose(options, "loss", "logistic") ||
      descent_options_set(options, "l2", 0.01) ||
      descent_fit_f64(hours, shape, passed, NULL, options, &model, &summary) ||
      descent_predict_f64(model, asked, asked_shape, chances)) {
    fprintf(stderr, "%s\n", descent_message());
  } else {
    printf("%s\nchance after 3.5 hours %.3f, after 8 hours %.3f\n", summary.reason, chances[0],
           chances[1]);
  }

  descent_model_free(model);
  descent_options_free(options);
  return chances[0] > 0.499 && chances[0] < 0.501 && chances[1] > 0.95 ? 0 : 1;
}
