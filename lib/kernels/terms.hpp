#pragma once

#include "kernels/losses.hpp"

namespace descent::detail {
namespace {

/// Lane by lane sums of weighted losses and slopes.
template <class T>
struct Totals {
  Vec<T> values = zero<T>();
  Vec<T> slopes = zero<T>();
};

/// Turns a block's margins into weighted slopes, and adds up what needs no X.
template <class T>
struct RowTerms {
  const T* targets;
  const T* weights;
  T* curvatures;
  LossSpec<T> spec;
  const T* offsets;

  /// Whether there are targets and nothing else, so that a loop need not test for each.
  [[nodiscard]] DESCENT_INLINE bool plain() const {
    return targets != nullptr && weights == nullptr && curvatures == nullptr &&
           offsets == nullptr && !spec.proportions;
  }

  /// Adds one vector of rows to the totals, and returns its slopes.
  template <bool Plain, class LossFunction, class Access>
  DESCENT_INLINE Vec<T> add(LossFunction loss, size_t row, Access access, Vec<T> margins,
                            Totals<T>& totals) const {
    const Vec<T> z =
        access.keep(Plain || offsets == nullptr ? margins : margins + access.read(offsets + row));
    const Vec<T> y = !Plain && targets == nullptr
                         ? zero<T>()
                         : access.read(targets + row) - splat(spec.target_centre);
    const auto weighted = [&](Vec<T> term) {
      if (Plain || weights == nullptr) return access.keep(term);
      // A row without weight counts for nothing, even if its term overflowed.
      const Vec<T> weight = access.read(weights + row) * splat(spec.weight_scale);
      return xsimd::select(weight > zero<T>(), weight * term, zero<T>());
    };
    const Vec<T> value = weighted([&] {
      if constexpr (!Plain && requires { loss.proportion_value(z, y); }) {
        if (spec.proportions) return loss.proportion_value(z, y);
      }
      return loss.value(z, y);
    }());
    const Vec<T> slope = weighted(loss.slope(z, y));
    if (!Plain && curvatures != nullptr) store(curvatures + row, weighted(loss.curvature(z, y)));
    totals.values += value;
    totals.slopes += slope;
    return slope;
  }
};

/// Adds `count` rows from `first`, replacing their margins in z by slopes, padded with zeros.
/// Unless they are plain, they must fill whole vectors.
template <bool Plain, class T, class LossFunction>
[[gnu::flatten, gnu::noinline]] void add_terms(const RowTerms<T>& shared, LossFunction loss,
                                               size_t first, size_t count, T* z,
                                               Totals<T>& totals) {
  const RowTerms<T> terms = shared;  // Stores to z cannot seem to change a copy.
  Totals<T> own;
  size_t done = 0;
  if constexpr (Plain && requires { typename LossFunction::Sum; }) {
    for (size_t left = count / lanes<T>; left != 0;) {
      typename LossFunction::Sum values;
      for (size_t i = 0; i < values.most && left != 0; ++i, --left, done += lanes<T>) {
        const Vec<T> y = load(terms.targets + first + done) - splat(terms.spec.target_centre);
        const Vec<T> slope = loss.slope(load(z + done), y);
        values.add(load(z + done), y);
        own.slopes += slope;
        store(z + done, slope);
      }
      own.values += values.total();
    }
  }
  if constexpr (Plain) {
    for_each_vector<T>(count - done, [&](size_t at, auto access) {
      T* margins = z + done + at;
      store(margins, terms.template add<true>(loss, first + done + at, access, load(margins), own));
    });
  } else {
    for (; done < count; done += lanes<T>)
      store(z + done,
            terms.template add<false>(loss, first + done, Whole<T>{}, load(z + done), own));
  }
  totals.values += own.values;
  totals.slopes += own.slopes;
}

/// The last rows of a block as a whole vector, in which the others have no weight. That spares each
/// loss a second copy of its loop.
template <class T>
class LastRows {
 public:
  DESCENT_INLINE LastRows(const RowTerms<T>& terms, size_t first, size_t count, T* z)
      : terms_(terms) {
    const Part<T> access(count);
    const auto copy = [&](const T* from, T* room) -> const T* {
      if (from == nullptr) return nullptr;
      store(room, access.read(from + first));
      return room;
    };
    terms_.targets = copy(terms.targets, targets_);
    terms_.offsets = copy(terms.offsets, offsets_);
    if (copy(terms.weights, weights_) == nullptr) {
      store(weights_, access.keep(splat(T{1})));
      terms_.spec.weight_scale = 1;
    }
    terms_.weights = weights_;
    if (terms.curvatures != nullptr) terms_.curvatures += first;
    store(z, access.keep(load(z)));
  }

