#include "fuzz/tables.hpp"

// The first byte picks the options, of which those for columns do not apply.
void try_input(std::string_view bytes) {
  static const Scratch scratch;
  constexpr unsigned char applicable = 0b1100'0001;
  if (!bytes.empty()) compare_readers(scratch.write(bytes.substr(1)), bytes.front() & applicable);
}
