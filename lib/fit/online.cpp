#include <algorithm>
#include <cmath>
#include <descent/online.hpp>
#include <limits>

#include "data/scaling.hpp"
#include "fit/checkpoint.hpp"
#include "objective/link.hpp"
#include "runtime/require.hpp"
#include "runtime/slices.hpp"
#include "solvers/online/running_scale.hpp"
#include "solvers/stochastic/update_loop.hpp"

namespace descent {

template <Real T>
class Online<T>::Learner {
 public:
  Learner(std::size_t columns, const Options& options, const Rule& rule)
      : options_(options),
        kernels_(detail::active_kernels<T>()),
        family_(detail::make_family(options.loss)),
        properties_(family_->properties()),
        domain_(family_->domain()),
        columns_(columns),
        watching_(options.standardize || !options.learning_rate),
        scaling_(columns, options.intercept),
        unscaled_(columns, false),
        penalty_(options, {columns}),
        packing_(scaling_.packing(true, 1)),
        loop_(rule, options, columns + 1,
              options.batch_size.value_or(detail::traits_of(rule).batch_size)),
        scale_(columns),
        piece_rows_(detail::round_up(
            detail::divide_up(detail::first_level_cache / 4, packing_.stride * sizeof(T)), 16)),
        packed_(piece_rows_ * packing_.stride + detail::padded<T>(1)),
        turned_(packed_.size()) {
    if (const auto* start = std::get_if<Parameters>(&options.initial)) {
      std::vector<double> theta(columns + 1);
      detail::from_parameters(*start, scaling_, theta);
      std::ranges::transform(theta, loop_.theta().begin(),
                             [](double value) { return static_cast<T>(value); });
    }
    adopt_scaling();
  }

  Update update(std::span<const T> row, T target, T weight) {
    if (row.size() != columns_) return Update::wrong_size;
    const Data<T> one{row_major(row.data(), 1, columns_), {&target, 1}, {&weight, 1}};
    // Packing doubles as the check: a finite norm means that every feature is finite.
    const T norm = pack(one);
    if (!(std::isfinite(norm + target) && weight > 0 && domain_.contains(target))) {
      if (const Update flaw = find_flaw(one); flaw != Update::ok) return flaw;
    }
    learn_packed(one, norm);
    return health();
  }

  Update update(const Data<T>& chunk) {
    if (const Update flaw = find_flaw(chunk); flaw != Update::ok) return flaw;
    for (std::size_t first = 0; first < chunk.rows();) {
      const std::size_t count =
          std::min({chunk.rows() - first, piece_rows_, watching_ ? scale_.room() : piece_rows_});
      Data<T> piece = chunk.slice(first, count);
      if (watching_ && piece.features.layout == Layout::column_major)
        piece.features = turn_to_rows(piece);
      first += count;

      if (const T norm = pack(piece); !(norm > norm_limit_) && !std::isnan(norm)) {
        learn_packed(piece, norm);
        continue;
      }
      for (std::size_t i = 0; i < count; ++i)
        learn_packed(piece.slice(i, 1), pack(piece.slice(i, 1)));
    }
    return health();
  }

  [[nodiscard]] T predict(std::span<const T> row) const {
    if (row.size() != columns_) return std::numeric_limits<T>::quiet_NaN();
    const T margin = kernels_.packed_dot(row.data(), columns_, packing_, loop_.theta().data());
    return detail::mean_at(options_.loss, margin + scaling_.target_centre);
  }

  void snapshot(Model<T>& model) const {
    detail::to_model(scaling_, loop_.theta(), model);
    model.loss = options_.loss;
  }

  [[nodiscard]] std::uint64_t rows() const { return rows_; }
  [[nodiscard]] const Options& options() const { return options_; }

  void transfer(detail::Archive& archive) {
    detail::Archive::require_same(archive.matches("columns", columns_), "sizes");
    archive.field("rows", rows_);
    archive.field("long_rows", long_rows_);
    archive.field("norm_limit", norm_limit_);
    archive.field("weight_scale", packing_.weight_scale);
    archive.field("scaling.centres", scaling_.centres);
    archive.field("scaling.factors", scaling_.factors);
    archive.field("scaling.target_centre", scaling_.target_centre);
    loop_.transfer(archive);
    scale_.transfer(archive);
  }

  /// Brings what depends on the scaling up to date.
  void adopt_scaling() {
    packing_.target_centre = scaling_.target_centre;
    for (std::size_t j = 0; penalty_.any() && j < columns_; ++j)
      penalty_.rescale(j, scaling_.factors[j]);
    loop_.adopt(penalty_);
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
      return std::isfinite(kernels_.dot(values, values, count)) ||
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
    return std::isfinite(loop_.theta().front() + loop_.theta().back()) ? Update::ok
                                                                       : Update::diverged;
  }

