#include "glueball/kernels/elementwise/loops.h"

#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/elementwise/loops.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/elementwise/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

LoopTable make_table() {
  LoopTable table;
  add_scalar_loops(table);
  add_scalar_casts(table);
  add_vector_casts(table);
  add_arithmetic_loops(table);
  add_transcendental_loops(table);
  return table;
}

}  // namespace

LoopTable* loop_table() {
  static LoopTable table = make_table();
  return &table;
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels {

HWY_EXPORT(loop_table);

Loop find_loop(Opcode opcode, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(loop_table)()->loop(opcode, dtype);
}

Loop find_cast(DType from, DType to) { return HWY_DYNAMIC_DISPATCH(loop_table)()->cast(from, to); }

}  // namespace glueball::kernels
#endif
