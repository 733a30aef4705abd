#pragma once

// What the library's own layers share. Users do not include it.

#include "glueball/nn/block.h"

namespace glueball::nn {

/// The sizes of `x`, read so that a trace does not take the model to depend on them.
const Dims& dims_of(const Tensor& x);

/// `count`, which the setting `name` gives. It raises unless that is positive.
std::int64_t positive(std::string_view name, std::int64_t count);

/// `value`, which the setting `name` gives. It raises unless that is finite.
double finite(std::string_view name, double value);

/// A positive `count`, or `unknown_size` if there is none.
std::int64_t positive_or_unknown(std::string_view name, std::optional<std::int64_t> count);

/// One positive size for each of `rank` axes, from `sizes`, which may have one for all of them.
Dims window_sizes(std::string_view name, const Dims& sizes, int rank);

/// Raises unless `x` is a batch of channels with `spatial_rank` further axes.
void check_spatial_rank(const Block& layer, const Tensor& x, int spatial_rank);

/// Gives `parameter` the shape `dims` that the input `x` calls for. Raises in the name of `layer`
/// if it has another, or another dtype than `x`.
void fit_to_input(const Block& layer, const Parameter& parameter, const Tensor& x,
                  const Dims& dims);

/// Whether two shapes are the same but for axes of size 1, as (n,) and (n, 1) are.
bool same_but_for_ones(const Dims& a, const Dims& b);

/// ", name=values" for `Block::settings`, or nothing for an empty list.
std::string setting(std::string_view name, const Dims& values);

}  // namespace glueball::nn
