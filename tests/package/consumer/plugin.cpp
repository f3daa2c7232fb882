// A shared object that holds descent and uses another version of xsimd.

#include <array>
#include <descent/descent.hpp>
#include <xsimd/xsimd.hpp>

#ifdef OWN_XSIMD_MAJOR
static_assert(XSIMD_VERSION_MAJOR == OWN_XSIMD_MAJOR);
#endif

double fitted_slope(double slope) {
  using Batch = xsimd::batch<double>;
  std::array<double, 16> x{};
  std::array<double, 16> y{};
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<double>(i);
  for (std::size_t i = 0; i < x.size(); i += Batch::size) {
    (Batch::load_unaligned(&x[i]) * slope).store_unaligned(&y[i]);
  }
  const descent::Data<double> data{descent::column_major(x, x.size(), 1), y};
  return descent::fit(data).model.coefficients[0];
}
