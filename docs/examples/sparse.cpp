// Fits a table of one number and one category, which stores at most an index for each row.

#include <cmath>
#include <descent/descent.hpp>
#include <iostream>
#include <vector>

int main() {
  // Column 0 is the area. Columns 1 and 2 mark two districts, and rows with neither are in a third.
  const std::vector<double> areas{50, 80, 60, 90, 70, 40};
  const std::vector<int> offsets{0, 0, 0, 1, 2, 3, 4};
  const std::vector<int> districts{1, 1, 2, 2};
  const std::vector<double> prices{150, 240, 220, 310, 190, 100};

  const auto indicators = descent::compressed_rows<double>(offsets, districts, 3);
  const descent::Data<double> data{
      descent::with_dense_columns(indicators, descent::column_major(areas, 6, 1)), prices};

  const std::vector<double> found = descent::fit(data).model.coefficients;
  std::cout << found[0] << " for each square metre; " << found[1] << " and " << found[2]
            << " for the districts\n";
  return std::hypot(found[0] - 3, found[1] - 40, found[2] + 20) < 1e-9 ? 0 : 1;
}
