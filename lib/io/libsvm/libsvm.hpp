#pragma once

#include "io/source.hpp"

// A line of LIBSVM is a label, then index:value pairs, then perhaps a comment after #. To the rest
// of the reader it is a table of one column, the label, whose blocks also hold pairs.

namespace descent::io {

/// Whether the text from `start` is meant as LIBSVM. A few bad pairs do not make it a table.
bool is_libsvm(const File& file, Position start);

std::unique_ptr<Source> open_libsvm(File file, Position start, std::size_t title_lines);

}  // namespace descent::io
