#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/elementwise/transcendental_loops.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/elementwise/vector_loop-inl.h"
#include "glueball/kernels/math/exp_log-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

template <class D, hn::Vec<D> (*Function)(D, hn::Vec<D>)>
constexpr Loop unary = vector_loop<Function, Unroll::nothing>;

template <class D, hn::Vec<D> (*Function)(D, hn::Vec<D>, hn::Vec<D>)>
constexpr Loop binary = vector_loop<Function, Unroll::nothing>;

template <class T>
void add_functions(LoopTable& table) {
  using D = Tag<T>;
  constexpr DType dtype = dtype_of<T>();
  table.loop(Opcode::exp, dtype) = unary<D, exp>;
  table.loop(Opcode::expm1, dtype) = unary<D, expm1>;
  table.loop(Opcode::log, dtype) = unary<D, log>;
  table.loop(Opcode::log1p, dtype) = unary<D, log1p>;
  table.loop(Opcode::logaddexp, dtype) = binary<D, logaddexp>;
}

}  // namespace

void add_transcendental_loops(LoopTable& table) {
  add_functions<float>(table);
  add_functions<double>(table);
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
