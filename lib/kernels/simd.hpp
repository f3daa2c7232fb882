#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <xsimd/xsimd.hpp>

// The only file that knows which instruction set and which xsimd it is compiled for. Like all the
// kernels it lives in an anonymous namespace, so no wide code is shared between objects.

#define DESCENT_INLINE [[gnu::always_inline]] inline

namespace descent::detail {
namespace {

using std::size_t;
using Arch = DESCENT_ARCH;

template <class T>
using Vec = xsimd::batch<T, Arch>;

template <class T>
constexpr size_t lanes = Vec<T>::size;

constexpr size_t line_bytes = 64;

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr size_t registers = 32;
#else
constexpr size_t registers = 16;
#endif

// The compiler's view of a vector, for shuffles and integer work, which differ among xsimd
// versions.
template <class Lane>
struct Native {
  typedef Lane Type __attribute__((vector_size(sizeof(Vec<float>))));
};

template <class T>
using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
template <class T>
using Words = typename Native<Word<T>>::Type;

template <class T>
DESCENT_INLINE auto native(Vec<T> v) {
  return __builtin_bit_cast(typename Native<T>::Type, v.data);
}

template <class T>
DESCENT_INLINE Words<T> to_words(Vec<T> v) {
  return __builtin_bit_cast(Words<T>, v.data);
}

template <class T, class Bits>
DESCENT_INLINE Vec<T> from_bits(Bits bits) {
  return Vec<T>(__builtin_bit_cast(decltype(Vec<T>::data), bits));
}

template <class T>
DESCENT_INLINE Vec<T> splat(T value) {
  return Vec<T>(value);
}

template <class T>
DESCENT_INLINE Vec<T> zero() {
  return Vec<T>(T{0});
}

template <class T>
DESCENT_INLINE Vec<T> load(const T* from) {
  return Vec<T>::load_unaligned(from);
}

template <class T>
DESCENT_INLINE void store(T* to, Vec<T> v) {
  // Through a vector of T, which unlike an intrinsic's store cannot alias pointers and sizes.
  typedef T Unaligned __attribute__((vector_size(sizeof(v)), aligned(alignof(T))));  // NOLINT
  *reinterpret_cast<Unaligned*>(to) = native(v);
}

/// The vector whose lane i is value_at(i).
template <class T, class ValueAt>
DESCENT_INLINE Vec<T> make_vector(ValueAt value_at) {
  return [&]<size_t... Lane>(std::index_sequence<Lane...>) {
    return from_bits<T>(typename Native<T>::Type{value_at(Lane)...});
  }(std::make_index_sequence<lanes<T>>{});
}

/// As many values as a vector of doubles holds.
template <class T>
DESCENT_INLINE Vec<double> load_widened(const T* from) {
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 4) return Vec<double>(_mm512_cvtps_pd(_mm256_loadu_ps(from)));
#elif defined(__AVX2__)
  if constexpr (sizeof(T) == 4) return Vec<double>(_mm256_cvtps_pd(_mm_loadu_ps(from)));
#endif
  if constexpr (sizeof(T) == 8) return load(from);
  return make_vector<double>([&](size_t lane) { return double{from[lane]}; });
}

// xsimd only estimates float quotients and roots on NEON.
template <class T>
DESCENT_INLINE Vec<T> divide(Vec<T> a, Vec<T> b) {
  return from_bits<T>(native(a) / native(b));
}

template <class T>
DESCENT_INLINE Vec<T> root(Vec<T> v) {
#ifdef __aarch64__
  if constexpr (sizeof(T) == 4) return Vec<T>(vsqrtq_f32(v));
#endif
  return xsimd::sqrt(v);
}

template <class T>
DESCENT_INLINE Vec<T> clamp(Vec<T> v, Vec<T> bound) {
  return xsimd::min(xsimd::max(v, -bound), bound);
}

/// As clamp, but a NaN passes through, whatever xsimd's min and max make of one.
template <class T>
DESCENT_INLINE Vec<T> within(Vec<T> v, T bound) {
  const auto low = native(splat(-bound));
  const auto high = native(splat(bound));
  const auto raised = low > native(v) ? low : native(v);
  return from_bits<T>(high < raised ? high : raised);
}

DESCENT_INLINE size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

/// Access to a whole vector. UpdateLoop bodies take this or a Part, so each is written once.
template <class T>
struct Whole {
  DESCENT_INLINE Vec<T> read(const T* from) const { return load(from); }
  DESCENT_INLINE void write(T* to, Vec<T> v) const { store(to, v); }
  DESCENT_INLINE Vec<T> keep(Vec<T> v) const { return v; }
  DESCENT_INLINE bool has(size_t /*lane*/) const { return true; }
};

/// Access to the first lanes of a vector. The rest read as zero, and their memory is not touched.
template <class T>
class Part {
 public:
  DESCENT_INLINE explicit Part(size_t count)
      : count_(count), mask_(first_lanes(count, std::make_index_sequence<lanes<T>>{})) {}

