#include "solvers/softmax/class_curvature.hpp"

#include <algorithm>
#include <optional>

#include "objective/class_sweep.hpp"

namespace descent::detail {
namespace {

/// Replaces each probability p by p (1 − p). Where that would cancel, it sums the others.
template <Real T>
void to_variances(const ClassTile<T>& p) {
  for (T* row = p.values; row != p.values + p.rows; ++row) {
    T minor = 0;
    for (std::size_t k = 0; k < p.classes; ++k)
      minor += row[k * p.stride] > T{0.5} ? 0 : row[k * p.stride];
    for (std::size_t k = 0; k < p.classes; ++k)
      row[k * p.stride] *= row[k * p.stride] > T{0.5} ? minor : 1 - row[k * p.stride];
  }
}

/// Replaces probabilities by their derivatives along moves u of the margins, which it spoils.
template <Real T>
void to_derivatives(const ClassTile<T>& p, T* u) {
  const Kernels<T>& kernels = active_kernels<T>();
  std::array<T, max_tile_rows> means;
  // The second round restores the digits of a class whose probability is nearly 1.
  for (int round = 0; round < 2; ++round) {
    std::fill_n(means.begin(), p.rows, T{0});
    for (std::size_t at = 0; at < p.classes * p.stride; at += p.stride) {
      for (std::size_t i = 0; i < p.rows; ++i) means[i] += p.values[at + i] * u[at + i];
    }
    for (std::size_t k = 0; k < p.classes; ++k)
      kernels.axpy(-1, means.data(), u + k * p.stride, p.rows);
  }
  for (std::size_t at = 0; at < p.classes * p.stride; at += p.stride) {
    for (std::size_t i = 0; i < p.rows; ++i) p.values[at + i] *= u[at + i];
  }
}

/// Adds a row to a scan, but for its share. Returns whether it gains on every other class.
template <Real T>
bool scan_row(const T* z, const T* u, std::size_t classes, std::size_t stride, std::size_t label,
              double cutoff, DirectionScan& found) {
  constexpr double far_enough = 40;  // e⁻⁴⁰ is below double's epsilon.
  double top = -HUGE_VAL;
  for (std::size_t k = 0; k < classes; ++k) top = std::max<double>(top, z[k * stride]);
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  std::size_t gains = 0;
  for (std::size_t k = 0; k < classes; ++k) {
    const double gain = double{u[label * stride]} - u[k * stride];
    if (std::isnan(gain)) found.spread = found.most_harm = HUGE_VAL;
    if (z[k * stride] - top >= -cutoff) {
      lowest = std::min(lowest, gain);
      highest = std::max(highest, gain);
    }
    found.most_gain = std::max(found.most_gain, gain);
    found.most_harm = std::max(found.most_harm, -gain);
    if (!(gain > DirectionScan::rounding)) continue;
    ++gains;
    const double missing = far_enough - z[label * stride] + z[k * stride];
    if (missing > found.length * gain) found.length = missing / gain;
  }
  found.spread = std::max(found.spread, highest - lowest);
  return gains + 1 == classes;
}

template <Real T>
class CurvaturePasses final : public ClassCurvature {
 public:
  explicit CurvaturePasses(Problem<T>& problem)
      : problem_(problem), shape_(problem.shape()), classes_(shape_.outputs) {}

  double loss(ClassPoint at, Span gradient) override {
    const ConstSpan sums = sweep().loss(problem_.predictors(at.theta), true, cutoff(at));
    unscale(sums, gradient);
    return sums.back();
  }

  void product(ClassPoint at, ConstSpan vector, Span out) override {
    const auto turn = [&](const RowBlock<T>& rows, const ClassTile<T>& z, auto) {
      to_derivatives(probabilities(z, at), z.values + classes_ * z.stride);
      sweep_->weigh(rows, z);
      return 0.0;
    };
    unscale(sweep().run(both(at.theta, vector), Products::values, turn), out);
  }

  void diagonal(ClassPoint at, Span out, Span with_intercept) override {
    const auto turn = [&](const RowBlock<T>& rows, const ClassTile<T>& z, auto) {
      to_variances(probabilities(z, at));
      sweep_->weigh(rows, z);
      return 0.0;
    };
    const Predictors<T> predictors = problem_.predictors(at.theta);
    unscale(sweep().run(predictors, Products::values, turn), with_intercept);
    unscale(sweep().run(predictors, Products::squares, turn), out);
    unscale(out, out);
  }

