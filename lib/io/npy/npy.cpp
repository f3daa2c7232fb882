#include "io/npy/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <descent/error.hpp>
#include <descent/io/format.hpp>
#include <limits>
#include <optional>

#include "io/encoding.hpp"
#include "io/strings.hpp"

namespace descent::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    double size = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
    if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
    return bits >> 15 != 0 ? -size : size;
  }
};

template <class Stored>
void convert_from(const char* stored, bool swapped, std::size_t count, double* into,
                  std::size_t step) {
  for (std::size_t i = 0; i < count; ++i) {
    std::array<char, sizeof(Stored)> bytes;
    std::memcpy(bytes.data(), stored + i * sizeof(Stored), sizeof(Stored));
    if (swapped) std::ranges::reverse(bytes);
    Stored value;
    std::memcpy(&value, bytes.data(), sizeof(Stored));
    into[i * step] = static_cast<double>(value);
  }
}

struct Type {
  char kind;
  std::size_t bytes;
  void (*convert)(const char*, bool, std::size_t, double*, std::size_t);
};

template <class Stored>
constexpr Type type(char kind) {
  return {kind, sizeof(Stored), convert_from<Stored>};
}

constexpr std::array types = {
    type<double>('f'),        type<float>('f'),         type<Half>('f'),
    type<long double>('f'),   type<std::int8_t>('i'),   type<std::int16_t>('i'),
    type<std::int32_t>('i'),  type<std::int64_t>('i'),  type<std::uint8_t>('u'),
    type<std::uint16_t>('u'), type<std::uint32_t>('u'), type<std::uint64_t>('u'),
    type<std::uint8_t>('b')};

const Type* find_type(const NpyArray& array) {
  const auto* found = std::ranges::find_if(types, [&](const Type& candidate) {
    return candidate.kind == array.kind && candidate.bytes == array.item_bytes;
  });
  return found == types.end() ? nullptr : found;
}

// The header is a Python dictionary. This is it without spaces, and with one kind of quote.
std::string compact(std::string header) {
  std::erase_if(header, [](char byte) { return byte == ' ' || byte == '\n' || byte == '\t'; });
  std::ranges::replace(header, '"', '\'');
  return header;
}

std::string_view after(std::string_view header, std::string_view key) {
  const std::size_t found = header.find(key);
  return found == std::string_view::npos ? "" : header.substr(found + key.size());
}

std::optional<std::size_t> take_size(std::string_view& text) {
  std::size_t size = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), size);
  if (parsed.ec != std::errc{}) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(parsed.ptr - text.data()));
  return size;
}

bool parse_shape(std::string_view text, NpyArray& array) {
  while (const auto size = take_size(text)) {
    array.shape.push_back(*size);
    if (text.starts_with('L')) text.remove_prefix(1);  // As Python 2 wrote it.
    if (text.starts_with(',')) text.remove_prefix(1);
  }
  return text.starts_with(')');
}

bool parse_type(std::string_view text, NpyArray& array) {
  if (text.size() < 3 || !std::string_view("<>|=").contains(text[0])) {
    return false;
  }
  array.swapped = (text[0] == '<' || text[0] == '>') && text[0] != native_order;
  array.kind = text[1];
  text.remove_prefix(2);
  array.item_bytes = take_size(text).value_or(0);
  return text.empty() && find_type(array) != nullptr;
}

void require_exact_size(const File& file, const NpyArray& array) {
  std::uint64_t bytes = array.item_bytes;
  bool overflow = false;
  for (const std::size_t size : array.shape)
    overflow |= __builtin_mul_overflow(bytes, size, &bytes);
  const std::uint64_t held = file.size() - array.offset;
  if (overflow || held < bytes) {
    throw Error(file.name() + " is cut short: it has " + counted(held, "byte") +
                " of values, fewer than its header promises");
  }
  if (held > bytes) {
    throw Error(file.name() + " has " + counted(held - bytes, "byte") +
                " after its array; save one array to a file");
  }
}

}  // namespace

void NpyArray::convert(const char* stored, std::size_t count, double* into,
                       std::size_t step) const {
  find_type(*this)->convert(stored, swapped, count, into, step);
}

void NpyArray::read_rows(const File& file, std::size_t first, std::size_t count, void* into) const {
  if (!column_major) {
    file.read(offset + first * shape[1] * item_bytes, into, count * shape[1] * item_bytes);
    return;
  }
  for (std::size_t j = 0; j < shape[1]; ++j) {
    file.read(offset + (j * shape[0] + first) * item_bytes,
              static_cast<char*>(into) + j * count * item_bytes, count * item_bytes);
  }
}

std::size_t NpyArray::rows_per_read() const {
  const std::size_t rows = rows_per_chunk(shape[1] * sizeof(double));
  return column_major ? std::max(rows, std::min<std::size_t>(4 * rows, 1024)) : rows;
}

bool is_npy(const File& file) { return file.read(0, magic.size()) == magic; }

NpyArray read_npy_header(const File& file) {
  const auto refusal = [&](const std::string& why) { return Error(file.name() + ' ' + why); };
  if (!is_npy(file)) throw refusal("is not a .npy file");
  const std::string start = file.read(magic.size(), 6);
  if (start.size() < 6) throw refusal("is cut short inside its .npy header");
  if (start[0] < 1 || start[0] > 3) throw refusal("has an unknown .npy version");

  const std::size_t length_bytes = start[0] == 1 ? 2 : 4;
  std::size_t length = 0;
  for (std::size_t k = 0; k < length_bytes; ++k) {
    length |= std::size_t{static_cast<unsigned char>(start[2 + k])} << (8 * k);
  }
  if (length > max_npy_header_bytes) throw refusal("has a .npy header over the limit of 64 KiB");
  NpyArray array{.offset = magic.size() + 2 + length_bytes + length};
  if (array.offset > file.size()) throw refusal("is cut short inside its .npy header");

  const std::string header = compact(file.read(array.offset - length, length));
  if (!after(header, "'descr':[").empty()) {
    throw refusal("holds a structured array; save a plain 2-D array of numbers");
  }
  std::string_view type_name = after(header, "'descr':'");
  type_name = type_name.substr(0, type_name.find('\''));
  const std::string_view order = after(header, "'fortran_order':");
  array.column_major = order.starts_with("True");
  if (type_name.empty() || (!array.column_major && !order.starts_with("False")) ||
      !parse_shape(after(header, "'shape':("), array)) {
    throw refusal("has a damaged .npy header");
  }
  if (!parse_type(type_name, array)) {
    throw refusal("holds values of type " + quote(type_name) + ", not real numbers or integers");
  }
  require_exact_size(file, array);
  return array;
}

std::string npy_header(std::size_t item_bytes, std::size_t rows, std::size_t columns) {
  constexpr std::size_t total = 128;  // A multiple of 64, and room for any two sizes.
  constexpr char length = total - magic.size() - 4;
  std::string header(magic);
  header += {1, 0, length, 0};
  header += std::string("{'descr': '") + native_order + 'f' + std::to_string(item_bytes) +
            "', 'fortran_order': False, 'shape': (" + std::to_string(rows) + ", " +
            std::to_string(columns) + "), }";
  header.resize(total - 1, ' ');
  return header + '\n';
}

}  // namespace descent::io
