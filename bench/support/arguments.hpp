#pragma once

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

/// A command line of words and --name=NUMBER options. Anything wrong prints the usage and exits.
class Arguments {
 public:
  Arguments(int count, char** values, std::string_view usage)
      : left_(values + 1, values + count), usage_(usage) {}

  /// Takes an option away and returns its value.
  std::uint64_t take(const std::string& name, std::uint64_t value) {
    const std::string prefix = "--" + name + "=";
    std::erase_if(left_, [&](std::string_view word) {
      if (!word.starts_with(prefix)) return false;
      const char* last = word.data() + word.size();
      const auto [end, error] = std::from_chars(word.data() + prefix.size(), last, value);
      if (end != last || error != std::errc{}) refuse(std::string(word) + " needs a whole number");
      return true;
    });
    return value;
  }

  /// What is left once every option has been taken.
  [[nodiscard]] const std::vector<std::string>& words() const {
    for (const std::string& word : left_) {
      if (word == "--help") {
        std::cout << usage_;
        std::exit(0);
      }
      if (word.starts_with('-')) refuse("unknown option " + word);
    }
    return left_;
  }

  [[noreturn]] void refuse(const std::string& why) const {
    std::cerr << why << "\n\n" << usage_;
    std::exit(2);
  }

 private:
  std::vector<std::string> left_;
  std::string_view usage_;
};

}  // namespace bench
