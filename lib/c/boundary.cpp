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

// Fixed texts, so that refusing a row allocates nothing.
descent_code code_of(Update update) noexcept {
  switch (update) {
    case Update::ok:
      break;
    case Update::wrong_size:
      return fail(DESCENT_INVALID_ARGUMENT, "the columns or the stride do not fit this learner");
    case Update::not_finite:
      return fail(DESCENT_INVALID_ARGUMENT, "a feature, target or weight is not finite");
    case Update::bad_target:
      return fail(DESCENT_INVALID_ARGUMENT, "a target is outside the loss's domain");
    case Update::bad_weight:
      return fail(DESCENT_INVALID_ARGUMENT, "a weight is negative");
    case Update::diverged:
      return fail(DESCENT_DIVERGED, "the model blew up; lower learning_rate or leave it unset");
  }
  return DESCENT_OK;
}

}  // namespace descent::c

const char* descent_message() { return descent::c::last_message.data(); }

const char* descent_version() { return DESCENT_VERSION; }
