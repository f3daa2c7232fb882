#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

/// A command line of words and --name=VALUE options. Anything wrong prints the usage and exits.
class Arguments {
 public:
  Arguments(int count, char** values, std::string_view usage)
      : left_(values + 1, values + count), usage_(usage) {}

  /// Takes an option away and returns its value.
  std::uint64_t take(const std::string& name, std::uint64_t value) { return take_as(name, value); }

  template <class Value>
  Value take_as(const std::string& name, Value value) {
    const std::string prefix = "--" + name + "=";
    std::erase_if(left_, [&](std::string_view word) {
      if (!word.starts_with(prefix)) return false;
      word.remove_prefix(prefix.size());
      if constexpr (std::same_as<Value, std::string>) {
        value = word;
      } else {
        const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
        if (end != word.end() || error != std::errc{})
          refuse(prefix + (std::integral<Value> ? " needs a whole number" : " needs a number"));
      }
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