  DESCENT_INLINE Vec<T> read(const T* from) const {
#if defined(__AVX512F__)
    const auto bits = static_cast<__mmask16>((1U << count_) - 1);
    if constexpr (sizeof(T) == 4) return Vec<T>(_mm512_maskz_loadu_ps(bits, from));
    if constexpr (sizeof(T) == 8) return Vec<T>(_mm512_maskz_loadu_pd(__mmask8(bits), from));
#elif defined(__AVX2__)
    const auto bits = __builtin_bit_cast(__m256i, mask_);
    if constexpr (sizeof(T) == 4) return Vec<T>(_mm256_maskload_ps(from, bits));
    if constexpr (sizeof(T) == 8) return Vec<T>(_mm256_maskload_pd(from, bits));
#else
    typename Native<T>::Type v{};
    for (size_t i = 0; i < lanes<T>; ++i) {
      if (i < count_) v[i] = from[i];
    }
    return from_bits<T>(v);
#endif
  }

  // Masked stores are slower than this on AMD.
  DESCENT_INLINE void write(T* to, Vec<T> v) const {
    for (size_t i = 0; i < lanes<T>; ++i) {
      if (i < count_) to[i] = native(v)[i];
    }
  }

  DESCENT_INLINE Vec<T> keep(Vec<T> v) const { return from_bits<T>(to_words(v) & mask_); }
  DESCENT_INLINE bool has(size_t lane) const { return lane < count_; }

 private:
  template <size_t... Lane>
  DESCENT_INLINE static Words<T> first_lanes(size_t count, std::index_sequence<Lane...> /*all*/) {
    return __builtin_bit_cast(Words<T>, Words<T>{Lane...} < static_cast<Word<T>>(count));
  }

