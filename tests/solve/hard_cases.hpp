#pragma once

#include <sstream>
#include <string>

#include "solve/cases.hpp"
#include "support/sparse.hpp"

namespace descent::test {

enum class Flaw { none, far_cell, far_cells, far_row, pure_level, collinear, repeated_rows, count };

/// `further` adds the other losses, offsets, proportions, penalty factors and units, and bounds.
enum class Objectives { basic, further };

/// A seeded problem of any width, with a flaw that real tables have.
template <Real T>
struct HardCase {
  Design design;
  Options options;
  Flaw flaw = Flaw::none;
  double far = 0;
  bool chunked = false;
  Dataset<T> set;

  /// Only a share of the cells is kept, if `density` is below 1.
  explicit HardCase(std::uint64_t seed, double density = 1,
                    Objectives objectives = Objectives::basic)
      : random_(seed, 12) {
    draw_shape();
    design.loss =
        pick<Loss>(random_, {Squared{}, Huber{pick(random_, {1.0, 0.05})}, Logistic{}, Poisson{}});
    if (objectives == Objectives::further && random_.below(3) != 0) {
      design.loss =
          pick<Loss>(random_, {Gamma{}, Tweedie{pick(random_, {1.1, 1.5, 1.9})},
                               Quantile{pick(random_, {0.5, 0.9})}, Hinge{}, SquaredHinge{}});
    }
    design.correlation = pick(random_, {0.0, 0.0, 0.5, 0.99});
    design.decades = pick(random_, {0, 0, 1, 3});
    design.offset = pick(random_, {0, 0, 3});
    design.weighted = random_.below(3) == 0;
    options = {.loss = design.loss,
               .l1 = pick(random_, {0.0, 0.0, 1e-3, 0.05}),
               .l2 = pick(random_, {0.0, 0.0, 1e-4, 0.1}),
               .intercept = random_.below(6) != 0,
               .threads = 1};
    chunked = random_.below(4) == 0;
    set = draw_dataset<T>(design, random_);
    if (design.weighted && random_.below(2) == 0) set.weights[0] = 1000;
    if (density < 1) thin_out(set.features, density, seed);
    if (objectives == Objectives::further) draw_further();
    add_flaw();
  }

  [[nodiscard]] std::string text() const {
    std::ostringstream out;
    out << design.rows << " x " << design.columns << ' ' << name(design.loss) << ", l1 "
        << options.l1 << ", l2 " << options.l2 << ", intercept " << options.intercept
        << ", correlation " << design.correlation << ", decades " << design.decades << ", weighted "
        << design.weighted << ", flaw " << static_cast<int>(flaw) << ", far " << far << ", chunked "
        << chunked << ", offsets " << set.offsets.size() << ", factors "
        << options.penalty_factors.size() << ", standard "
        << (options.penalty_units == PenaltyUnits::standard) << ", bounds " << options.lower.size();
    return out.str();
  }

 private:
  void draw_shape() {
    const std::uint64_t kind = random_.below(8);
    if (kind < 4) {
      design.columns = draw_size(random_, 30);
      design.rows = 3 * design.columns + 10 + draw_size(random_, 1000);
    } else if (kind == 4) {
      design.columns = 100 + draw_size(random_, 100);
      design.rows = design.columns * (2 + draw_size(random_, 20));
    } else {
      design.rows = 8 + draw_size(random_, 50);
      design.columns = design.rows + draw_size(random_, kind == 7 ? 20'000 : 300);
    }
  }

  void draw_further() {
    const auto sometimes = [&] { return random_.below(3) == 0; };
    if (sometimes()) {
      for (std::size_t i = 0; i < design.rows; ++i)
        set.offsets.push_back(static_cast<T>(1 + random_.normal()));
    }
    if (std::holds_alternative<Logistic>(design.loss) && sometimes()) {
      for (T& y : set.targets) y = (y * 3 + static_cast<T>(random_.below(2))) / 4;
    }
    if (sometimes()) options.penalty_units = PenaltyUnits::standard;
    if (sometimes()) {
      for (std::size_t j = 0; j < design.columns; ++j)
        options.penalty_factors.push_back(
            j < 3 && random_.below(2) == 0 ? 0 : pick(random_, {0.5, 1.0, 4.0}));
    }
    if (!sometimes()) return;
    if (sometimes()) return options.lower.push_back(0);
    for (std::size_t j = 0; j < design.columns; ++j) {
      const double size =
          0.1 * std::pow(10, -design.decades) / std::sqrt(static_cast<double>(design.columns));
      options.lower.push_back(j == 1 ? size : pick(random_, {-HUGE_VAL, -size, 0.0}));
      options.upper.push_back(pick(random_, {HUGE_VAL, size}));
    }
  }

  void add_flaw() {
    flaw = static_cast<Flaw>(random_.below(static_cast<std::uint64_t>(Flaw::count)));
    const std::size_t row = random_.below(design.rows);
    const std::size_t column = random_.below(design.columns);
    const double sign = pick(random_, {-1.0, 1.0});
    Matrix<T>& x = set.features;
    if (flaw == Flaw::far_cell || flaw == Flaw::far_cells) {
      far = sign * pick(random_, {1e4, 1e8, 1e12, sizeof(T) == 4 ? 1e15 : 1e20});
      x(row, column) = static_cast<T>(far);
      for (std::size_t i = 0; flaw == Flaw::far_cells && i < design.rows; i += 5) {
        x(i, column) = static_cast<T>(far);
        set.targets[i] = set.targets[row];
      }
    } else if (flaw == Flaw::far_row) {
      far = sign * pick(random_, {9999.0, 999'999'999.0});
      for (std::size_t j = 0; j < design.columns; ++j) x(row, j) = static_cast<T>(far);
    } else if (flaw == Flaw::pure_level) {
      const bool reference = random_.below(2) == 0;
      for (std::size_t i = 0; i < design.rows; ++i) {
        x(i, column) = (i % 9 == 1) != reference ? 1 : 0;
        if (i % 9 == 1) set.targets[i] = std::holds_alternative<Gamma>(design.loss) ? 1 : 0;
      }
    } else if (flaw == Flaw::collinear && design.columns >= 3) {
      for (std::size_t i = 0; i < design.rows; ++i) x(i, 2) = x(i, 0) + x(i, 1);
    } else if (flaw == Flaw::repeated_rows) {
      for (std::size_t j = 0; j < design.columns; ++j) x(4, j) = x(5, j) = x(1, j);
    }
  }

  Random random_;
};

}  // namespace descent::test
