#pragma once

#include <cstddef>
#include <descent/model.hpp>

namespace descent::detail {

/// Throws Error unless the model's sizes suit its loss, and rows with these columns and offsets.
template <Real T>
void check_model(const Model<T>& model, std::size_t columns, bool with_offsets);

}  // namespace descent::detail
