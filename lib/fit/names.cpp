#include <array>
#include <descent/online.hpp>
#include <descent/result.hpp>
#include <utility>

namespace descent {

std::string_view name(Status status) noexcept {
  static constexpr std::array names{"converged", "max_epochs", "stopped", "diverged", "separable"};
  return names[std::to_underlying(status)];
}

std::string_view name(Update update) noexcept {
  static constexpr std::array names{"ok",         "wrong_size",  "not_finite",
                                    "bad_target", "bad_weight",  "diverged",
                                    "bad_index",  "bad_offsets", "wrong_layout"};
  return names[std::to_underlying(update)];
}

}  // namespace descent
