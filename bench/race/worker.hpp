#pragma once

// What every C++ contender shares: the data of a case, and the protocol described in workers.py.

#include <cstddef>
#include <descent/matrix.hpp>
#include <exception>
#include <fstream>
#include <functional>
#include <iostream>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "race/sparse_rows.hpp"
#include "runtime/memory.hpp"
#include "support/clock.hpp"

namespace race {

using descent::Layout;
using descent::MatrixView;
using descent::detail::Buffer;

/// As Case in contests.py.
struct Case {
  std::string work{};
  std::string type{};
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t batch = 0;
  std::size_t threads = 0;
  double rate = 0;
  double tolerance = 0;
  std::string layout{};
  std::string loss{};
  double l2 = 0;
  std::size_t classes = 1;
  std::string path{};

  [[nodiscard]] bool is_sparse() const { return layout == "sparse"; }
};

inline constexpr std::size_t gd_epochs = 1000;
inline constexpr std::size_t compared_epochs = 3;  ///< Where single epochs of GD are timed.
inline constexpr std::size_t window_rows = 250;

/// ensmallen adds Adam's epsilon before the bias correction, and descent after. With one this small
/// they take the same steps, at the same cost.
inline constexpr double adam_epsilon = 1e-20;

/// One way for a contender to do the work.
struct Form {
  std::string name{};
  std::vector<double> answer{};
  std::function<void(std::size_t repeats)> run{};
};
using Forms = std::vector<Form>;

/// Form::run for work that is repeated by calling it again.
template <class Work>
auto repeated(Work work) {
  return [work = std::move(work)](std::size_t repeats) mutable {
    for (std::size_t i = 0; i < repeats; ++i) work();
  };
}

inline std::string name(Layout layout) { return layout == Layout::row_major ? "rows" : "columns"; }

/// A case with its data, aligned and on huge pages for every contender alike.
template <class T>
class Problem : public Case {
 public:
  explicit Problem(const Case& request) : Case(request) {
    if (work == "csv" || work == "libsvm") return;
    if (is_sparse()) {
      sparse_ = {path, columns};
      return;
    }
    y_ = Buffer<T>(rows);
    theta_ = Buffer<T>((columns + 1) * classes);
    by_row_ = Buffer<T>(rows * columns);
    std::ifstream file(path, std::ios::binary);
    for (Buffer<T>* part : {&y_, &theta_, &by_row_}) {
      file.read(reinterpret_cast<char*>(part->data()),
                static_cast<std::streamsize>(part->size() * sizeof(T)));
    }
    if (!file) throw std::runtime_error("cannot read " + path);
  }

  [[nodiscard]] std::span<const T> y() const { return {y_.data(), y_.size()}; }

  /// Where to take the gradient: the coefficients, then the intercept, for each class in turn.
  [[nodiscard]] std::span<const T> theta() const { return {theta_.data(), theta_.size()}; }

  [[nodiscard]] MatrixView<T> x(Layout wanted) {
    const auto by_row = descent::row_major(std::as_const(by_row_).data(), rows, columns);
    if (wanted == Layout::row_major) return by_row;
    if (by_column_.rows() == 0) by_column_ = descent::Matrix<T>(by_row);
    return by_column_.view();
  }

  /// The rows in the layout that the case names.
  [[nodiscard]] descent::Data<T> data() {
    if (is_sparse()) return sparse_.data();
    return {x(layout == "rows" ? Layout::row_major : Layout::column_major), y()};
  }

 private:
  Buffer<T> y_;
  Buffer<T> theta_;
  Buffer<T> by_row_;
  descent::Matrix<T> by_column_;
  SparseRows<T> sparse_;
};

/// Serves requests until the input ends. `prepare` makes the Forms of a Problem of either type.
template <class Prepare>
int serve(const std::string& version, Prepare prepare) try {
  std::shared_ptr<void> held;
  Forms forms;
  const auto load = [&](const auto& problem) {
    held = problem;
    forms = prepare(*problem);
  };

  std::cout.precision(17);
  std::cout << version << "\n\n" << std::flush;
  for (std::string command; std::cin >> command; std::cout << '\n' << std::flush) {
    if (command == "time") {
      std::size_t form = 0;
      std::size_t repeats = 0;
      std::cin >> form >> repeats;
      std::cout << bench::seconds([&] { forms.at(form).run(repeats); }) << '\n';
      continue;
    }
    forms.clear();
    held.reset();
    if (command != "prepare") continue;
    Case c;
    std::cin >> c.work >> c.type >> c.rows >> c.columns >> c.batch >> c.threads >> c.rate >>
        c.tolerance;
    std::getline(std::cin >> c.layout >> c.loss >> c.l2 >> c.classes >> std::ws, c.path);
    if (c.type == "float32") {
      load(std::make_shared<Problem<float>>(c));
    } else {
      load(std::make_shared<Problem<double>>(c));
    }
    for (const Form& form : forms) {
      std::cout << form.name << " 0";  // The answer was not timed.
      for (const double value : form.answer) std::cout << ' ' << value;
      std::cout << '\n';
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << version << ": " << error.what() << '\n';
  return 1;
}

}  // namespace race
