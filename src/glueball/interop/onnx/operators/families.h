#pragma once

#include "glueball/interop/onnx/row.h"

namespace glueball::onnx {

/// The rows of each file in this folder.
Rows activation_rows();
Rows arithmetic_rows();
Rows attention_rows();
Rows convolution_rows();
Rows creation_rows();
Rows elementwise_rows();
Rows indexing_rows();
Rows linalg_rows();
Rows losses_rows();
Rows normalization_rows();
Rows pooling_rows();
Rows quantization_rows();
Rows random_rows();
Rows recurrent_rows();
Rows reduction_rows();
Rows resizing_rows();
Rows shape_rows();
Rows signal_rows();
Rows sizes_rows();
Rows vision_rows();

}  // namespace glueball::onnx
