// The bandwidth limit: a loop that only reads X.

#include "race/worker.hpp"
#include "support/read_loop.hpp"

namespace race {
namespace {

template <class T>
Forms prepare(Problem<T>& problem) {
  const auto x = problem.x(Layout::row_major);
  const auto bytes = std::as_bytes(std::span(x.data, x.rows * x.columns));
  Forms forms;
  for (const std::size_t streams : {1, 4, 8}) {
    forms.push_back({std::to_string(streams) + "-streams", {}, repeated([=, &problem] {
                       bench::read_loop(bytes, problem.threads, streams);
                     })});
  }
  return forms;
}

}  // namespace
}  // namespace race

int main() {
  return race::serve("read-only loop", [](auto& problem) { return race::prepare(problem); });
}
