#pragma once

#include <cstddef>
#include <descent/data.hpp>
#include <descent/options.hpp>
#include <memory>
#include <span>

namespace descent {

/// J and its gradient, for the caller's own optimiser. It reads X in place, in the user's units,
/// and uses the options' loss, penalties, class weights, intercept and threads. Keeping to any
/// bounds is the caller's part.
template <Real T>
class Objective {
 public:
  /// Checks the data in one pass. Throws Error on bad input.
  explicit Objective(const Data<T>& data, const Options& options = {});

  Objective(Objective&&) noexcept;
  Objective& operator=(Objective&&) noexcept;
  ~Objective();

  /// The number of parameters: for each output, its coefficients and any intercept.
  [[nodiscard]] std::size_t size() const noexcept;

  /// Returns J(theta) and writes its gradient, in one pass and without allocating. The L1 term adds
  /// l1 sign(w). An empty `gradient` skips that half of the work. Throws Error on a wrong size.
  double evaluate(std::span<const T> theta, std::span<T> gradient = {});

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace descent
