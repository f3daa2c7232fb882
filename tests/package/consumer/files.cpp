// Reads a table and saves its model, with no JSON library of its own.

#include <cmath>
#include <descent/descent.hpp>
#include <descent/io/io.hpp>
#include <fstream>

int main() {
  std::ofstream("line.csv") << "x,y\n0,1\n1,3\n2,5\n";
  const auto table = descent::io::read_table<double>({"line.csv"});
  descent::io::save_model("line.json", {descent::fit(table.dataset.data()).model, table.schema});
  const auto model = std::get<descent::Model<double>>(descent::io::load_model("line.json").model);
  return std::abs(model.coefficients.at(0) - 2) < 1e-12 ? 0 : 1;
}
