#include "fuzz/fuzz.hpp"
#include "io/outcome.hpp"
#include "support/scratch.hpp"

void try_input(std::string_view bytes) {
  using namespace descent::io;
  static const Scratch scratch;
  static const auto table = scratch.write("x,colour,s,y\n1,red,1,no\n2,blue,2,yes\n3,,1,no\n");

  SavedModel saved;
  try {
    saved = model_from_json(bytes);
  } catch (const descent::Error& error) {
    expect(printable(error.what()) == error.what(), "an error is safe to print");
    return;
  }
  const std::string json = to_json(saved);
  expect(to_json(model_from_json(json)) == json, "a model reads back exactly");
  for (const bool with_target : {false, true}) {
    const Outcome outcome = scored(table, saved.schema, {.with_target = with_target, .threads = 1});
    expect(!outcome.error.empty() || outcome.rows.size() == 3, "a schema gives every row");
  }
}