  void blocks(ClassPoint at, std::span<Cholesky> out) override {
    for (Cholesky& block : out) std::ranges::fill(block.matrix().values(), 0);
    for_each_run(at, 1, [&](const RowBlock<T>& rows, const ClassTile<T>& p) {
      to_variances(p);
      for (std::size_t k = 1; out.size() == 1 && k < classes_; ++k)
        active_kernels<T>().axpy(1, p.values + k * p.stride, p.values, p.rows);
      for (std::size_t k = 0; k < out.size(); ++k) {
        std::copy_n(p.values + k * p.stride, p.rows, weights_.begin());
        sum_products(rows);
        add_block(static_cast<double>(out.size()) / static_cast<double>(classes_), 0, 0,
                  out[k].matrix());
      }
    });
    for (Cholesky& block : out) problem_.data().rows().sum_over_ranks(block.matrix().values());
  }

  // It is the sum over pairs of classes of (e_k − e_l)(e_k − e_l)ᵀ ⊗ Xᵀ diag(p_k p_l) X, in which
  // nothing cancels.
  void hessian(ClassPoint at, double share, Square& out) override {
    std::ranges::fill(out.values(), 0);
    for_each_run(at, share, [&](const RowBlock<T>& rows, const ClassTile<T>& p) {
      for (std::size_t k = 1; k < classes_; ++k) {
        for (std::size_t l = 0; l < k; ++l) {
          for (std::size_t i = 0; i < p.rows; ++i)
            weights_[i] = p.values[k * p.stride + i] * p.values[l * p.stride + i];
          sum_products(rows);
          add_block(1, k, k, out);
          add_block(1, l, l, out);
          add_block(-1, k, l, out);
        }
      }
    });
    problem_.data().rows().sum_over_ranks(out.values());
  }

  DirectionScan scan(ClassPoint at, ConstSpan direction) override {
    std::vector<DirectionScan> parts(sweep().workers());
    const auto turn = [&](const RowBlock<T>& rows, const ClassTile<T>& z, std::size_t worker) {
      DirectionScan own = parts[worker];
      double gaining = 0;
      for (std::size_t i = 0; i < z.rows; ++i) {
        const double weight = rows.weights.empty() ? 1 : rows.weights[i];
        if (weight > 0 &&
            scan_row(z.values + i, z.values + classes_ * z.stride + i, classes_, z.stride,
                     static_cast<std::size_t>(rows.targets[i]), cutoff(at), own))
          gaining += weight * statistics().weight_scale;
      }
      parts[worker] = own;
      return gaining;
    };
    const double share = sweep_->run(both(at.theta, direction), Products::none, turn).back();
    std::array<double, 4> most{};
    for (const DirectionScan& part : parts) {
      most = {std::max(most[0], part.spread), std::max(most[1], part.most_gain),
              std::max(most[2], part.most_harm), std::max(most[3], part.length)};
    }
    problem_.data().rows().max_over_ranks(most);
    return {most[0], most[1], most[2], most[3], share};
  }

  // In multiply-adds of a dense product. An exponential costs some 30, and a sparse entry about as
  // many to reach.
  ClassCosts costs() const override {
    const Statistics& s = statistics();
    const auto rows = static_cast<double>(s.rows);
    const auto classes = static_cast<double>(classes_);
    const auto width = static_cast<double>(s.columns + 2);
    const double entries = static_cast<double>(s.entries) / rows + 2;
    const double pass =
        (s.sparse ? entries * (4 * classes + 30) + 50 * classes : classes * (2 * width + 30)) *
            rows +
        200 * width * classes;
    const double gram = s.sparse ? 6 * entries * (entries + 8) : width * (0.7 * width + 10);
    return {(gram * rows + 20 * width * width + 4000) / pass, 1.5 / pass};
  }

  const Statistics& statistics() const override { return problem_.statistics(); }
  std::size_t threads() const override { return problem_.data().threads(); }
  void poll() const override { problem_.poll(); }

 private:
  using Products = ClassSweep<T>::Products;
  using VisitRun = FunctionRef<void(const RowBlock<T>& rows, const ClassTile<T>& probabilities)>;

  static T cutoff(ClassPoint at) { return static_cast<T>(std::min(at.cutoff, saturation<T>)); }

  ClassSweep<T>& sweep() {
    poll();
    return sweep_ ? *sweep_ : sweep_.emplace(problem_.data(), classes_, 2 * classes_);
  }

  /// Replaces the margins at the point, which come first.
  ClassTile<T> probabilities(ClassTile<T> z, ClassPoint at) const {
    z.classes = classes_;
    active_kernels<T>().softmax_probabilities(z, cutoff(at));
    return z;
  }

