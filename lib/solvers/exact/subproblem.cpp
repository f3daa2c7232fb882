#include "solvers/exact/subproblem.hpp"

#include <algorithm>

#include "solvers/exact/choice.hpp"
#include "solvers/exact/costs.hpp"

namespace descent::detail {
namespace {

template <Real T>
PreparedData<double> prepare(Problem<T>& whole, ColumnSubset<T>& subset, const Options& objective,
                             bool must_gather, double tolerance) {
  const Statistics& statistics = whole.statistics();
  const Rows<T>& source = whole.data().rows();
  // A quarter more than data that is in memory anyway is no burden. Ranks keep to their own rows.
  const std::size_t whole_bytes = source.local() ? statistics.entries * sizeof(T) : 0;
  // Picking sparse columns out means reading all the others, so their copy is worth more.
  const std::size_t spare = statistics.sparse ? spare_bytes : spare_bytes / 4;
  const bool gather = must_gather || (source.cluster() == nullptr &&
                                      subset.bytes() <= std::max(spare, whole_bytes / 4));
  whole.poll();
  Rows<double> rows = gather ? subset.gathered() : subset.streamed();
  const auto count =
      gather || source.local() ? std::optional(statistics.rows_with_weight) : std::nullopt;
  Options options = objective;
  options.tolerance = tolerance;
  whole.poll();
  const bool with_products = wants_products(options, rows, count, true);
  return {std::move(rows), whole.family(), with_products, whole.data().threads()};
}

}  // namespace

template <Real T>
Subproblem<T>::Subproblem(Problem<T>& whole, const Options& objective,
                          std::vector<std::size_t> columns, bool must_gather, double tolerance)
    : whole_(whole),
      subset_(whole.data(), std::move(columns)),
      data_(prepare(whole, subset_, objective, must_gather, tolerance)),
      problem_(data_, objective, Spread::size, whole.rounding(),
               Penalty(whole.penalty(), subset_.columns())) {
  problem_.allow_cancelling();
}

template <Real T>
Coordinates Subproblem<T>::whole_coordinates() const {
  Coordinates coordinates;
  const auto add = [&](std::size_t j) {
    coordinates.centres.push_back(whole_.scaling().centres[j]);
    coordinates.factors.push_back(whole_.scaling().factors[j]);
  };
  std::ranges::for_each(subset_.columns(), add);
  add(whole_.shape().features);
  coordinates.target_centre = whole_.scaling().target_centre;
  return coordinates;
}

template <Real T>
Vector Subproblem<T>::restrict(ConstSpan theta) const {
  Vector picked;
  bool any = false;
  for (std::size_t k = 0; k < whole_.shape().outputs; ++k) {
    const ConstSpan own = whole_.shape().of_output(theta, k);
    for (const std::size_t j : subset_.columns()) any |= picked.emplace_back(own[j]) != 0;
    picked.push_back(own.back());
  }
  if (!any) return problem_.start({});
  Vector own(picked.size());
  change_coordinates(whole_coordinates(), picked, problem_.scaling(), own);
  return own;
}

template <Real T>
void Subproblem<T>::extend(ConstSpan own, Span theta) {
  const std::vector<std::size_t>& columns = subset_.columns();
  std::ranges::fill(theta, 0);
  for (std::size_t k = 0; k < columns.size() && whole_.mean_squares().back() > 0; ++k) {
    if (whole_.mean_squares()[columns[k]] > 0 && !problem_.keeps_zeros(k))
      whole_.recentre(columns[k], problem_.scaling().centres[k], theta);
  }
  Vector picked(own.size());
  change_coordinates(problem_.scaling(), own, whole_coordinates(), picked);
  for (std::size_t k = 0; k < columns.size(); ++k) theta[columns[k]] = picked[k];
  theta.back() = picked.back();
  whole_.penalty().confine(theta);
}

template class Subproblem<float>;
template class Subproblem<double>;

}  // namespace descent::detail
