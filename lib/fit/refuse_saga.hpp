#pragma once

#include <descent/error.hpp>
#include <descent/options.hpp>
#include <string>
#include <string_view>

namespace descent::detail {

/// For a `user` of the options that has no fixed rows to go back to.
inline void refuse_saga(const Options& options, std::string_view user) {
  if (!std::holds_alternative<Saga>(options.optimizer)) return;
  throw Error("the optimizer is saga, which revisits a fixed set of rows; " + std::string(user) +
              " has none");
}

}  // namespace descent::detail
