#pragma once

// What a family's file needs to define its operators. Users do not include it.

#include "glueball/base/fail.h"
#include "glueball/engine/op.h"

namespace glueball {

using engine::Array;
using engine::Backward;
using engine::Call;
using engine::Expression;
using engine::KernelArguments;
using engine::Layout;
using engine::Opcode;
using engine::Order;
using engine::Saves;
using engine::Term;
using engine::Traits;

}  // namespace glueball
