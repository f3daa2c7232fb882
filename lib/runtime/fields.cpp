#include "runtime/fields.hpp"

#include <algorithm>
#include <bit>
#include <descent/error.hpp>
#include <stdexcept>
#include <string>

namespace descent::detail {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(std::size_t) == 8);

std::string_view as_characters(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Field next_field(ByteReader& reader) {
  const std::string_view name = as_characters(reader.take(reader.number<std::uint8_t>()));
  const auto type = reader.number<FieldType>();
  return {name, type, reader.take(reader.number<std::uint64_t>())};
}

}  // namespace

void require_intact(bool intact) {
  if (!intact) throw Error("the checkpoint is damaged: it was truncated or altered");
}

ByteSpan ByteReader::take(std::uint64_t count, std::size_t size_of_each) {
  require_intact(count <= rest_.size() / size_of_each);
  const ByteSpan taken = rest_.first(count * size_of_each);
  rest_ = rest_.subspan(taken.size());
  return taken;
}

void append_bytes(std::vector<std::byte>& bytes, const void* first, std::size_t size) {
  if (size == 0) return;
  bytes.resize(bytes.size() + size);
  std::memcpy(&bytes[bytes.size() - size], first, size);
}

std::string_view Field::text() const {
  require_intact(type == FieldType::text);
  return as_characters(value);
}

bool Field::operator==(const Field& other) const {
  return name == other.name && type == other.type && std::ranges::equal(value, other.value);
}

Fields::Fields(ByteSpan bytes) : bytes_(bytes.begin(), bytes.end()) {
  for (ByteReader reader(bytes_); !reader.rest().empty();) next_field(reader);
}

void Fields::add(std::string_view name, FieldType type, ByteSpan value) {
  const auto name_size = static_cast<std::uint8_t>(name.size());
  if (name_size != name.size() || find(name)) {
    throw std::logic_error(std::string("a field's name is taken or too long: ").append(name));
  }
  const std::uint64_t size = value.size();
  append_bytes(bytes_, &name_size, sizeof name_size);
  append_bytes(bytes_, name.data(), name.size());
  append_bytes(bytes_, &type, sizeof type);
  append_bytes(bytes_, &size, sizeof size);
  append_bytes(bytes_, value.data(), value.size());
}

void Fields::add_text(std::string_view name, std::string_view text) {
  add(name, FieldType::text, std::as_bytes(std::span(text)));
}

void Fields::add_count(std::string_view name, std::uint64_t count) {
  add(name, FieldType::uint64, std::as_bytes(std::span(&count, 1)));
}

std::optional<Field> Fields::find(std::string_view name) const {
  for (ByteReader reader(bytes_); !reader.rest().empty();) {
    if (const Field field = next_field(reader); field.name == name) return field;
  }
  return std::nullopt;
}

std::vector<Field> Fields::all() const {
  std::vector<Field> fields;
  for (ByteReader reader(bytes_); !reader.rest().empty();) fields.push_back(next_field(reader));
  return fields;
}

}  // namespace descent::detail
