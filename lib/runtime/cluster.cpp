#include <algorithm>
#include <array>
#include <descent/cluster.hpp>
#include <descent/error.hpp>
#include <optional>
#include <string>
#include <vector>

namespace descent {

void Cluster::together(const std::function<void()>& work) {
  std::optional<std::string> failure;
  try {
    work();
  } catch (const std::exception& error) {
    failure = error.what();
  } catch (...) {
    failure = "an unknown exception";
  }

  // The lowest failing rank has the highest score.
  const auto score = static_cast<double>(size() - rank());
  std::array<double, 2> outcome{};
  if (failure) outcome = {score, static_cast<double>(failure->size())};
  max(outcome);
  if (outcome[0] == 0) return;

  std::vector<double> letters(static_cast<std::size_t>(outcome[1]));
  if (failure && outcome[0] == score) std::copy(failure->begin(), failure->end(), letters.begin());
  sum(letters);
  std::string message;
  for (const double letter : letters) {
    if (letter != 0) message += static_cast<char>(letter);
  }
  if (size() == 1) throw Error(message);
  throw Error("rank " + std::to_string(size() - static_cast<std::size_t>(outcome[0])) + ": " +
              message);
}

}  // namespace descent