  size_t count_;
  Words<T> mask_;
};

/// Calls body(offset, access) for each vector of `count` elements.
template <class T, class Body>
DESCENT_INLINE void for_each_vector(size_t count, Body body) {
  size_t at = 0;
  for (; at + lanes<T> <= count; at += lanes<T>) body(at, Whole<T>{});
  if (at < count) body(at, Part<T>(count - at));
}

template <size_t N>
using Size = std::integral_constant<size_t, N>;

/// Covers [first, last) by calls of body(start, Size<N>), for N = Most and then its halves.
/// A larger `Ratio` between the sizes makes less code.
template <size_t Most, size_t Ratio = 2, class Body>
DESCENT_INLINE void for_each_group(size_t first, size_t last, Body body) {
  for (; first + Most <= last; first += Most) body(first, Size<Most>{});
  if constexpr (Most > 1) {
    if (first < last) for_each_group<(Most + Ratio - 1) / Ratio, Ratio>(first, last, body);
  }
}

/// Lane i is lane Source::of(i) of a followed by b.
template <class Source, class T, size_t... Lane>
DESCENT_INLINE Vec<T> permute(Vec<T> a, Vec<T> b, std::index_sequence<Lane...> /*all*/) {
  return from_bits<T>(__builtin_shufflevector(native(a), native(b), Source::of(Lane)...));
}

/// Of each pair of Width-lane blocks in a and in b, takes the first (Half 0) or second (Half 1).
template <size_t Width, size_t Half, class T>
DESCENT_INLINE Vec<T> interleave(Vec<T> a, Vec<T> b) {
  struct Source {
    static constexpr size_t of(size_t lane) {
      return (lane & ~Width) + Half * Width + ((lane & Width) != 0 ? lanes<T> : 0);
    }
  };
  return permute<Source>(a, b, std::make_index_sequence<lanes<T>>{});
}

/// Swaps each pair of Width-lane blocks.
template <size_t Width, class T>
DESCENT_INLINE Vec<T> swap_blocks(Vec<T> v) {
  struct Source {
    static constexpr size_t of(size_t lane) { return lane ^ Width; }
  };
  return permute<Source>(v, v, std::make_index_sequence<lanes<T>>{});
}

/// Transposes a square of vectors in place.
template <class T, size_t Width = 1>
DESCENT_INLINE void transpose(Vec<T>* square) {
  for (size_t i = 0; i < lanes<T>; ++i) {
    if ((i & Width) != 0) continue;
    const Vec<T> a = square[i];
    square[i] = interleave<Width, 0>(a, square[i + Width]);
    square[i + Width] = interleave<Width, 1>(a, square[i + Width]);
  }
  if constexpr (2 * Width < lanes<T>) transpose<T, 2 * Width>(square);
}

/// Lane i is the sum of the lanes of v[i mod N], for N a power of two up to the lanes. Summing
/// vectors together costs two shuffles each, however wide they are.
template <size_t N, size_t Width = 1, class T>
DESCENT_INLINE Vec<T> sum_each(const Vec<T>* v) {
  if constexpr (Width == lanes<T>) {
    return v[0];
  } else if constexpr (N == 1) {
    const Vec<T> folded = v[0] + swap_blocks<Width>(v[0]);
    return sum_each<1, 2 * Width>(&folded);
  } else {
    Vec<T> folded[N / 2];
    for (size_t i = 0; i < N / 2; ++i) {
      folded[i] = interleave<Width, 0>(v[2 * i], v[2 * i + 1]) +
                  interleave<Width, 1>(v[2 * i], v[2 * i + 1]);
    }
    return sum_each<N / 2, 2 * Width>(folded);
  }
}

template <class T>
DESCENT_INLINE T sum(Vec<T> v) {
  return native(sum_each<1>(&v))[0];
}

/// out[i] = the sum of the lanes of v[i]. It writes whole vectors, so `out` needs room to spare.
template <size_t N, class T>
DESCENT_INLINE void store_sums(const Vec<T>* v, T* out) {
  constexpr size_t group = N >= lanes<T> ? lanes<T> : N >= 8 ? 8 : N >= 4 ? 4 : N >= 2 ? 2 : 1;
  store(out, sum_each<group>(v));
  if constexpr (N > group) store_sums<N - group>(v + group, out + group);
}

/// totals[i × apart] += the sum of the lanes of v[i], in double.
template <size_t N, class T>
DESCENT_INLINE void add_sums(const Vec<T>* v, double* totals, size_t apart = 1) {
  constexpr size_t power_of_two = N == 3 ? 4 : N;
  Vec<T> all[power_of_two];
  for (size_t i = 0; i < power_of_two; ++i) all[i] = v[i < N ? i : 0];
  T sums[power_of_two + lanes<T>];
  store_sums<power_of_two>(all, sums);
  for (size_t i = 0; i < N; ++i) totals[i * apart] += sums[i];
}

}  // namespace
}  // namespace descent::detail
