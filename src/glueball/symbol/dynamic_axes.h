#pragma once

#include "glueball/symbol/trace.h"

// A trace's inputs start with their example's shape. These free some of their axes.

namespace glueball::symbol {

/// Makes the stated `axes` of `inputs` dynamic. Whatever does not fit the inputs raises.
void declare_dynamic_axes(const DynamicAxes& axes, std::vector<Variable>& inputs);

/// Makes those axes of `inputs` dynamic that are in the `original` input of the same name.
void inherit_dynamic_axes(const std::vector<Variable>& original, std::vector<Variable>& inputs);

}  // namespace glueball::symbol
