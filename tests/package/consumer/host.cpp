// Knows descent only through the shared object.

#include <cmath>

double fitted_slope(double slope);

int main() { return std::abs(fitted_slope(2.5) - 2.5) < 1e-12 ? 0 : 1; }
