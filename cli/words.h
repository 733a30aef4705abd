#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "glueball/symbol/symbol.h"

// The values of flags. Errors name the `flag`.

namespace glueball::cli {

/// The parts of `text` between any of the `separators`, with the empty ones.
std::vector<std::string> split_text(std::string_view text, std::string_view separators);

/// A whole number from 0 up.
std::int64_t parse_count(std::string_view flag, std::string_view text);

/// Sizes such as "1,3,224,224" or "224x224". An empty text has none.
Dims parse_sizes(std::string_view flag, std::string_view text);

/// Numbers such as "0.5,1/255".
std::vector<double> parse_numbers(std::string_view flag, std::string_view text);

/// The names of the inputs of `model`, for an error.
std::string input_names(const Symbol& model);

/// The values in words of the form "NAME=VALUE", by the names of inputs. A model of one input needs
/// no name. An unknown or repeated one raises.
std::map<std::string, std::string> by_input(std::string_view flag,
                                            const std::vector<std::string>& words,
                                            const Symbol& model);

/// What the words of `--shape` give.
symbol::Shapes parse_shapes(const std::vector<std::string>& words, const Symbol& model);

}  // namespace glueball::cli
