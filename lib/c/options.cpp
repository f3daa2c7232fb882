#include <cmath>
#include <optional>
#include <ranges>
#include <string>

#include "c/boundary.hpp"
#include "options/table.hpp"
#include "runtime/require.hpp"

namespace descent::c {
namespace {

/// Looks among names for one, and remembers the others for the error.
class Search {
 public:
  Search(std::string_view what, std::string_view wanted) : what_(what), wanted_(wanted) {}

  bool matches(std::string_view name) {
    known_.append(known_.empty() ? "" : ", ").append(name);
    return name == wanted_;
  }

  [[noreturn]] void fail() const {
    throw Error(std::string(what_) + " is \"" + std::string(wanted_) + "\"; it must be one of " +
                known_);
  }

 private:
  std::string_view what_;
  std::string_view wanted_;
  std::string known_;
};

const detail::Choice& find_choice(std::string_view name) {
  Search search("name", name);
  for (const detail::Option& option : detail::option_table()) {
    if (option.choice() != nullptr && search.matches(option.name)) return *option.choice();
  }
  search.fail();
}

void choose(Options& options, std::string_view name, std::string_view wanted) {
  const detail::Choice& choice = find_choice(name);
  Search search(name, wanted);
  for (const std::string_view alternative : choice.names()) {
    if (search.matches(alternative)) return (void)choice.choose(options, wanted);
  }
  search.fail();
}

detail::ValuePointer find_value(Options& options, std::string_view name, bool list) {
  Search search("name", name);
  std::optional<detail::ValuePointer> found;
  for (const detail::Option& option : detail::option_table()) {
    option.for_each_value(options, [&](const detail::NamedConstant& value) {
      if (value.is_list() == list && search.matches(option.full_name(value))) found = value.value;
    });
  }
  if (!found) search.fail();
  return *found;
}

template <class Member, class Number>
void assign(Member& member, std::string_view name, Number number) {
  const auto real = static_cast<double>(number);
  if constexpr (std::is_same_v<Member, bool>) {
    detail::require(real == 0 || real == 1, name, real, "0 or 1");
  } else if constexpr (std::is_integral_v<Member> && std::is_floating_point_v<Number>) {
    detail::require(real >= 0 && real < 0x1p64 && real == std::floor(real), name, real,
                    "a whole number, not negative and below 2^64");
  }
  member = static_cast<Member>(number);
}

template <class Member, class Number>
void assign(std::optional<Member>& member, std::string_view name, Number number) {
  Member value{};
  assign(value, name, number);
  member = value;
}

template <class Number>
descent_code set_number(descent_options* options, const char* name, Number number) {
  return guard([&] {
    const std::string_view wanted = &required(name, "name");
    std::visit(
        [&]<class Member>(Member* member) {
          if constexpr (!std::ranges::range<Member>) assign(*member, wanted, number);
        },
        find_value(required(options, "options").object, wanted, false));
  });
}

void set_list(Options& options, std::string_view name, std::span<const double> numbers) {
  std::visit(
      [&]<class Member>(Member* member) {
        if constexpr (std::ranges::range<Member>) {
          Member list(numbers.size());
          for (std::size_t i = 0; i < list.size(); ++i) assign(list[i], name, numbers[i]);
          *member = std::move(list);
        }
      },
      find_value(options, name, true));
}

}  // namespace
}  // namespace descent::c

namespace c = descent::c;

descent_code descent_options_create(descent_options** options) {
  return c::guard([&] {
    descent_options*& made = c::output(options, "options");
    made = new descent_options{};
  });
}

void descent_options_free(descent_options* options) { delete options; }

descent_code descent_options_choose(descent_options* options, const char* name,
                                    const char* choice) {
  return c::guard([&] {
    c::choose(c::required(options, "options").object, &c::required(name, "name"),
              &c::required(choice, "choice"));
  });
}

descent_code descent_options_set(descent_options* options, const char* name, double value) {
  return c::set_number(options, name, value);
}

descent_code descent_options_set_count(descent_options* options, const char* name, uint64_t value) {
  return c::set_number(options, name, value);
}

descent_code descent_options_set_list(descent_options* options, const char* name,
                                      const double* values, size_t count) {
  return c::guard([&] {
    c::set_list(c::required(options, "options").object, &c::required(name, "name"),
                c::array(values, count, "values"));
  });
}
