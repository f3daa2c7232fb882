#pragma once

#include <cstdlib>
#include <iostream>
#include <string_view>

/// Each target defines this.
void try_input(std::string_view bytes);

/// Stops the run, so that libFuzzer keeps the input.
inline void expect(bool holds, std::string_view property) {
  if (holds) return;
  std::cerr << "broken property: " << property << '\n';
  std::abort();
}
