#include <algorithm>
#include <array>
#include <cmath>
#include <descent/online.hpp>
#include <limits>
#include <optional>
#include <utility>

#include "data/scaling.hpp"
#include "data/sparse_checks.hpp"
#include "fit/checkpoint.hpp"
#include "fit/refuse_saga.hpp"
#include "fit/stream_checker.hpp"
#include "objective/link.hpp"
#include "objective/penalty.hpp"
#include "runtime/require.hpp"
#include "solvers/online/class_learner.hpp"
#include "solvers/online/learner_choice.hpp"

namespace descent {
namespace {

void validate_for_stream(const Options& options) {
  validate(options);
  detail::refuse_saga(options, "a stream");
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
  if (options.penalty_units == PenaltyUnits::standard) {
    throw Error(
        "penalty_units is standard, which needs all the rows at the start; a stream can use "
        "penalty_factors");
  }
  if (options.class_weights == ClassWeights::balanced) {
    throw Error(
        "class_weights is balanced, which needs all the rows at the start; give a stream's rows "
        "their weights");
  }
  if (const auto* softmax = std::get_if<Softmax>(&options.loss)) {
    detail::require(softmax->classes >= 2, "loss.classes", static_cast<double>(softmax->classes),
                    "at least 2 for a stream, which cannot count them first");
  }
}

std::size_t checked_columns(std::size_t columns, const Options& options, std::size_t precision) {
  validate_for_stream(options);
  detail::checked_product(columns, 64 * precision);
  return columns;
}

/// One sparse row as a matrix.
template <Real T>
class SingleRow {
 public:
  SingleRow(RowIndices indices, std::span<const T> values)
      : indices_(indices), values_(values), offsets_{0, indices.count} {}

  [[nodiscard]] bool sizes_match() const {
    return values_.empty() || values_.size() == indices_.count;
  }

  [[nodiscard]] bool fits(std::size_t columns) const {
    return sizes_match() && indices_.count <= columns && indices_.all_below(columns);
  }

  [[nodiscard]] MatrixView<T> view(std::size_t columns) const {
    return compressed_rows<T>(offsets_.data(), indices_.first,
                              values_.empty() ? nullptr : values_.data(), indices_.count, 1,
                              columns);
  }

 private:
  RowIndices indices_;
  std::span<const T> values_;
  std::array<std::uint64_t, 2> offsets_;
};

}  // namespace

/// Checks and counts the rows for a Learner. An update must not allocate, so there is one ready for
/// dense rows and perhaps one for sparse rows, and the first row chooses between them.
template <Real T>
class Online<T>::Stream {
 public:
  Stream(std::size_t columns, Options options)
      : options_(std::move(options)),
        columns_(checked_columns(columns, options_, sizeof(T))),
        outputs_(detail::make_family(options_.loss)->outputs()),
        subtracts_offsets_(detail::properties_of(options_.loss).identity_link),
        class_options_(detail::class_options(options_, {columns, outputs_})),
        checker_(columns, detail::make_family(options_.loss)->domain(), outputs_ == 1),
        dense_(make_learner(detail::make_dense_learner<T>)),
        sparse_(make_learner(detail::make_sparse_learner<T>)) {
    if (outputs_ == 1 && options_.lower.empty() && options_.upper.empty()) return;
    penalty_.emplace(options_, detail::ParameterShape{columns, outputs_});
    no_centres_.resize(columns);
  }

  void take_history(Data<T> rows) {
    detail::SparseChecker<T> turner;
    if (rows.features.is_sparse()) rows.features = turner.checked_rows(rows.features);
    if (const Update flaw = checker_.find_flaw(rows); flaw != Update::ok)
      throw Error(std::string("the model's rows are refused as ").append(name(flaw)));
    choose_learner(rows);
    std::vector<T> targets(subtracts_offsets_ ? rows.offsets.size() : 0);
    learner_->take_curvature(targets.empty() ? rows : less_offsets(rows, targets));
    has_history_ = true;
  }

  Update update(std::span<const T> row, T target, T weight, T offset) {
    if (row.size() != columns_) return Update::wrong_size;
    if (!checker_.accepts(target, weight, offset)) {
      return checker_.find_flaw(
          {row_major(row.data(), 1, columns_), {&target, 1}, {&weight, 1}, {&offset, 1}});
    }
    if (subtracts_offsets_) target -= std::exchange(offset, T{0});
    if (!learner_->learn(row.data(), target, weight, offset, rows_)) return Update::not_finite;
    ++rows_;
    return health();
  }

