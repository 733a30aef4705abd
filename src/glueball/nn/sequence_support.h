#pragma once

// What the attention and the recurrent layers share. Users do not include it.

#include "glueball/nn/recurrent_cells.h"

namespace glueball::nn {

/// Adds the `Layer` of `sizes` and `options` to `parent`. Building it at its place, rather than
/// tying it afterwards, lets reuse run no initialiser.
template <class Layer, class... Sizes>
void add_in_place(Block& parent, std::string_view name, typename Layer::Options options,
                  Sizes... sizes) {
  options.params = parent.params() / name;
  parent.add(name, std::make_shared<Layer>(sizes..., options));
}

/// The child of `parent` called `name`. Layers look theirs up at each use, as a user may replace
/// one.
Block& child(const Block& parent, std::string_view name);

/// The argument `name` of `layer`, which must be a tensor.
const Tensor& tensor_argument(const Block& layer, std::string_view name, const Tree& argument);

/// The same, or an undefined tensor for none.
Tensor optional_tensor_argument(const Block& layer, std::string_view name, const Tree& argument);

/// The `count` tensors in the list or the tuple `argument`, or the one tensor that it is.
Tensors tensors_argument(const Block& layer, std::string_view name, const Tree& argument,
                         std::size_t count);

/// Raises unless `x` is a sequence in `layout` with a step or more, and `lengths` is undefined or
/// has a number for each sample. Returns the axis of time.
int check_sequence(const Block& layer, const Tensor& x, SequenceLayout layout,
                   const Tensor& lengths);

/// `rate`, which the setting `name` gives. It raises unless that is from 0 to 1.
double dropout_rate(std::string_view name, double rate);

/// `x` after dropout in training, and otherwise as it is. A rate of 0 draws nothing.
Tensor dropout_in_training(const Tensor& x, double rate);

/// ", dropout=rate" for `Block::settings`, or nothing for 0.
std::string dropout_setting(double rate);

}  // namespace glueball::nn
