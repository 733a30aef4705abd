#pragma once

#include "cli/commands.h"
#include "glueball/symbol/symbol_block.h"

namespace glueball::cli {

/// The tensors that the words of `--input` give, one for each input of `model` and in its dtype.
/// An input that no word covers is undefined. A word is "NAME=FILE", a bare file for a model of one
/// input, or a bare .npz file whose arrays have the names of inputs.
Tensors read_inputs(const std::vector<std::string>& words, const ImageFlags& image_flags,
                    const nn::SymbolBlock& model);

}  // namespace glueball::cli