  Update update(const SingleRow<T>& row, T target, T weight, T offset) {
    if (!row.sizes_match()) return Update::wrong_size;
    return update(
        {row.view(columns_), {&target, 1}, {&weight, 1}, {&offset, offset == 0 ? 0UZ : 1}});
  }

  Update update(const Data<T>& chunk) {
    if (const Update flaw = checker_.find_flaw(chunk); flaw != Update::ok) return flaw;
    if (chunk.rows() == 0) return health();
    choose_learner(chunk);
    if (subtracts_offsets_ && !chunk.offsets.empty()) {
      std::array<T, 256> targets;
      for (std::size_t first = 0; first < chunk.rows(); first += targets.size()) {
        const Data<T> piece = chunk.slice(first, std::min(targets.size(), chunk.rows() - first));
        learner_->learn(less_offsets(piece, targets), rows_ + first);
      }
    } else {
      learner_->learn(chunk, rows_);
    }
    rows_ += chunk.rows();
    return health();
  }

  [[nodiscard]] T predict(std::span<const T> row, T offset) const {
    if (row.size() != columns_ || outputs_ != 1) return std::numeric_limits<T>::quiet_NaN();
    return detail::mean_at(options_.loss, learner_->margin(row.data()) + offset);
  }

  [[nodiscard]] T predict(const SingleRow<T>& row, T offset) const {
    if (!row.fits(columns_) || outputs_ != 1) return std::numeric_limits<T>::quiet_NaN();
    return detail::mean_at(options_.loss, learner_->margin(row.view(columns_)) + offset);
  }

  Update predict(std::span<const T> row, std::span<T> out) const {
    if (row.size() != columns_) return Update::wrong_size;
    return write_predictions(row_major(row.data(), 1, columns_), out);
  }

  Update predict(const SingleRow<T>& row, std::span<T> out) const {
    if (!row.fits(columns_)) return row.sizes_match() ? Update::bad_index : Update::wrong_size;
    return write_predictions(row.view(columns_), out);
  }

  void snapshot(Model<T>& model) const {
    model.coefficients.resize(columns_ * outputs_);
    model.intercepts.resize(outputs_ == 1 ? 0 : outputs_);
    model.intercept = 0;
    model.loss = options_.loss;
    learner_->snapshot(model.coefficients,
                       outputs_ == 1 ? std::span(&model.intercept, 1) : model.intercepts);
    if (!penalty_) return;
    penalty_->confine(model, no_centres_);  // A learner's own units may have cost a rounding.
    if (outputs_ != 1) penalty_->centre_classes(model);
  }

  [[nodiscard]] std::size_t outputs() const { return outputs_; }

  [[nodiscard]] std::uint64_t rows() const { return rows_; }

  std::vector<std::byte> checkpoint() {
    // Rows alone imply the dense learner, as they did before there was another.
    const bool dense_by_history = sparse_ && has_history_ && rows_ == 0;
    const Choice choice = learner_ == sparse_.get() ? Choice::sparse
                          : dense_by_history        ? Choice::dense
                                                    : Choice::unsaid;
    return detail::save_checkpoint({"online", sizeof(T)}, options_,
                                   [&](detail::Archive& archive) { transfer(archive, choice); });
  }

  void restore(std::span<const std::byte> checkpoint) {
    // The checkpoint may be from before the first row.
    detail::LearnerPointer<T> unused =
        learner_ == sparse_.get() ? make_learner(detail::make_sparse_learner<T>) : nullptr;
    Choice choice = Choice::unsaid;
    detail::restore_checkpoint(checkpoint, {"online", sizeof(T)}, options_,
                               [&](detail::Archive& in) { choice = transfer(in, Choice::unsaid); });
    if (unused && choice != Choice::sparse) sparse_ = std::move(unused);
    has_history_ = choice != Choice::unsaid;
    learner_ = &learner_for(choice);
    learner_->resume(rows_);
  }

 private:
  /// The numbers are part of the format.
  enum class Choice : std::uint8_t { unsaid = 0, dense = 1, sparse = 2 };

  detail::LearnerPointer<T> make_learner(detail::LearnerPointer<T> (*make)(std::size_t,
                                                                           const Options&)) const {
    if (class_options_.empty()) return make(columns_, options_);
    typename detail::ClassLearner<T>::Members members;
    for (const Options& own : class_options_) members.push_back(make(columns_, own));
    if (members.front() == nullptr) return nullptr;
    return std::make_unique<detail::ClassLearner<T>>(columns_, std::move(members));
  }

