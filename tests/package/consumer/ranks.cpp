// Fits on a cluster of one rank, which needs no launcher.

#include <array>
#include <cmath>
#include <descent/descent.hpp>
#include <descent/mpi.hpp>

int main() {
  const descent::mpi::Session session;
  descent::mpi::Communicator ranks;
  const std::array<double, 3> x{0, 1, 2};
  const std::array<double, 3> y{1, 3, 5};
  const descent::Data<double> data{descent::column_major(x, 3, 1), y};
  const auto result = descent::fit(data, {}, {.cluster = &ranks});
  return std::abs(result.model.coefficients.at(0) - 2) < 1e-12 ? 0 : 1;
}
