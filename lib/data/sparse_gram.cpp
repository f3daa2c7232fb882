#include "data/sparse_gram.hpp"

#include <algorithm>

#include "runtime/dispatch.hpp"

namespace descent::detail {
namespace {

double& entry(const Triangle& out, std::size_t a, std::size_t b) {
  return a > b ? out.sums[a * out.stride + b] : out.sums[b * out.stride + a];
}

}  // namespace

template <Real T>
void SparseGram<T>::add(std::span<const Combination<T>> combinations) {
  const std::size_t width = x_.view().sparse.dense_columns + 2;
  if (combinations.empty() && x_.keeps_zeros(centring()) &&
      width * scratch_.stride <= scratch_.panel.size())
    return add_in_parts(width);
  for (std::size_t i = 0; i < tile_.rows.count; ++i) add_pairs(whole_row(i, combinations));
}

/// The panel has the dense columns, the ones and the target.
template <Real T>
std::size_t SparseGram<T>::panel_place(std::size_t k) const {
  const Compressed<T>& sparse = x_.view().sparse;
  return k < sparse.dense_columns ? sparse.dense_place(k)
                                  : x_.view().columns + k - sparse.dense_columns;
}

template <Real T>
Panel<T> SparseGram<T>::load_panel() {
  const Kernels<T>& kernels = active_kernels<T>();
  const Framing<T>& framing = tile_.framing;
  const Panel<T> panel{scratch_.panel.data(), scratch_.stride,
                       round_up(tile_.rows.count, kernels.lanes)};
  Panel<T> rest = panel;
  const auto load = [&](const MatrixView<T>& columns, const T* centres) {
    kernels.load_panel(to_block(columns), centres, framing.weighted ? framing.roots : nullptr,
                       rest);
    rest.values += columns.columns * rest.stride;
  };
  x_.for_each_dense_run(
      tile_.rows.first, tile_.rows.count,
      [&](const MatrixView<T>& run, std::size_t place) { load(run, framing.centres + place); });
  std::copy_n(framing.roots, panel.height, std::exchange(rest.values, rest.values + rest.stride));
  load(column_major(tile_.targets, tile_.rows.count, 1), &framing.target_centre);
  return panel;
}

template <Real T>
void SparseGram<T>::add_panel_products(const Panel<T>& panel, std::size_t width) {
  const Triangle own{scratch_.panel_products.data(), padded<double>(width), 0, width, 1};
  std::fill_n(own.sums, width * own.stride, 0.0);
  active_kernels<T>().cross_products(panel, own, {});
  for (std::size_t a = 0; a < width; ++a) {
    const double* products = own.sums + a * own.stride;
    for (std::size_t b = 0; b <= a; ++b) entry(out_, panel_place(a), panel_place(b)) += products[b];
    const std::span column(panel.values + a * panel.stride, tile_.rows.count);
    if (products[a] == 0 && std::ranges::any_of(column, [](T value) { return value != 0; }))
      scratch_.varied[panel_place(a)] = true;
  }
}

template <Real T>
void SparseGram<T>::add_in_parts(std::size_t width) {
  const Panel<T> panel = load_panel();
  add_panel_products(panel, width);
  Term* terms = scratch_.terms.data();
  const Compressed<T> sparse = x_.view().sparse;  // Copies, which no store can seem to change.
  const Triangle out = out_;
  double* with_ones = &entry(out, x_.view().columns, 0);
  double* with_target = with_ones + out.stride;
  const T* roots = tile_.framing.roots;
  x_.for_each_row(tile_.rows.first, tile_.rows.count, [=, this](std::size_t i, auto row) {
    const double root = roots[i];
    const T* across = panel.values + i;
    for (std::size_t k = 0; k < row.count; ++k) {
      const std::size_t column = row.columns[k];
      const double value = root * row.value(k);
      terms[k] = {static_cast<std::uint32_t>(column), value};
      for (std::size_t c = 0; c < sparse.dense_columns; ++c)
        entry(out, column, sparse.dense_place(c)) += value * across[c * panel.stride];
      with_ones[column] += value * root;
      with_target[column] += value * across[(width - 1) * panel.stride];
    }
    add_pairs({terms, row.count});
  });
}

/// All of u's row that is not zero.
template <Real T>
auto SparseGram<T>::whole_row(std::size_t i, std::span<const Combination<T>> combinations)
    -> std::span<Term> {
  const auto ones = static_cast<std::uint32_t>(x_.view().columns);
  const double root = tile_.framing.roots[i];
  Term* terms = scratch_.terms.data();
  std::size_t count = 0;
  x_.visit(tile_.rows.first + i, centring(), [&](std::size_t j, T value) {
    terms[count++] = {static_cast<std::uint32_t>(j), root * value};
  });
  const T target = tile_.targets[i] - tile_.framing.target_centre;
  terms[count++] = {ones, root};
  terms[count++] = {ones + 1, combinations.empty() ? root * target : root};

  // From the right, so that each combination still sees the original columns.
  for (auto mix = combinations.rbegin(); mix != combinations.rend(); ++mix) {
    double value = root * mix->factors.back();
    std::size_t own = count;
    for (std::size_t k = 0; k < count; ++k) {
      if (terms[k].column <= mix->column) value += terms[k].value * mix->factors[terms[k].column];
      if (terms[k].column == mix->column) own = k;
    }
    terms[own] = {static_cast<std::uint32_t>(mix->column), value};
    count += own == count ? 1 : 0;
  }
  return {terms, count};
}

template <Real T>
[[gnu::noinline]] void SparseGram<T>::sort_by_column(std::span<Term> terms) {
  std::ranges::sort(terms, {}, &Term::column);
}

template <Real T>
void SparseGram<T>::add_pairs(std::span<Term> terms) {
  for (std::size_t k = 1; k < terms.size(); ++k) {
    if (terms[k].column < terms[k - 1].column) [[unlikely]]
      sort_by_column(terms);
  }
  for (std::size_t a = 0; a < terms.size(); ++a) {
    const auto [column, value] = terms[a];
    double* line = out_.sums + column * out_.stride;
    for (std::size_t b = 0; b <= a; ++b) line[terms[b].column] += value * terms[b].value;
    // A sum of squares shows that the column has varied, unless it underflows.
    if (value * value == 0 && value != 0) [[unlikely]]
      scratch_.varied[column] = true;
  }
}

template class SparseGram<float>;
template class SparseGram<double>;

}  // namespace descent::detail
