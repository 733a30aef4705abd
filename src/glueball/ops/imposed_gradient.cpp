#include "glueball/ops/imposed_gradient.h"

#include "glueball/ops/definition.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"

namespace glueball {
namespace {

struct ImposeGradient {
  static constexpr auto name = "impose_gradient";
  static constexpr int inputs = 3;
  bool multiplies = false;
  void fields(auto& field) { field("multiplies", multiplies); }

  static void infer(Call& call) {
    const Layout& value = call.input(0);
    for (int i = 1; i < inputs; ++i) {
      if (call.input(i).dims != value.dims || call.input(i).dtype != value.dtype) {
        fail("{}: the value is {}, but another operand is {}", name, to_string(value),
             to_string(call.input(i)));
      }
    }
    call.broadcast_output(value.dtype);
  }
  static Term emit(Expression& e) { return e.input(0); }
  static Saves saves(int /*input*/) { return Saves::input(2); }
  Tensor gradient(const Backward& b, int i) const {
    if (i != 1) {
      return {};
    }
    return multiplies ? b.input(2) * b.grad() : b.input(2);
  }
};

}  // namespace

Tensor impose_gradient(const Tensor& value, const Tensor& x, const Tensor& gradient,
                       Upstream upstream) {
  return engine::apply(ImposeGradient{upstream == Upstream::multiplied}, detach(value), x,
                       gradient);
}

engine::OpList imposed_gradient_ops() { return engine::op_list<ImposeGradient>; }

}  // namespace glueball
