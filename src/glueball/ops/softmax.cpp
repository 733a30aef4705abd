#include "glueball/ops/softmax.h"

#include "glueball/kernels/reduction/softmax.h"
#include "glueball/ops/definition.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/registry.h"

namespace glueball {
namespace {

/// Works on rows along `axis`, which is innermost in all of its operands and in its output.
struct AlongRows {
  std::int64_t axis = -1;
  void fields(auto& field) { field("axis", axis); }

  void infer(Call& call) const {
    const Layout& model = call.input(call.input_count() - 1);
    Dims order = model.memory_order();
    std::int64_t* place =
        std::find(order.begin(), order.end(), normalize_axis(call.name(), axis, model.rank()));
    std::rotate(place, place + 1, order.end());
    const Layout layout = Layout::dense(real_dtype(model.dtype), model.dims, order);
    for (int i = 0; i < call.input_count(); ++i) {
      if (call.input(i).dims != model.dims) {
        fail("{}: the shapes {} and {} differ", call.name(), call.input(i).dims, model.dims);
      }
      call.require(i, layout);
    }
    call.output(layout);
  }

  kernels::SoftmaxRows rows(const KernelArguments& arguments) const {
    const Layout& layout = *arguments.outputs[0].layout;
    const std::int64_t length = layout.dims[axis < 0 ? axis + layout.rank() : axis];
    return {.dtype = layout.dtype, .count = layout.count() / length, .length = length};
  }

  Tensor row_sums(const Tensor& x) const { return sum(x, axis, {.keepdims = true}); }
};

/// `y * (g - sum(g * y))` for the inputs `g` and `y`.
struct SoftmaxGradient : AlongRows {
  static constexpr auto name = "softmax_gradient";
  static constexpr int inputs = 2;
  void run(const KernelArguments& a) const {
    kernels::softmax_gradient(rows(a), a.inputs[0].bytes, a.inputs[1].bytes, a.outputs[0].bytes);
  }
  static Saves saves(int i) { return i == 0 ? Saves::input(1) : Saves::all_inputs(); }
  Tensor gradient(const Backward& b, int i) const {
    const Tensor y = b.input(1);
    if (i == 0) {
      return engine::apply(*this, b.grad(), y);
    }
    const Tensor g = b.input(0);
    const Tensor direct = b.grad() * (g - row_sums(g * y));
    return direct - g * row_sums(b.grad() * y);
  }
};

struct Softmax : AlongRows {
  static constexpr auto name = "softmax";
  static constexpr int inputs = 1;
  void run(const KernelArguments& a) const {
    kernels::softmax(rows(a), a.inputs[0].bytes, a.outputs[0].bytes);
  }
  static Saves saves(int /*input*/) { return Saves::output(); }
  Tensor gradient(const Backward& b, int /*input*/) const {
    return engine::apply(SoftmaxGradient{{axis}}, b.grad(), b.output());
  }
};

struct LogSoftmax : AlongRows {
  static constexpr auto name = "log_softmax";
  static constexpr int inputs = 1;
  void run(const KernelArguments& a) const {
    kernels::log_softmax(rows(a), a.inputs[0].bytes, a.outputs[0].bytes);
  }
  static Saves saves(int /*input*/) { return Saves::output(); }
  Tensor gradient(const Backward& b, int /*input*/) const {
    const Tensor g = widen(b.grad());
    const Tensor totals = row_sums(g);
    return g - exp(widen(b.output())) * totals;
  }
};

}  // namespace

Tensor softmax(const Tensor& x, int axis) { return engine::apply(Softmax{{axis}}, x); }

Tensor log_softmax(const Tensor& x, int axis) { return engine::apply(LogSoftmax{{axis}}, x); }

engine::OpList softmax_ops() { return engine::op_list<Softmax, LogSoftmax, SoftmaxGradient>; }

}  // namespace glueball
