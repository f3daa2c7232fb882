#pragma once

#include <cmath>

#include "fuzz/fuzz.hpp"
#include "io/outcome.hpp"
#include "support/scratch.hpp"

/// Every way of reading a file must agree, whatever is in it. `choice` picks the options.
inline void compare_readers(const std::filesystem::path& file, unsigned char choice) {
  using namespace descent::io;
  const auto bit = [&](int index) { return (choice >> index & 1) != 0; };
  ReadOptions options{.two_classes = bit(0), .drop_missing = bit(1), .threads = 1};
  options.proportions = bit(0) && bit(1);
  options.many_classes = bit(0) && bit(6);
  if (bit(2)) (bit(7) ? options.exposure : options.weights) = "1";
  if (bit(3)) options.format = {.decimal = ',', .skip = bit(4) ? 1 : 0};
  if (bit(4) && !bit(3)) options.format.header = bit(5);
  if (bit(5) && !bit(4)) options.categorical = {"1"};

  const Outcome outcome = in_memory({file}, options);
  expect(printable(outcome.error) == outcome.error, "an error is safe to print");
  if (bit(6)) {
    expect(streamed<float>({file}, options) == in_memory<float>({file}, options), "floats stream");
  } else {
    expect(streamed({file}, options) == outcome, "streaming gives the same");
  }
  if (bit(7) && std::filesystem::file_size(file) % 8 == 0) {  // Threads are slow to start.
    expect(across_ranks(3, {file}, options) == outcome, "ranks give the same");
  }
  if (!outcome.error.empty()) return;

  expect(estimate_memory<double>({file}, options.format) > 0U, "a table takes memory");
  for (const auto& row : outcome.rows) {
    expect(std::ranges::all_of(row, [](double x) { return std::isfinite(x); }),
           "values are finite");
  }
  if (const std::size_t features = outcome.schema.feature_count();
      features < 2000 && !(options.many_classes && outcome.schema.offsets)) {
    descent::Model<double> model;
    if (options.many_classes) {
      model.loss = descent::Softmax{};
      model.intercepts.resize(outcome.schema.target.categories.size());
    }
    model.coefficients.resize(features * model.outputs());
    expect(model_from_json(to_json({model, outcome.schema})).schema == outcome.schema,
           "the schema can be saved");
  }
  Outcome again = scored(file, outcome.schema, {options.format, true, 1});
  std::erase(again.rows, std::vector<double>{});
  expect(again.error.empty() && again.rows == outcome.rows, "scoring gives the same rows");
}
