#pragma once

#include "io/source.hpp"

namespace descent::io {

/// How a text file is cut into cells, and where its table is.
struct TextLayout {
  char delimiter = ',';
  Outline outline{};
};

/// Works that out from the lines at `start`, where `format` does not say. Throws Error if it
/// cannot.
TextLayout detect_layout(const File& file, Position start, const Format& format,
                         const Schema* expected);

}  // namespace descent::io