  [[nodiscard]] DESCENT_INLINE const RowTerms<T>& terms() const { return terms_; }

 private:
  RowTerms<T> terms_;
  T targets_[lanes<T>];
  T weights_[lanes<T>];
  T offsets_[lanes<T>];
};

/// The tests that a plain loop spares matter only where the loss itself is quick.
template <class T, class LossFunction>
constexpr bool has_plain_loop =
    std::is_same_v<LossFunction, SquaredLoss<T>> || requires { typename LossFunction::Sum; };

template <class T>
[[gnu::noinline]] void add_terms(const RowTerms<T>& terms, size_t first, size_t count, T* z,
                                 Totals<T>& totals) {
  const bool added =
      terms.plain() && with_loss(terms.spec, [&]<class LossFunction>(LossFunction loss) {
        if constexpr (has_plain_loop<T, LossFunction>)
          add_terms<true>(terms, loss, first, count, z, totals);
        return has_plain_loop<T, LossFunction>;
      });
  if (added) return;
  const auto add = [&](const RowTerms<T>& own, size_t from, size_t rows, T* margins) {
    with_loss(own.spec,
              [&](auto loss) { add_terms<false>(own, loss, from, rows, margins, totals); });
  };
  const size_t whole = count - count % lanes<T>;
  add(terms, first, whole, z);
  if (whole == count) return;
  add(LastRows<T>(terms, first + whole, count - whole, z + whole).terms(), 0, lanes<T>, z + whole);
}

template <class T>
[[gnu::flatten]] void loss_terms(const LossSpec<T>& spec, const LossTile<T>& tile, double* value,
                                 double* slope) {
  const RowTerms<T> terms{tile.targets, tile.weights, tile.curvatures, spec, tile.offsets};
  // The sums go to double after each run, which bounds their rounding.
  for (size_t first = 0; first < tile.rows; first += max_tile_rows) {
    Totals<T> totals;
    add_terms(terms, first, smaller(max_tile_rows, tile.rows - first), tile.margins + first,
              totals);
    if (value != nullptr) *value += sum(totals.values);
    if (slope != nullptr) *slope += sum(totals.slopes);
  }
}

template <class T>
[[gnu::flatten]] T slope_at(const LossSpec<T>& spec, T margin, T target) {
  return with_loss(
      spec, [&](auto loss) -> T { return native(loss.slope(splat(margin), splat(target)))[0]; });
}

[[gnu::flatten]] inline void derivatives(const LossSpec<double>& spec, double margin, double target,
                                         double* slope, double* curvature) {
  with_loss(spec, [&](auto loss) {
    *slope = native(loss.slope(splat(margin), splat(target)))[0];
    *curvature = native(loss.curvature(splat(margin), splat(target)))[0];
  });
}

template <class T>
[[gnu::flatten]] void means(const LossSpec<T>& spec, T* margins, size_t count) {
  with_loss(spec, [&](auto loss) {
    for_each_vector<T>(count, [&](size_t at, auto access) {
      access.write(margins + at, loss.mean(access.read(margins + at)));
    });
  });
}

}  // namespace
}  // namespace descent::detail
