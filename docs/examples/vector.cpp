// Fits data held in std::vector. descent reads it where it lies.

#include <cmath>
#include <descent/descent.hpp>
#include <iostream>
#include <vector>

int main() {
  // Five flats: floor area and age. Their price is 3 × area − 2 × age + 50.
  const std::vector<double> flats{40,  10,  //
                                  55,  3,   //
                                  70,  25,  //
                                  85,  8,   //
                                  120, 40};
  const std::vector<double> prices{150, 209, 210, 289, 330};

  // A view: the vectors must outlive it. column_major takes one feature after another.
  const descent::Data<double> data{descent::row_major(flats, 5, 2), prices};
  const auto result = descent::fit(data);
  if (result.status != descent::Status::converged) {
    std::cerr << result.reason << '\n';
    return 1;
  }

  const std::vector<double> new_flat{100, 5};
  const double price = result.model.predict(new_flat);
  std::cout << "area " << result.model.coefficients[0] << ", age " << result.model.coefficients[1]
            << ", intercept " << result.model.intercept << "; the new flat costs " << price << '\n';

  const bool no_copy = data.features.data == flats.data();
  return no_copy && std::abs(price - 340) < 1e-9 ? 0 : 1;
}
