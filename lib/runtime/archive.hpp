#pragma once

#include <cstddef>
#include <cstdint>
#include <descent/options.hpp>
#include <ranges>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "runtime/function_ref.hpp"

namespace descent::detail {

/// What a checkpoint is of. The numbers are part of the format.
enum class Subject : std::uint8_t { trainer = 1, online = 2, stepper = 3 };

/// Carries state to or from a checkpoint, so that one list of fields serves for both.
/// docs/checkpoints.md gives the format.
class Archive {
 public:
  using Transfer = FunctionRef<void(Archive&)>;

  /// `precision` is the size of the subject's numbers.
  static std::vector<std::byte> save(Subject subject, std::size_t precision, const Options& options,
                                     Transfer transfer);

  /// Calls `transfer` twice: once to check everything, and only then to assign anything.
  static void restore(std::span<const std::byte> bytes, Subject subject, std::size_t precision,
                      const Options& options, Transfer transfer);

  static Options saved_options(std::span<const std::byte> bytes);

  /// Numbers, and arrays of them whose size the subject has already fixed.
  template <class... Fields>
  void fields(Fields&... values) {
    (field(values), ...);
  }

  /// A number that must be below `limit`.
  void bounded(std::uint64_t& value, std::uint64_t limit);

  /// Writes `own`, or returns what was written in its place. It assigns nothing.
  template <class Number>
  [[nodiscard]] Number exchange(Number own) {
    copy(&own, sizeof own, true);
    return own;
  }

  /// Throws Error, "the checkpoint is for other <what>", unless `same`.
  static void require_same(bool same, std::string_view what);

 private:
  enum class Mode { write, check, read };
  class OptionCoder;

  explicit Archive(Mode mode, std::span<const std::byte> input = {}) : mode_(mode), input_(input) {}
  static Archive open(std::span<const std::byte> bytes);

  template <class Field>
  void field(Field& value) {
    if constexpr (std::is_arithmetic_v<Field>) {
      static_assert(!std::is_same_v<Field, bool>, "Not every byte is a bool.");
      copy(&value, sizeof value, mode_ == Mode::read);
    } else {
      require_same(exchange<std::uint64_t>(value.size()) == value.size(), "sizes");
      copy(value.data(), value.size() * sizeof(*value.data()), mode_ == Mode::read);
    }
  }

  void copy(void* value, std::size_t size, bool assign);

  Mode mode_;
  std::span<const std::byte> input_;
  std::vector<std::byte> output_;
};

}  // namespace descent::detail