  static Data<T> less_offsets(const Data<T>& rows, std::span<T> room) {
    for (std::size_t i = 0; i < rows.rows(); ++i) room[i] = rows.targets[i] - rows.offsets[i];
    return {rows.features, {room.data(), rows.rows()}, rows.weights};
  }

  Update write_predictions(const MatrixView<T>& one_row, std::span<T> out) const {
    if (out.size() != outputs_) return Update::wrong_size;
    learner_->margins(one_row, out);
    if (outputs_ == 1) {
      out[0] = detail::mean_at(options_.loss, out[0]);
    } else {
      detail::to_probabilities(out);
    }
    return Update::ok;
  }

  void choose_learner(const Data<T>& rows) {
    if (rows_ == 0 && !has_history_ && sparse_ && rows.features.is_sparse())
      learner_ = sparse_.get();
  }

  detail::Learner<T>& learner_for(Choice choice) {
    return choice == Choice::sparse ? *sparse_ : *dense_;
  }

  [[nodiscard]] Update health() const {
    return options_.learning_rate && learner_->diverged() ? Update::diverged : Update::ok;
  }

  /// Writes `choice`, or returns the checkpoint's.
  Choice transfer(detail::Archive& archive, Choice choice) {
    detail::Archive::require_same(archive.matches("columns", columns_), "sizes");
    archive.field("rows", rows_);
    std::uint64_t number = std::to_underlying(choice);
    bool said = choice != Choice::unsaid;
    archive.optional(said,
                     [&](detail::Archive& part) { number = part.exchange("learner", number); });
    detail::require_intact(number == 0 ||
                           (sparse_ && number <= std::to_underlying(Choice::sparse)));
    choice = static_cast<Choice>(number);
    learner_for(choice).transfer(archive);
    return choice;
  }

  Options options_;
  std::size_t columns_;
  std::size_t outputs_;
  bool subtracts_offsets_;  ///< From the targets.
  std::vector<Options> class_options_;
  std::optional<detail::Penalty> penalty_;  ///< For snapshots, if there are bounds or classes.
  detail::Vector no_centres_;
  detail::StreamChecker<T> checker_;
  detail::LearnerPointer<T> dense_;
  detail::LearnerPointer<T> sparse_;
  detail::Learner<T>* learner_ = dense_.get();
  bool has_history_ = false;
  std::uint64_t rows_ = 0;
};

template <Real T>
Online<T>::Online(std::size_t columns, const Options& options)
    : stream_(std::make_unique<Stream>(columns, options)) {}

template <Real T>
Online<T>::Online(const Model<T>& model, const Data<T>& rows, Options options) {
  options.loss = model.loss;
  if (auto* softmax = std::get_if<Softmax>(&options.loss)) softmax->classes = model.outputs();
  options.initial = detail::to_parameters(model);
  stream_ = std::make_unique<Stream>(model.columns(), std::move(options));
  if (rows.rows() != 0) stream_->take_history(rows);
}

template <Real T>
Online<T>::Online(Online&&) noexcept = default;
template <Real T>
Online<T>& Online<T>::operator=(Online&&) noexcept = default;
template <Real T>
Online<T>::~Online() = default;

// Only a custom schedule can throw in these three.
template <Real T>
Update Online<T>::update(std::span<const T> row, T target, T weight, T offset) noexcept try {
  return stream_->update(row, target, weight, offset);
} catch (...) {
  return Update::diverged;
}

template <Real T>
Update Online<T>::update(RowIndices indices, std::span<const T> values, T target, T weight,
                         T offset) noexcept try {
  return stream_->update(SingleRow<T>(indices, values), target, weight, offset);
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
  return stream_->predict(row, T{0});
}

template <Real T>
T Online<T>::predict(std::span<const T> row, T offset) const noexcept {
  return stream_->predict(row, offset);
}

template <Real T>
T Online<T>::predict(RowIndices indices, std::span<const T> values, T offset) const noexcept {
  return stream_->predict(SingleRow<T>(indices, values), offset);
}

template <Real T>
Update Online<T>::predict(std::span<const T> row, std::span<T> out) const noexcept {
  return stream_->predict(row, out);
}

template <Real T>
Update Online<T>::predict(RowIndices indices, std::span<const T> values,
                          std::span<T> out) const noexcept {
  return stream_->predict(SingleRow<T>(indices, values), out);
}

template <Real T>
std::size_t Online<T>::outputs() const noexcept {
  return stream_->outputs();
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
