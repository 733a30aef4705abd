#pragma once

// The whole public interface.

#include "glueball/autograd/backward.h"
#include "glueball/autograd/custom.h"
#include "glueball/autograd/modes.h"
#include "glueball/autograd/variable.h"
#include "glueball/base/error.h"
#include "glueball/base/threads.h"
#include "glueball/engine/tensor.h"
#include "glueball/hybrid/region.h"
#include "glueball/io/safetensors.h"
#include "glueball/kernels/target.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/arithmetic.h"
#include "glueball/ops/convolution.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/logic.h"
#include "glueball/ops/math.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"
