#pragma once

#include "glueball/interop/mxnet/row.h"

// The rows of each file in this folder. table.cpp lists these functions once more.

namespace glueball::mxnet {

Rows activation_rows();
Rows arithmetic_rows();
Rows control_flow_rows();
Rows convolution_rows();
Rows creation_rows();
Rows detection_rows();
Rows elementwise_rows();
Rows image_rows();
Rows indexing_rows();
Rows layers_rows();
Rows linalg_rows();
Rows losses_rows();
Rows multibox_rows();
Rows normalization_rows();
Rows pooling_rows();
Rows random_rows();
Rows recurrent_rows();
Rows reduction_rows();
Rows regions_rows();
Rows resizing_rows();
Rows sequence_rows();
Rows shape_rows();
Rows slicing_rows();
Rows warping_rows();

}  // namespace glueball::mxnet
