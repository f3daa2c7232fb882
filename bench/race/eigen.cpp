// Eigen: the gradient as two products, and stochastic epochs and streams as hand-written loops.

#include <Eigen/Core>
#include <algorithm>
#include <numeric>
#include <random>

#include "race/streams.hpp"
#include "race/worker.hpp"
#include "support/team.hpp"

namespace race {
namespace {

template <class T>
using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

template <int Order, class T>
auto map(const MatrixView<T>& x) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Order>;
  return Eigen::Map<const Matrix, Eigen::Unaligned, Eigen::OuterStride<>>(
      x.data, x.rows, x.columns, Eigen::OuterStride<>(x.stride));
}

template <class T>
auto map(std::span<T> values) {
  using Plain = Vector<std::remove_const_t<T>>;
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Plain, Plain>>(values.data(),
                                                                                values.size());
}

/// Eigen's matrix-vector products use one thread, so the rows are split into `parts` for it.
template <int Order, class T>
Form gradient(Problem<T>& problem, std::size_t parts) {
  const Layout layout = Order == Eigen::RowMajor ? Layout::row_major : Layout::column_major;
  const auto x = problem.x(layout);
  const auto k = static_cast<Eigen::Index>(x.columns);
  const auto residuals = std::make_shared<Buffer<T>>(x.rows);
  const auto sums = std::make_shared<std::vector<Vector<T>>>(parts, Vector<T>::Zero(k + 2));
  const auto work = [=, &problem] {
    bench::on_team(parts, [&](std::size_t part) {
      const std::size_t first = x.rows * part / parts;
      const std::size_t count = x.rows * (part + 1) / parts - first;
      const auto block = map<Order>(x.slice(first, count));
      const auto theta = map(problem.theta());
      auto r = map(std::span(residuals->data() + first, count));
      r = theta[k] - map(problem.y().subspan(first, count)).array();
      r.noalias() += block * theta.head(k);
      Vector<T>& sum = (*sums)[part];
      sum.head(k).noalias() = block.transpose() * r;
      sum[k] = r.sum();
      sum[k + 1] = r.squaredNorm() / 2;
    });
    for (std::size_t part = 1; part < parts; ++part) sums->front() += (*sums)[part];
    sums->front() /= static_cast<T>(x.rows);
  };
  work();
  return {name(layout) + (parts > 1 ? "-split" : ""),
          {sums->front().begin(), sums->front().end()},
          repeated(work)};
}

template <class T>
class Epochs {
 public:
  explicit Epochs(Problem<T>& problem)
      : problem_(problem), order_(problem.rows), w_(Vector<T>::Zero(problem.columns)), g_(w_) {
    std::ranges::iota(order_, 0UZ);
  }

  void shuffle() { std::shuffle(order_.begin(), order_.end(), random_); }

  void run() {
    const auto x = map<Eigen::RowMajor>(problem_.x(Layout::row_major));
    const auto y = problem_.y();
    const auto rate = static_cast<T>(problem_.rate);
    T b = b_;
    if (problem_.batch == 1) {
      for (const std::uint32_t i : order_) {
        const T step = rate * (x.row(i).dot(w_) + b - y[i]);
        w_ -= step * x.row(i).transpose();
        b -= step;
      }
    } else {
      for (std::size_t first = 0; first < order_.size(); first += problem_.batch) {
        const std::size_t count = std::min(problem_.batch, order_.size() - first);
        g_.setZero();
        T sum = 0;
        for (const std::uint32_t i : std::span{order_}.subspan(first, count)) {
          const T r = x.row(i).dot(w_) + b - y[i];
          g_ += r * x.row(i).transpose();
          sum += r;
        }
        w_ -= rate / static_cast<T>(count) * g_;
        b -= rate / static_cast<T>(count) * sum;
      }
    }
    b_ = b;
  }

  [[nodiscard]] std::vector<double> parameters() const {
    std::vector<double> all(w_.begin(), w_.end());
    all.push_back(b_);
    return all;
  }

 private:
  Problem<T>& problem_;
  std::vector<std::uint32_t> order_;
  std::mt19937_64 random_{problem_.rows};
  Vector<T> w_;
  Vector<T> g_;
  T b_ = 0;
};

template <class T>
Forms prepare(Problem<T>& problem) {
  if (problem.work == "online" || problem.work == "window") return stream_forms(problem);
  if (problem.work == "sgd") {
    const auto epochs = std::make_shared<Epochs<T>>(problem);
    epochs->run();
    return {{"rows", epochs->parameters(), repeated([epochs] {
               epochs->shuffle();
               epochs->run();
             })}};
  }
  Forms forms{gradient<Eigen::ColMajor>(problem, 1), gradient<Eigen::RowMajor>(problem, 1)};
  if (problem.threads > 1) {
    forms.push_back(gradient<Eigen::ColMajor>(problem, problem.threads));
    forms.push_back(gradient<Eigen::RowMajor>(problem, problem.threads));
  }
  return forms;
}

}  // namespace
}  // namespace race

int main() {
#ifdef EIGEN_VERSION_STRING
  const std::string version = EIGEN_VERSION_STRING;
#else
  const std::string version = "3." + std::to_string(EIGEN_MAJOR_VERSION);
#endif
  return race::serve("Eigen " + version, [](auto& problem) { return race::prepare(problem); });
}
