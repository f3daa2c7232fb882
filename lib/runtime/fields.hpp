#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace descent::detail {

using ByteSpan = std::span<const std::byte>;

/// Throws Error, "the checkpoint is damaged", unless `intact`.
void require_intact(bool intact);

/// Takes bytes from the front of a checkpoint. Running out of them is damage.
class ByteReader {
 public:
  explicit ByteReader(ByteSpan bytes) : rest_(bytes) {}

  [[nodiscard]] ByteSpan rest() const { return rest_; }
  ByteSpan take(std::uint64_t count, std::size_t size_of_each = 1);

  template <class Number>
  Number number() {
    Number value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

 private:
  ByteSpan rest_;
};

void append_bytes(std::vector<std::byte>& bytes, const void* first, std::size_t size);

/// What a field's value is an array of. The numbers are part of the format.
enum class FieldType : std::uint8_t { text = 1, uint64 = 2, float32 = 3, float64 = 4 };

template <class Element>
consteval FieldType field_type() {
  if constexpr (std::same_as<Element, char>) {
    return FieldType::text;
  } else if constexpr (std::same_as<Element, float>) {
    return FieldType::float32;
  } else if constexpr (std::same_as<Element, double>) {
    return FieldType::float64;
  } else {
    static_assert(std::unsigned_integral<Element> && sizeof(Element) == 8,
                  "Fields hold text, floats, doubles and 64-bit counts.");
    return FieldType::uint64;
  }
}

/// A view of one of some Fields.
struct Field {
  std::string_view name;
  FieldType type;
  ByteSpan value;

  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] bool operator==(const Field& other) const;
};

/// Named, typed values, held as they are stored. docs/checkpoints.md gives the layout.
class Fields {
 public:
  Fields() = default;

  /// Throws Error unless the bytes are whole fields.
  explicit Fields(ByteSpan bytes);

  /// The name must be new.
  void add(std::string_view name, FieldType type, ByteSpan value);
  void add_text(std::string_view name, std::string_view text);
  void add_count(std::string_view name, std::uint64_t count);

  [[nodiscard]] std::optional<Field> find(std::string_view name) const;
  [[nodiscard]] std::vector<Field> all() const;
  [[nodiscard]] ByteSpan bytes() const { return bytes_; }
  [[nodiscard]] bool operator==(const Fields&) const = default;

 private:
  std::vector<std::byte> bytes_;
};

}  // namespace descent::detail