  Predictors<T> both(ConstSpan first, ConstSpan second) {
    slopes_.resize(shape_.size());
    predictors_.resize(2 * classes_);
    std::ranges::copy(problem_.predictors(first), predictors_.begin());
    for (std::size_t k = 0; k < classes_; ++k) {
      T* kept = &slopes_[shape_.index(0, k)];
      std::copy_n(std::exchange(predictors_[k].slopes, kept), shape_.features, kept);
    }
    std::ranges::copy(problem_.predictors(second), &predictors_[classes_]);
    return predictors_;
  }

  void unscale(ConstSpan sums, Span out) const {
    for (std::size_t first = 0; first < out.size(); first += shape_.per_output()) {
      for (std::size_t j = 0; j < shape_.per_output(); ++j)
        out[first + j] = sums[first + j] * problem_.scaling().factors[j];
    }
  }

  /// Visits a share of each block's rows, in runs that lie evenly apart.
  void for_each_run(ClassPoint at, double share, VisitRun visit) {
    poll();
    Rows<T>& rows = problem_.data().rows();
    const std::size_t most = padded<T>(std::clamp<std::size_t>(
        std::min(rows.block_rows(), (std::size_t{1} << 20) / classes_), 16, 1 << 15));
    if (!gram_) {
      gram_.emplace(GramAccumulator<T>::Extent::products, most, shape_.features, threads(),
                    statistics().entries_in(most));
      weights_.resize(most);
    }
    Buffer<T> margins(classes_ * most);
    const Predictors<T> predictors = problem_.predictors(at.theta);
    rows.for_each([&](const RowBlock<T>& block, auto) {
      const std::size_t runs =
          std::max<std::size_t>(divide_up(block.rows(), most), share < 1 ? 8 : 1);
      const std::size_t apart = divide_up(block.rows(), runs);
      const auto count = static_cast<std::size_t>(std::ceil(share * static_cast<double>(apart)));
      for (std::size_t first = 0; first < block.rows(); first += apart) {
        const RowBlock<T> run = block.slice(first, std::min(count, block.rows() - first));
        constexpr std::size_t tile = 256;  // Rows that stay in cache from one class to the next.
        for (std::size_t done = 0; done < run.rows(); done += tile) {
          run.x->margins({run.range.first + done, std::min(tile, run.rows() - done)}, predictors,
                         &margins[done], most);
        }
        visit(run, probabilities({margins.data(), run.rows(), classes_, most}, at));
      }
    });
  }

  /// Leaves XᵀX in the accumulator, with the rows' own weights times `weights_`.
  void sum_products(RowBlock<T> rows) {
    // Ranks could not agree when to poll within a pass.
    if (problem_.data().rows().cluster() == nullptr) poll();
    const T scale = problem_.spec().weight_scale;
    for (std::size_t i = 0; i < rows.weights.size(); ++i)
      weights_[i] = rows.weights[i] > 0 ? rows.weights[i] * scale * weights_[i] : 0;
    rows.weights = std::span(weights_).first(rows.rows());
    gram_->clear();
    gram_->add(rows, {.centres = problem_.scaling().centres.data(),
                      .centred = problem_.scaling().centred_columns()});
  }

  /// Adds a multiple of that to the block for classes k ≥ l.
  [[gnu::noinline]] void add_block(double times, std::size_t k, std::size_t l, Square& out) {
    const T* factors = problem_.scaling().factors.data();
    times /= statistics().total_weight;
    for (std::size_t i = 0; i < shape_.per_output(); ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        const double entry = gram_->product(i, j) * factors[i] * factors[j] * times;
        out[shape_.index(i, k)][shape_.index(j, l)] += entry;
        if (k != l && i != j) out[shape_.index(j, k)][shape_.index(i, l)] += entry;
      }
    }
  }

  Problem<T>& problem_;
  ParameterShape shape_;
  std::size_t classes_;

  // Each is allocated when it is first needed.
  std::optional<ClassSweep<T>> sweep_;
  std::vector<T> slopes_;
  std::vector<LinearPredictor<T>> predictors_;
  std::optional<GramAccumulator<T>> gram_;
  std::vector<T> weights_;
};

}  // namespace

template <Real T>
std::unique_ptr<ClassCurvature> make_class_curvature(Problem<T>& problem) {
  return std::make_unique<CurvaturePasses<T>>(problem);
}

template std::unique_ptr<ClassCurvature> make_class_curvature(Problem<float>&);
template std::unique_ptr<ClassCurvature> make_class_curvature(Problem<double>&);

}  // namespace descent::detail