  T pack(const Data<T>& piece) {
    return kernels_.pack(detail::to_block(piece), {nullptr, piece.rows(), 0}, packing_,
                         packed_.data());
  }

  MatrixView<T> turn_to_rows(const Data<T>& piece) {
    kernels_.pack(detail::to_block(piece), {nullptr, piece.rows(), 0}, unscaled_.packing(true, 1),
                  turned_.data());
    return row_major(turned_.data(), piece.rows(), columns_, packing_.stride);
  }

  /// Learns from rows that have just been packed. Only a single row may be over the norm's limit.
  void learn_packed(const Data<T>& piece, T norm) {
    bool weighted = !piece.weights.empty();
    bool usable = !watching_ || scale_.ready();
    long_rows_ = norm <= norm_limit_ ? 0 : long_rows_ + 1;
    if (long_rows_ != 0) {
      // A long row gets less weight, so that its step cannot overshoot. An absurd one gets none.
      usable &= norm < norm_limit_ * T(1e8);
      packed_[columns_ + 2] = (weighted ? packed_[columns_ + 2] : 1) * (norm_limit_ / norm);
      weighted = true;
      if (long_rows_ == 8) scale_.shorten_windows();  // So many together are not outliers.
    }
    if (usable)
      loop_.advance(
          {packed_.data(), packing_.stride, columns_ + 1, weighted, {nullptr, piece.rows(), 0}});

    rows_ += piece.rows();
    for (std::size_t i = 0; watching_ && i < piece.rows(); ++i) {
      const T weight = piece.weights.empty() ? 1 : piece.weights[i];
      if (weight == 0) continue;
      if (scale_.add(piece.features.slice(i, 1).data, piece.targets[i], weight) && scale_.ready())
        follow_stream();
    }
  }

  [[gnu::noinline]] void follow_stream() {
    if (options_.standardize) rescale();
    if (options_.standardize && options_.intercept) {
      T& bias = loop_.theta().back();
      const double mean = scale_.mean(columns_);
      if (loop_.rule().updates() == 0 && !std::holds_alternative<Parameters>(options_.initial)) {
        // A few rows may all lie at the edge of the domain, where the best margin is infinite.
        const double margin = properties_.classifies ? 0 : family_->link(mean, 0);
        bias = static_cast<T>(std::isfinite(margin) ? margin - scaling_.target_centre : 0);
      }
      if (properties_.identity_link) {
        // Keeps the bias small, so that small steps are not lost to the target's offset.
        const T centre = scaling_.target_centre + bias;
        bias -= centre - std::exchange(scaling_.target_centre, centre);
      }
    }
    adopt_scaling();
    if (!options_.learning_rate) derive_rate();
  }

  /// Moves the scaling to the stream's, and the parameters with it, so that no prediction changes.
  void rescale() {
    const std::span<T> theta = loop_.theta();
    long double bias = theta.back();
    for (std::size_t j = 0; j < columns_; ++j) {
      const double mean = scale_.mean(j);
      const double spread =
          options_.intercept ? scale_.spread(j) : std::hypot(scale_.spread(j), mean);
      const double slope = double{theta[j]} * scaling_.factors[j];
      const auto centre = static_cast<T>(options_.intercept ? mean : 0);
      // A column that has never varied is left out, unless the starting model uses it.
      const auto factor = static_cast<T>(spread > 0   ? 1 / spread
                                         : slope == 0 ? 0
                                                      : scaling_.factors[j]);
      if (!std::isfinite(factor)) continue;
      if (was_noise(j, slope, spread)) theta[j] = 0;
      scaling_.move_column(j, centre, factor, theta[j], bias);
    }
    theta.back() = static_cast<T>(bias);
  }

  /// A slope learned while its column hardly moved is mostly noise. That shows when the column
  /// moves and the target does not, and bounded steps would take too long to undo it.
  [[nodiscard]] bool was_noise(std::size_t j, double slope, double spread) const {
    return !options_.learning_rate && loop_.rule().updates() != 0 &&
           spread * scaling_.factors[j] > 4 &&
           std::abs(slope) * spread > 4 * (properties_.identity_link ? target_spread() : 1);
  }

  /// How far the target strays from what the intercept alone predicts.
  [[nodiscard]] double target_spread() const {
    const double expected =
        detail::mean_at(options_.loss, loop_.theta().back() + scaling_.target_centre);
    return std::max({scale_.deviation(columns_), std::abs(scale_.mean(columns_) - expected),
                     double{std::numeric_limits<T>::min()}});
  }

