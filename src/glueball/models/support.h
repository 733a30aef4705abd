#pragma once

// What the models share. Users do not include it.

#include "glueball/nn/sequence_support.h"

namespace glueball::models {

/// The largest size that an option may give, so that products of a few cannot overflow.
inline constexpr std::int64_t max_option_size = std::int64_t{1} << 30;

/// `size`, which the setting `name` gives. It raises unless that is from 1 to `max_option_size`.
std::int64_t checked_size(std::string_view name, std::int64_t size);

/// A `Dense` from `features` to `classes`, which the setting `name` gives, or an `Identity`.
std::shared_ptr<nn::Block> classifier(std::string_view name, std::int64_t features,
                                      std::optional<std::int64_t> classes);

/// The argument `ids` of `model`, which must be integers of (batch, steps).
const Tensor& ids_argument(const nn::Block& model, const Tree& argument);

/// The rows of `table` for `steps` positions from `first`, as (1, steps, units). It is a view.
Tensor position_rows(const nn::Block& model, const Parameter& table, Size first, Size steps);

}  // namespace glueball::models
