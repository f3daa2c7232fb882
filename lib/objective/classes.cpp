#include "objective/classes.hpp"

#include <algorithm>
#include <numeric>

#include "data/checks.hpp"
#include "objective/family.hpp"
#include "runtime/require.hpp"

namespace descent::detail {
namespace {

/// The weight of each class on all ranks, from 0 to the largest target.
template <Real T>
std::vector<double> class_totals(Rows<T>& rows, const Family& family) {
  Range domain = family.domain();
  if (!domain.whole) domain = {0, 1, "0 or 1 for balanced class weights", true};
  std::vector<double> totals;
  rows.for_each([&](const RowBlock<T>& block, std::size_t first_row) {
    if (!block.offsets.empty() && family.properties().many_classes)
      throw Error("softmax loss takes no offsets: one that all classes share changes nothing");
    for (std::size_t i = 0; i < block.rows(); ++i) {
      const double weight = block.weights.empty() ? 1 : block.weights[i];
      if (!domain.contains(block.targets[i]) || !not_negative.contains(weight))
        reject_bad_values(block, domain, first_row);
      const auto label = static_cast<std::size_t>(block.targets[i]);
      if (label >= totals.size()) totals.resize(label + 1);
      totals[label] += weight;
    }
  });
  auto count = static_cast<double>(totals.size());
  rows.max_over_ranks({&count, 1});
  totals.resize(static_cast<std::size_t>(count));
  rows.sum_over_ranks(totals);
  return totals;
}

}  // namespace

template <Real T>
std::vector<double> settle_classes(Rows<T>& rows, Options& options) {
  auto* softmax = std::get_if<Softmax>(&options.loss);
  const bool balanced = options.class_weights == ClassWeights::balanced;
  if (softmax == nullptr && !balanced) return {};
  std::vector<double> totals = class_totals(rows, *make_family(options.loss));
  const double all = std::accumulate(totals.begin(), totals.end(), 0.0);
  totals.resize(std::max({totals.size(), softmax == nullptr ? 0 : softmax->classes, 2UZ}));
  if (softmax != nullptr) softmax->classes = totals.size();
  if (all == 0) return {};  // The checks on the rows have better words for that.
  if (const auto empty = std::ranges::find(totals, 0.0); empty != totals.end()) {
    throw Error("class " + std::to_string(empty - totals.begin()) +
                " has no rows with weight; each of the " + std::to_string(totals.size()) +
                " classes, counted from 0, must have some");
  }
  if (!balanced) return {};
  for (double& total : totals) total = all / static_cast<double>(totals.size()) / total;
  rows.weigh_classes(totals);
  return totals;
}

template std::vector<double> settle_classes(Rows<float>&, Options&);
template std::vector<double> settle_classes(Rows<double>&, Options&);

}  // namespace descent::detail
