#include "system/job.hpp"

#include <descent/error.hpp>
#include <descent/io/text.hpp>
#include <iostream>
#include <new>
#include <vector>

namespace descent::cli {

void Job::together(const std::function<void()>& work) const {
  if (cluster == nullptr) return work();
  cluster->together([&work] {
    try {
      work();
    } catch (const std::bad_alloc&) {
      throw Error(out_of_memory);  // Only a message reaches the other ranks.
    }
  });
}

void Job::on_leader(const std::function<void()>& work) const {
  together([&] {
    if (leads()) work();
  });
}

double Job::max(double value) const {
  if (cluster != nullptr) cluster->max({&value, 1});
  return value;
}

std::size_t Job::sum_before(std::size_t count) const {
  if (cluster == nullptr) return 0;
  std::vector<double> sums(cluster->size());
  for (std::size_t rank = cluster->rank() + 1; rank < sums.size(); ++rank) {
    sums[rank] = static_cast<double>(count);
  }
  cluster->sum(sums);
  return static_cast<std::size_t>(sums[cluster->rank()]);
}

void Job::notice(std::string_view text) const {
  if (leads()) print_message(text);
}

void print_message(std::string_view text) { std::cerr << "descent: " + io::printable(text) + '\n'; }

}  // namespace descent::cli
