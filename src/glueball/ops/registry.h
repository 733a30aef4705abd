#pragma once

#include <string_view>

#include "glueball/engine/op.h"

namespace glueball {

/// Every primitive operator, sorted by name.
engine::OpList all_ops();

/// The primitive that a file calls `name`, or null.
const engine::Op* find_op(std::string_view name);

// Each family's file defines its list. Naming them here, and not registering them at start-up,
// keeps a static link from dropping one.
engine::OpList activation_ops();
engine::OpList arithmetic_ops();
engine::OpList boxes_ops();
engine::OpList convolution_ops();
engine::OpList creation_ops();
engine::OpList ctc_ops();
engine::OpList cumulative_ops();
engine::OpList gather_ops();
engine::OpList indexing_ops();
engine::OpList joining_ops();
engine::OpList logic_ops();
engine::OpList math_ops();
engine::OpList matmul_ops();
engine::OpList normalization_ops();
engine::OpList padding_ops();
engine::OpList pooling_ops();
engine::OpList random_ops();
engine::OpList rearranging_ops();
engine::OpList reduction_ops();
engine::OpList regions_ops();
engine::OpList sample_norms_ops();
engine::OpList sequence_ops();
engine::OpList shape_ops();
engine::OpList softmax_ops();
engine::OpList sorting_ops();

}  // namespace glueball
