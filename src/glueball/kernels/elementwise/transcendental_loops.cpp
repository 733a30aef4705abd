#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/elementwise/transcendental_loops.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/elementwise/vector_loop-inl.h"
#include "glueball/kernels/math/erf-inl.h"
#include "glueball/kernels/math/exp_log-inl.h"
#include "glueball/kernels/math/gelu-inl.h"
#include "glueball/kernels/math/hyperbolic-inl.h"
#include "glueball/kernels/math/power-inl.h"
#include "glueball/kernels/math/trigonometry-inl.h"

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
  table.loop(Opcode::pow, dtype) = binary<D, pow>;
  table.loop(Opcode::exp, dtype) = unary<D, exp>;
  table.loop(Opcode::expm1, dtype) = unary<D, expm1>;
  table.loop(Opcode::log, dtype) = unary<D, log>;
  table.loop(Opcode::log1p, dtype) = unary<D, log1p>;
  table.loop(Opcode::log2, dtype) = unary<D, log2>;
  table.loop(Opcode::log10, dtype) = unary<D, log10>;
  table.loop(Opcode::logaddexp, dtype) = binary<D, logaddexp>;
  table.loop(Opcode::sin, dtype) = unary<D, sin>;
  table.loop(Opcode::cos, dtype) = unary<D, cos>;
  table.loop(Opcode::tan, dtype) = unary<D, tan>;
  table.loop(Opcode::asin, dtype) = unary<D, asin>;
  table.loop(Opcode::acos, dtype) = unary<D, acos>;
  table.loop(Opcode::atan, dtype) = unary<D, atan>;
  table.loop(Opcode::atan2, dtype) = binary<D, atan2>;
  table.loop(Opcode::hypot, dtype) = binary<D, hypot>;
  table.loop(Opcode::sinh, dtype) = unary<D, sinh>;
  table.loop(Opcode::cosh, dtype) = unary<D, cosh>;
  table.loop(Opcode::tanh, dtype) = unary<D, tanh>;
  table.loop(Opcode::asinh, dtype) = unary<D, asinh>;
  table.loop(Opcode::acosh, dtype) = unary<D, acosh>;
  table.loop(Opcode::atanh, dtype) = unary<D, atanh>;
  table.loop(Opcode::erf, dtype) = unary<D, erf>;
  table.loop(Opcode::erfc, dtype) = unary<D, erfc>;
  table.loop(Opcode::gelu, dtype) = unary<D, gelu>;
  table.loop(Opcode::gelu_gradient, dtype) = binary<D, gelu_gradient>;
  table.loop(Opcode::gelu_tanh, dtype) = unary<D, gelu_tanh>;
  table.loop(Opcode::gelu_tanh_gradient, dtype) = binary<D, gelu_tanh_gradient>;
  table.loop(Opcode::sigmoid, dtype) = unary<D, sigmoid>;
}

}  // namespace

void add_transcendental_loops(LoopTable& table) {
  add_functions<float>(table);
  add_functions<double>(table);
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
