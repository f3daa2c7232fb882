#include "fuzz/tables.hpp"

// The input is a byte of options, a header on one line, and the values. Filling in the length of
// the header lets a mutation change it and still reach the values.
void try_input(std::string_view bytes) {
  static const Scratch scratch;
  if (bytes.empty()) return;
  const std::string_view rest = bytes.substr(1);
  const std::size_t length = rest.find('\n') + 1;
  std::string file = "\x93NUMPY";
  if (length > 0) file += {1, 0, static_cast<char>(length), static_cast<char>(length >> 8)};
  const std::filesystem::path path = scratch.write(file.append(rest));

  compare_readers(path, bytes.front());
  try {
    const auto orders = descent::io::read_orders(path);
    expect(!orders.empty() && orders.front().size() == orders.back().size(), "orders are whole");
  } catch (const descent::Error&) {  // The right answer to most inputs.
  }
}
