#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <descent/cluster.hpp>
#include <descent/error.hpp>
#include <optional>
#include <string>
#include <vector>

namespace descent {

// A double holds any 32-bit word exactly, and the other ranks add zeros to it.
void Cluster::broadcast(std::span<std::byte> bytes, std::size_t root) {
  if (bytes.empty()) return;
  std::vector<std::uint32_t> words((bytes.size() - 1) / sizeof(std::uint32_t) + 1);
  if (rank() == root) std::memcpy(words.data(), bytes.data(), bytes.size());
  std::vector<double> numbers(words.begin(), words.end());
  sum(numbers);
  std::ranges::transform(numbers, words.begin(),
                         [](double number) { return static_cast<std::uint32_t>(number); });
  std::memcpy(bytes.data(), words.data(), bytes.size());
}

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

  const std::size_t root = size() - static_cast<std::size_t>(outcome[0]);
  std::string message = failure.value_or("");
  message.resize(static_cast<std::size_t>(outcome[1]));  // Zeros pad it to the longest.
  broadcast(std::as_writable_bytes(std::span(message)), root);
  message.resize(std::strlen(message.c_str()));
  if (size() == 1) throw Error(message);
  throw Error("rank " + std::to_string(root) + ": " + message);
}

}  // namespace descent
