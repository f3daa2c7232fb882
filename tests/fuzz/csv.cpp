#include "fuzz/tables.hpp"

// The first byte picks the options.
void try_input(std::string_view bytes) {
  static const Scratch scratch;
  if (!bytes.empty()) compare_readers(scratch.write(bytes.substr(1)), bytes.front());
}
