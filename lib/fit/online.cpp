#include <algorithm>
#include <cmath>
#include <descent/online.hpp>
#include <limits>

#include "fit/checkpoint.hpp"
#include "objective/link.hpp"
#include "runtime/require.hpp"
#include "solvers/online/filter.hpp"
#include "solvers/online/rule_learner.hpp"

namespace descent {
namespace {

void validate_for_stream(const Options& options) {
  validate(options);
  if (options.batch_size == full_batch)
    throw Error("batch_size is full_batch; a stream needs a number of rows");
  if (options.schedule && std::holds_alternative<Plateau>(*options.schedule)) {
    throw Error("the schedule is Plateau, which counts epochs; a stream has none");
  }
  if (std::holds_alternative<RandomStart>(options.initial)) {
    throw Error("initial is RandomStart, which needs the data's scale; a stream has none yet");
  }
  if (options.average) throw Error("average is set, which weighs epochs; a stream has none");
  if (options.memory && options.learning_rate)
    throw Error("memory and learning_rate are both set; the rate decides the memory");
}

}  // namespace

/// Checks and counts the rows for a Learner.
template <Real T>
class Online<T>::Stream {
 public:
  Stream(std::size_t columns, Options options, const Data<T>* history)
      : options_(std::move(options)), columns_(columns) {
    validate_for_stream(options_);
    detail::checked_product(columns, 64 * sizeof(T));
    domain_ = detail::make_family(options_.loss)->domain();
    if (const Update flaw = history == nullptr ? Update::ok : find_flaw(*history);
        flaw != Update::ok)
      throw Error(std::string("the model's rows are refused as ").append(name(flaw)));
    if (options_.learning_rate) {
      const Rule rule = detail::named_rule(options_.optimizer).value_or(Sgd{});
      learner_ = std::make_unique<detail::RuleLearner<T>>(columns, options_, rule);
      return;
    }
    auto filter = std::make_unique<detail::Filter<T>>(columns, options_);
    if (history != nullptr) filter->take_curvature(*history);
    learner_ = std::move(filter);
  }

  Update update(std::span<const T> row, T target, T weight) {
    if (row.size() != columns_) return Update::wrong_size;
    if (!domain_.contains(target) || !detail::not_negative.contains(weight))
      return find_flaw({row_major(row.data(), 1, columns_), {&target, 1}, {&weight, 1}});
    if (!learner_->learn(row.data(), target, weight, rows_)) return Update::not_finite;
    ++rows_;
    return health();
  }

  Update update(const Data<T>& chunk) {
    if (const Update flaw = find_flaw(chunk); flaw != Update::ok) return flaw;
    learner_->learn(chunk, rows_);
    rows_ += chunk.rows();
    return health();
  }

  [[nodiscard]] T predict(std::span<const T> row) const {
    if (row.size() != columns_) return std::numeric_limits<T>::quiet_NaN();
    return detail::mean_at(options_.loss, learner_->margin(row.data()));
  }

  void snapshot(Model<T>& model) const {
    learner_->snapshot(model);
    model.loss = options_.loss;
  }

  [[nodiscard]] std::uint64_t rows() const { return rows_; }

  std::vector<std::byte> checkpoint() {
    return detail::save_checkpoint({"online", sizeof(T)}, options_,
                                   [&](detail::Archive& archive) { transfer(archive); });
  }

  void restore(std::span<const std::byte> checkpoint) {
    detail::restore_checkpoint(checkpoint, {"online", sizeof(T)}, options_,
                               [&](detail::Archive& archive) { transfer(archive); });
    learner_->resume(rows_);
  }

 private:
  [[nodiscard]] Update find_flaw(const Data<T>& chunk) const {
    const MatrixView<T>& x = chunk.features;
    const bool by_row = x.layout == Layout::row_major;
    const std::size_t run = by_row ? x.columns : x.rows;
    if (x.columns != columns_ || chunk.targets.size() != x.rows ||
        (!chunk.weights.empty() && chunk.weights.size() != x.rows) ||
        (x.rows != 0 && x.columns != 0 && (x.data == nullptr || x.stride < run))) {
      return Update::wrong_size;
    }
    // A sum of squares is the quick test, but it can overflow.
    const auto finite = [&](const T* values, std::size_t count) {
      return std::isfinite(detail::active_kernels<T>().dot(values, values, count)) ||
             std::all_of(values, values + count, [](T value) { return std::isfinite(value); });
    };
    const std::size_t runs = by_row ? x.rows : x.columns;
    const std::size_t joined = x.stride == run ? runs : 1;
    for (std::size_t i = 0; i < runs; i += joined) {
      if (!finite(x.data + i * x.stride, run * joined)) return Update::not_finite;
    }
    if (!finite(chunk.targets.data(), x.rows) ||
        !finite(chunk.weights.data(), chunk.weights.size()))
      return Update::not_finite;
    if (!std::ranges::all_of(chunk.targets, [&](T y) { return domain_.contains(y); }))
      return Update::bad_target;
    return std::ranges::any_of(chunk.weights, [](T weight) { return weight < 0; })
               ? Update::bad_weight
               : Update::ok;
  }

  [[nodiscard]] Update health() const {
    return options_.learning_rate && learner_->diverged() ? Update::diverged : Update::ok;
  }

  void transfer(detail::Archive& archive) {
    detail::Archive::require_same(archive.matches("columns", columns_), "sizes");
    archive.field("rows", rows_);
    learner_->transfer(archive);
  }

  Options options_;
  std::size_t columns_;
  detail::Range domain_;
  std::unique_ptr<detail::Learner<T>> learner_;
  std::uint64_t rows_ = 0;
};

template <Real T>
Online<T>::Online(std::size_t columns, const Options& options)
    : stream_(std::make_unique<Stream>(columns, options, nullptr)) {}

template <Real T>
Online<T>::Online(const Model<T>& model, const Data<T>& rows, Options options) {
  options.loss = model.loss;
  options.initial =
      Parameters{{model.coefficients.begin(), model.coefficients.end()}, model.intercept};
  stream_ = std::make_unique<Stream>(model.coefficients.size(), std::move(options),
                                     rows.rows() == 0 ? nullptr : &rows);
}

template <Real T>
Online<T>::Online(Online&&) noexcept = default;
template <Real T>
Online<T>& Online<T>::operator=(Online&&) noexcept = default;
template <Real T>
Online<T>::~Online() = default;

// Only a custom schedule can throw in these two.
template <Real T>
Update Online<T>::update(std::span<const T> row, T target, T weight) noexcept try {
  return stream_->update(row, target, weight);
} catch (...) {
  return Update::diverged;
}

template <Real T>
Update Online<T>::update(const Data<T>& chunk) noexcept try {
  return stream_->update(chunk);
} catch (...) {
  return Update::diverged;
}

template <Real T>
T Online<T>::predict(std::span<const T> row) const noexcept {
  return stream_->predict(row);
}

template <Real T>
void Online<T>::snapshot(Model<T>& model) const {
  stream_->snapshot(model);
}

template <Real T>
Model<T> Online<T>::model() const {
  Model<T> model;
  snapshot(model);
  return model;
}

template <Real T>
std::uint64_t Online<T>::rows() const noexcept {
  return stream_->rows();
}

template <Real T>
std::vector<std::byte> Online<T>::checkpoint() const {
  return stream_->checkpoint();
}

template <Real T>
void Online<T>::restore(std::span<const std::byte> checkpoint) {
  stream_->restore(checkpoint);
}

template class Online<float>;
template class Online<double>;

}  // namespace descent
