#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "runtime/fields.hpp"
#include "runtime/function_ref.hpp"

namespace descent::detail {

/// Carries state to or from tagged fields, so that one list of them serves for both. A value is a
/// number, or an array whose size its owner has already fixed. Names are part of the format.
class Archive {
 public:
  using Transfer = FunctionRef<void(Archive&)>;

  static void write(Fields& fields, Transfer transfer);

  /// Calls `transfer` twice: once to check everything, and only then to assign anything. Fields
  /// that it does not ask for are ignored.
  static void read(const Fields& fields, Transfer transfer);

  /// A value that every checkpoint has.
  template <class Value>
  void field(std::string_view name, Value& value) {
    carry(name, slot_of(value), mode_ == Mode::read);
  }

  /// A number that must be below `limit`.
  void bounded(std::string_view name, std::uint64_t& value, std::uint64_t limit);

  /// Fields that a checkpoint may lack: they are newer than the format, or no part of its promise.
  /// They are written if `present`. They are read only if all of them fit, and `present` says so.
  void optional(bool& present, Transfer transfer);

  /// Fields whose names start with `prefix`, so that several owners may use the same ones.
  void within(std::string_view prefix, Transfer transfer);

  /// Writes `own`, or returns what was written in its place. It assigns nothing.
  template <class Value>
  [[nodiscard]] Value exchange(std::string_view name, Value own) {
    carry(name, slot_of(own), true);
    return own;
  }

  template <class Number>
  [[nodiscard]] bool matches(std::string_view name, Number own) {
    return exchange(name, own) == own;
  }

  /// Throws Error, "the checkpoint is for other <what>", unless `same`.
  static void require_same(bool same, std::string_view what);

 private:
  enum class Mode { write, probe, check, read };

  struct Slot {
    FieldType type;
    std::span<std::byte> bytes;
  };

  Archive(Mode mode, const Fields* input, Fields* output)
      : mode_(mode), input_(input), output_(output) {}

  template <class Value>
  static Slot slot_of(Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      return {field_type<Value>(), std::as_writable_bytes(std::span(&value, 1))};
    } else {
      return {field_type<std::remove_reference_t<decltype(*value.data())>>(),
              std::as_writable_bytes(std::span(value.data(), value.size()))};
    }
  }

  void carry(std::string_view own_name, Slot slot, bool assign);

  Mode mode_;
  const Fields* input_;
  Fields* output_;
  std::string prefix_;
  bool all_fit_ = true;  ///< What a probe finds, where a check would throw.
};

}  // namespace descent::detail
