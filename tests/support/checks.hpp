#pragma once

#include <cmath>
#include <cstddef>
#include <descent/error.hpp>
#include <functional>
#include <iomanip>
#include <limits>
#include <string>
#include <vector>

#include "support/catch.hpp"

namespace descent::test {

/// What references are computed in.
using Exact = long double;

template <class T>
inline constexpr Exact epsilon = std::numeric_limits<T>::epsilon();
template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();
template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();

/// A NaN is near nothing. Passing costs little, so it suits inner loops.
inline void require_near(const char* what, Exact got, Exact wanted, Exact bound) {
  const bool near = std::abs(got - wanted) <= bound;
  if (!near) {
    UNSCOPED_INFO(std::setprecision(17)
                  << what << " is " << got << ", not " << wanted << " +- " << bound);
  }
  REQUIRE(near);
}

/// Each entry within `tolerance` × (1 + its size).
template <class Got, class Wanted>
void require_close(const Got& got, const Wanted& wanted, Exact tolerance) {
  REQUIRE(got.size() == wanted.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    require_near("an entry", got[i], wanted[i], tolerance * (1 + std::abs(wanted[i])));
  }
}

/// A sum, and how far rounding in T can move it whatever the order of its terms.
template <class T>
class ExactSum {
 public:
  /// `error` is what the term may carry beyond a few roundings of its own.
  void add(Exact term, Exact error = 0) {
    value_ += term;
    size_ += std::abs(term);
    inherited_ += error;
    ++terms_;
  }

  [[nodiscard]] Exact value() const { return value_; }
  [[nodiscard]] Exact error() const { return inherited_ + (terms_ + 4) * epsilon<T> / 2 * size_; }
  void require(const char* what, Exact got) const { require_near(what, got, value_, error()); }

 private:
  Exact value_ = 0;
  Exact size_ = 0;
  Exact inherited_ = 0;
  std::size_t terms_ = 0;
};

/// The Error that `work` throws, or one that says there was none.
inline Error error_from(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error;
  }
  return Error("(no Error was thrown)");
}

/// `work` must throw an Error whose message has `words`.
inline void check_refused(const std::string& words, const std::function<void()>& work) {
  CHECK_THAT(error_from(work).what(), ContainsSubstring(words));
}

}  // namespace descent::test
