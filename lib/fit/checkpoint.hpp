#pragma once

#include <cstddef>
#include <descent/options.hpp>
#include <string_view>
#include <vector>

#include "runtime/archive.hpp"

// docs/checkpoints.md gives the format.

namespace descent::detail {

/// What a checkpoint is of.
struct Subject {
  std::string_view kind;
  std::size_t precision;  ///< The size of its numbers.
};

std::vector<std::byte> save_checkpoint(Subject subject, const Options& options,
                                       Archive::Transfer transfer);

/// Throws Error, with nothing assigned, unless the checkpoint is whole and for this subject and
/// these options.
void restore_checkpoint(ByteSpan checkpoint, Subject subject, const Options& options,
                        Archive::Transfer transfer);

/// The fields of a checkpoint of any version, as the newest has them.
Fields open_checkpoint(ByteSpan checkpoint);

/// Puts fields in the envelope.
std::vector<std::byte> seal_checkpoint(const Fields& fields);

}  // namespace descent::detail
