#pragma once

#include <filesystem>

#include "support/catch.hpp"

namespace descent::test {

/// Other people's files, which are no part of the project. A case that reads them has the tag
/// [shared], and its program has a descent_shared_test() entry.
inline const std::filesystem::path shared_data = DESCENT_SOURCE_DIR "/../shared/data";

/// Catch2 2 cannot skip a case, so CTest looks for this warning.
inline bool have_shared_data() {
  const bool present = std::filesystem::exists(shared_data);
  if (!present) WARN("skipped: no shared data in " << shared_data);
  return present;
}

}  // namespace descent::test
