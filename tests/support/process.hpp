#pragma once

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include "support/catch.hpp"
#if __has_include(<catch2/interfaces/catch_interfaces_capture.hpp>)
#include <catch2/interfaces/catch_interfaces_capture.hpp>
#endif

// A test case that needs a fresh process starts this program again on itself. Its name must be
// free of commas and brackets, and its tag [native], since an emulator cannot do that.

namespace descent::test {

/// What run_again passed, or null in the first process.
inline const char* child_message() { return std::getenv("DESCENT_TEST_CHILD"); }

inline bool succeeded(pid_t child) {
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/// Whether the current test case passes in a new process. `setting` is one more NAME=value.
inline bool run_again(const std::string& message, std::string setting = "DESCENT_TEST_UNUSED=") {
  std::array<std::string, 5> words{"/proc/self/exe", Catch::getResultCapture().getCurrentTestName(),
                                   "-o", "/dev/null", "DESCENT_TEST_CHILD=" + message};
  const std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(),
                                       words[3].data(), nullptr};
  std::vector<char*> environment{words[4].data(), setting.data()};  // The first of a name wins.
  for (char** entry = environ; *entry != nullptr; ++entry) environment.push_back(*entry);
  environment.push_back(nullptr);
  pid_t child = 0;
  return posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(),
                     environment.data()) == 0 &&
         succeeded(child);
}

}  // namespace descent::test