  void derive_rate() {
    if (const auto scale = static_cast<T>(1 / scale_.mean(columns_ + 1)); std::isfinite(scale)) {
      packing_.weight_scale = scale;
    }
    double typical_norm = 1;
    for (std::size_t j = 0; j < columns_; ++j) {
      const double size = std::hypot(scale_.deviation(j), scale_.mean(j) - scaling_.centres[j]);
      typical_norm += options_.standardize ? 1 : size * size;
    }

    // How far z and the loss's slope typically stray, the intercept's own error included.
    const double mean = scale_.mean(columns_);
    const double expected =
        detail::mean_at(options_.loss, loop_.theta().back() + scaling_.target_centre);
    const double slope = target_spread();
    const double margin = properties_.identity_link ? slope : 1;
    double curvature = family_->curvature(margin, std::max(mean, expected));
    // The target's spread overstates the residuals', and so how many rows are past a corner.
    if (family_->corner()) curvature = std::sqrt(curvature);

    // The share of its own error that a typical row corrects. It falls as the rows come to
    // outnumber the parameters, down to a floor that costs about 0.5% in loss and follows a drift.
    const double batch = static_cast<double>(loop_.batch_size());
    const double per_parameter = static_cast<double>(rows_) / static_cast<double>(columns_ + 1);
    // Rows in a batch may all be alike, and momentum applies each several batches late.
    const detail::RuleTraits& traits = loop_.rule().traits();
    const double delay = traits.adaptive() ? batch : batch / (1 - loop_.rule().spec().m_keep);
    const double gain = std::min(std::clamp(25 / per_parameter, 0.01, 0.5), 1 / delay);

    const double sensitivity = std::sqrt(typical_norm);
    // A gain of 0.12 counts as the whole of the margin's error being left to correct.
    loop_.rates().base = detail::derived_rate(
        traits.scaling, {.curvature = typical_norm * curvature / (gain * batch),
                         .sensitivity = sensitivity,
                         .distance = margin,
                         .remaining = gain / 0.12 * std::sqrt(batch) * margin / sensitivity});
    norm_limit_ =
        static_cast<T>(std::min<double>(typical_norm / gain, std::numeric_limits<T>::max()));
    if (!properties_.classifies)
      loop_.limit_slopes(static_cast<T>(std::min(10 * slope, margin * curvature / gain)));
  }

  Options options_;
  const detail::Kernels<T>& kernels_;
  std::unique_ptr<detail::Family> family_;
  detail::LossProperties properties_;
  detail::Range domain_;
  std::size_t columns_;
  bool watching_;  ///< Whether the scaling or the rate depends on the stream's statistics.
  detail::Scaling<T> scaling_;
  detail::Scaling<T> unscaled_;
  detail::Penalty penalty_;
  detail::Packing<T> packing_;
  detail::UpdateLoop<T> loop_;
  detail::RunningScale<T> scale_;
  std::size_t piece_rows_;
  detail::Buffer<T> packed_;
  detail::Buffer<T> turned_;
  T norm_limit_ = std::numeric_limits<T>::infinity();
  std::uint64_t rows_ = 0;
  std::uint64_t long_rows_ = 0;  ///< The latest rows that were all over the norm's limit.
};

template <Real T>
Online<T>::Online(std::size_t columns, const Options& options) {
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
  detail::checked_product(columns, 64 * sizeof(T));
  learner_ = std::make_unique<Learner>(columns, options,
                                       detail::named_rule(options.optimizer).value_or(Sgd{}));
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
  return learner_->update(row, target, weight);
} catch (...) {
  return Update::diverged;
}

template <Real T>
Update Online<T>::update(const Data<T>& chunk) noexcept try {
  return learner_->update(chunk);
} catch (...) {
  return Update::diverged;
}

template <Real T>
T Online<T>::predict(std::span<const T> row) const noexcept {
  return learner_->predict(row);
}

template <Real T>
void Online<T>::snapshot(Model<T>& model) const {
  learner_->snapshot(model);
}

template <Real T>
Model<T> Online<T>::model() const {
  Model<T> model;
  snapshot(model);
  return model;
}

template <Real T>
std::uint64_t Online<T>::rows() const noexcept {
  return learner_->rows();
}

template <Real T>
std::vector<std::byte> Online<T>::checkpoint() const {
  return detail::save_checkpoint({"online", sizeof(T)}, learner_->options(),
                                 [&](detail::Archive& archive) { learner_->transfer(archive); });
}

template <Real T>
void Online<T>::restore(std::span<const std::byte> checkpoint) {
  detail::restore_checkpoint(checkpoint, {"online", sizeof(T)}, learner_->options(),
                             [&](detail::Archive& archive) { learner_->transfer(archive); });
  learner_->adopt_scaling();
}

template class Online<float>;
template class Online<double>;

}  // namespace descent
