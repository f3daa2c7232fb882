#include "c/boundary.hpp"

#include <array>

namespace descent::c {
namespace {

thread_local std::array<char, 1024> last_message{};

}  // namespace

descent_code fail(descent_code code, std::string_view message) noexcept {
  last_message[message.copy(last_message.data(), last_message.size() - 1)] = '\0';
  return code;
}

void reject_null(std::string_view name) { throw Error(std::string(name) + " must not be NULL"); }

const Options& or_defaults(const descent_options* options) {
  static const Options defaults;
  return options == nullptr ? defaults : options->object;
}

}  // namespace descent::c

const char* descent_message() { return descent::c::last_message.data(); }

const char* descent_version() { return DESCENT_VERSION; }
