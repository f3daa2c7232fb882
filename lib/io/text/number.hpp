#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>

#include "io/text/cell.hpp"

// Numbers are most of the time that reading takes. This reads the usual ones in about half the
// time of std::from_chars, with either decimal mark, and leaves the rest to it.

namespace descent::io {

/// Bytes past the text that must be readable.
inline constexpr std::size_t quick_number_overread = 8;

namespace quick {

/// 5^27 is the last power of five that fits 64 bits.
inline constexpr int widest_exponent = 27;

/// A power of ten as `bits` × 2^`shift`, rounded down, with the top bit set.
struct Power {
  std::uint64_t bits;
  int shift;
};

inline constexpr auto powers_of_ten = [] {
  std::array<Power, 2 * widest_exponent + 1> powers{};
  std::uint64_t five = 1;
  for (int k = 0; k <= widest_exponent; ++k, five *= 5) {
    const int width = 64 - std::countl_zero(five);
    powers[widest_exponent - k] = {
        static_cast<std::uint64_t>((__uint128_t{1} << (63 + width)) / five), -63 - width - k};
    powers[widest_exponent + k] = {five << (64 - width), width - 64 + k};
  }
  return powers;
}();

/// The bits of the double nearest to mantissa × 10^exponent, by Eisel and Lemire's method. Returns
/// false if that lies so near the middle of two doubles that the rounded power cannot tell.
inline bool scale(std::uint64_t mantissa, int exponent, std::uint64_t& bits) {
  const Power power = powers_of_ten[widest_exponent + exponent];
  const int zeros = std::countl_zero(mantissa | 1);
  auto top = static_cast<std::uint64_t>((__uint128_t{mantissa << zeros} * power.bits) >> 64);
  const int spare = static_cast<int>(~top >> 63);
  top <<= spare;  // Now less than 4 below the true product, with 11 bits to round away.
  const int biased = 1023 + 127 + power.shift - zeros - spare;
  // The mantissa's top bit, and any carry from rounding, add to the exponent.
  bits = (static_cast<std::uint64_t>(biased - 1) << 52) + (((top >> 10) + 1) >> 1);
  bits = mantissa == 0 ? 0 : bits;
  return 0x400 - (top & 0x7ff) > 4;
}

/// Appends the digits at `at` to `number`, eight at a time, and moves past them.
inline void take_digits(const char*& at, std::uint64_t& number) {
  static constexpr std::array<std::uint32_t, 9> tens = {
      1, 10, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};
  constexpr std::uint64_t each = 0x0101010101010101;
  const auto value_of = [](std::uint64_t digits) {  // Joins pairs, then fours, then all.
    digits = (digits * (10 * 0x100 + 1) >> 8) & 0x00ff00ff00ff00ff;
    digits = (digits * (100 * 0x10000 + 1) >> 16) & 0x0000ffff0000ffff;
    return digits * (10'000 * 0x100000000 + 1) >> 32;
  };
  for (;; at += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, at, sizeof word);
    if constexpr (std::endian::native == std::endian::big) word = __builtin_bswap64(word);
    word ^= '0' * each;
    const std::uint64_t others = (word | (word + (0x80 - 10) * each)) & (0x80 * each);
    if (others != 0) {
      const int count = std::countr_zero(others) / 8;
      number = number * tens[count] + value_of(word << 8 << (56 - 8 * count));
      at += count;
      return;
    }
    number = number * tens[8] + value_of(word);
  }
}

/// Whether the digits from `at` to `end`, a mark and leading zeros aside, surely fit 64 bits.
inline bool fits(const char* at, const char* end) {
  while (at != end && (*at == '0' || !is_digit(*at))) ++at;
  return end - at <= 19;
}

}  // namespace quick

/// Reads a plain number at `at`, correctly rounded, from text that ends with a line end at `end`.
/// Returns what follows the number, or null to leave the cell to read_cell().
[[gnu::always_inline]] inline const char* quick_number(const char* at, const char* end, char mark,
                                                       double& value) {
  const char* first = at;
  const bool negative = *at == '-';
  at += negative ? 1 : 0;
  const auto with_sign = [=](std::uint64_t bits) {
    return std::bit_cast<double>(bits | std::uint64_t{negative} << 63);
  };
  const char* start = at;
  std::uint64_t mantissa = 0;
  quick::take_digits(at, mantissa);
  std::ptrdiff_t digits = at - start;
  std::ptrdiff_t exponent = 0;
  if (*at == mark && mark != unknown_mark) {
    const char* fraction = ++at;
    quick::take_digits(at, mantissa);
    exponent = fraction - at;
    digits -= exponent;
  } else if (digits > 0 && digits <= 18 && (*at | 0x20) != 'e') {
    const auto size = static_cast<double>(static_cast<std::int64_t>(mantissa));
    value = with_sign(std::bit_cast<std::uint64_t>(size));
    return at;
  }
  if (digits == 0) return nullptr;
  bool simple = digits <= 19 || quick::fits(start, at);

  if ((*at | 0x20) == 'e') {
    const bool down = at[1] == '-';
    at += down || at[1] == '+' ? 2 : 1;
    const char* power = at;
    std::uint64_t size = 0;
    quick::take_digits(at, size);
    if (at == power || at - power > 4) return nullptr;
    exponent += down ? -static_cast<int>(size) : static_cast<int>(size);
  }

  std::uint64_t bits = 0;
  simple = simple && exponent >= -quick::widest_exponent && exponent <= quick::widest_exponent;
  if (simple && quick::scale(mantissa, static_cast<int>(exponent), bits)) {
    value = with_sign(bits);
    return at;
  }
  if (mark != '.') return nullptr;
  const auto parsed = std::from_chars(first, end, value);
  return parsed.ec == std::errc{} ? parsed.ptr : nullptr;
}

}  // namespace descent::io
