// The bandwidth limit: a loop that only reads X, or for an epoch its packed rows in shuffled order.

#include "race/worker.hpp"
#include "support/read_loop.hpp"

namespace race {
namespace {

template <class T>
Forms shuffled(const Problem<T>& problem) {
  const auto rows = std::make_shared<bench::ShuffledRows>(
      bench::ShuffledRows::packed<T>(problem.rows, problem.columns, false));
  Forms forms;
  for (const std::size_t ahead : bench::ShuffledRows::aheads) {
    forms.push_back({std::to_string(ahead) + "-ahead", {}, repeated([=] {
                       static_cast<void>(rows->read(ahead));
                     })});
  }
  return forms;
}

template <class T>
Forms prepare(Problem<T>& problem) {
  if (problem.work == "sgd") return shuffled(problem);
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
