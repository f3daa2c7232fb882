#include "fit/checkpoint_options.hpp"

#include <algorithm>
#include <descent/error.hpp>
#include <string>

#include "options/table.hpp"
#include "runtime/overloaded.hpp"

// Every value is stored as an array: a bool is a count, and an unset number has no entries.

namespace descent::detail {
namespace {

std::string field_name(std::string_view option) { return std::string("options.").append(option); }

template <class Number>
void write_numbers(Fields& fields, std::string_view name, const Number* first, std::size_t count) {
  fields.add(name, field_type<Number>(), std::as_bytes(std::span(first, count)));
}

void write_value(Fields& fields, std::string_view name, ValuePointer value) {
  match(
      value, [&](bool* on) { fields.add_count(name, *on ? 1 : 0); },
      [&](auto* number) { write_numbers(fields, name, number, 1); },
      [&]<class Number>(std::optional<Number>* number) {
        const Number held = number->value_or(0);
        write_numbers(fields, name, &held, *number ? 1 : 0);
      },
      [&]<class Number>(std::vector<Number>* list) {
        write_numbers(fields, name, list->data(), list->size());
      });
}

template <class Number>
Number read_number(const Field& field) {
  require_intact(field.type == field_type<Number>() && field.value.size() == sizeof(Number));
  return ByteReader(field.value).number<Number>();
}

void read_value(const Field& field, ValuePointer value) {
  match(
      value,
      [&](bool* on) {
        const auto count = read_number<std::uint64_t>(field);
        require_intact(count <= 1);
        *on = count == 1;
      },
      [&]<class Number>(Number* number) { *number = read_number<Number>(field); },
      [&]<class Number>(std::optional<Number>* number) {
        *number = field.value.empty() ? std::nullopt : std::optional(read_number<Number>(field));
      },
      [&]<class Number>(std::vector<Number>* list) {
        require_intact(field.type == field_type<Number>());
        list->clear();
        for (ByteReader reader(field.value); !reader.rest().empty();)
          list->push_back(reader.number<Number>());
      });
}

void write_option(const Option& option, const Options& options, Fields& fields) {
  if (const Choice* choice = option.choice())
    fields.add_text(field_name(option.name), choice->chosen(options));
  option.for_each_value(options, [&](const NamedConstant& value) {
    write_value(fields, field_name(option.full_name(value)), value.value);
  });
}

Fields option_fields(const Option& option, const Options& options) {
  Fields fields;
  write_option(option, options, fields);
  return fields;
}

/// The names, each followed by a space, of the fields that a reader must know. A new option's
/// default is how the library behaved without it, so only other values matter to an older reader.
std::string essential_fields(const Options& options) {
  std::string names;
  for (const Option& option : option_table()) {
    if (option.may_change_on_resume) continue;
    Options usual;
    if (const Choice* choice = option.choice();
        choice != nullptr && choice->chosen(options) != choice->chosen(usual)) {
      names.append(field_name(option.name)).append(" ");
      choice->choose(usual, choice->chosen(options));
    }
    const Fields defaults = option_fields(option, usual);
    const Fields own = option_fields(option, options);
    for (const Field& field : own.all()) {
      if (defaults.find(field.name) != field) names.append(field.name).append(" ");
    }
  }
  return names;
}

[[noreturn]] void refuse_unknown(std::string what) {
  // It is printed, and comes from a file.
  std::ranges::replace_if(what, [](char c) { return c < ' ' || c > '~'; }, '?');
  throw Error("the checkpoint needs a newer library: this one does not know " + what);
}

void require_known(std::string_view names, const Options& options) {
  Fields known;
  for (const Option& option : option_table()) write_option(option, options, known);
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(' '));
    if (!known.find(name)) refuse_unknown(std::string(name));
    names.remove_prefix(std::min(names.size(), name.size() + 1));
  }
}

}  // namespace

void write_options(const Options& options, Fields& fields) {
  for (const Option& option : option_table()) write_option(option, options, fields);
  fields.add_text("essential", essential_fields(options));
}

Options read_options(const Fields& fields) {
  Options options;
  for (const Option& option : option_table()) {
    const Choice* choice = option.choice();
    if (const auto saved = fields.find(field_name(option.name)); saved && choice != nullptr) {
      const std::string_view name = saved->text();
      if (name != choice->chosen(options) && !choice->choose(options, name) &&
          !option.may_change_on_resume) {
        refuse_unknown(std::string("the ").append(option.name).append(" ").append(name));
      }
    }
    option.for_each_value(options, [&](const NamedConstant& value) {
      if (const auto saved = fields.find(field_name(option.full_name(value))))
        read_value(*saved, value.value);
    });
  }
  if (const auto essential = fields.find("essential")) require_known(essential->text(), options);
  return options;
}

std::optional<std::string_view> first_conflict(const Options& saved, const Options& own) {
  for (const Option& option : option_table()) {
    if (!option.may_change_on_resume && option_fields(option, saved) != option_fields(option, own))
      return option.name;
  }
  return std::nullopt;
}

}  // namespace descent::detail
