#pragma once

#include "runtime/fields.hpp"

namespace descent::detail {

/// Turns the bytes between a version 1 checkpoint's version and its hash into version 2's fields.
/// Throws Error if they are damaged.
Fields migrate_version1(ByteSpan body);

}  // namespace descent::detail
