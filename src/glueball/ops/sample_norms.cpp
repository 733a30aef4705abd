#include "glueball/ops/sample_norms.h"

#include <numeric>

#include "glueball/base/checks.h"
#include "glueball/kernels/reduction/standardize.h"
#include "glueball/ops/elementwise.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/shape.h"

namespace glueball {
namespace {

void check_operands(std::string_view who, const Layout& x, double epsilon) {
  if (!is_floating(x.dtype)) {
    fail<TypeError>("{}: is not defined for {}; cast the input with astype", who, x.dtype);
  }
  check_not_negative(who, "epsilon", epsilon);
}

/// Works on rows that run through `axes`. Those are innermost in its operands and its outputs.
struct OverAxes {
  static constexpr Traits traits = {.takes_epilogue = true};
  Dims axes;
  bool center = true;

  struct Layouts {
    Layout elements;
    /// One value for each row.
    Layout statistics;
  };

  Layouts layouts(std::string_view who, const Layout& model) const {
    Dims inner = normalize_axes(who, axes, model.rank());
    std::sort(inner.begin(), inner.end());
    Dims order;
    Dims reduced = model.dims;
    for (const std::int64_t axis : model.memory_order()) {
      if (std::binary_search(inner.begin(), inner.end(), axis)) {
        reduced[axis] = 1;
      } else {
        order.push_back(axis);
      }
    }
    order.append(inner.begin(), inner.end());
    const DType dtype = real_dtype(model.dtype);
    return {Layout::dense(dtype, model.dims, order), Layout::dense(dtype, reduced, order)};
  }

  kernels::StandardizedRows rows(const KernelArguments& a, const Array& statistics) const {
    const std::int64_t count = statistics.layout->count();
    return {.dtype = statistics.dtype(),
            .count = count,
            .length = a.outputs[0].layout->count() / count,
            .center = center,
            .epilogue = a.epilogue};
  }
};

/// The gradient of `Standardize`, from its outputs `y` and `r` and their gradients `g` and `h`.
struct StandardizeGradient : OverAxes {
  static constexpr auto name = "standardize_gradient";
  static constexpr int inputs = 4;
  void fields(auto& field) {
    field("axes", axes);
    field("center", center);
  }

  void infer(Call& call) const {
    const Layouts wanted = layouts(name, call.input(0));
    for (int i = 0; i < inputs; ++i) {
      const Layout& layout = i % 2 == 0 ? wanted.elements : wanted.statistics;
      if (call.input(i).dims != layout.dims) {
        fail("{}: input {} must have the shape {}, not {}", name, i, layout.dims,
             call.input(i).dims);
      }
      call.require(i, layout);
    }
    call.output(wanted.elements);
  }

  void run(const KernelArguments& a) const {
    kernels::standardize_gradient(rows(a, a.inputs[1]),
                                  {.y = a.inputs[0].bytes,
                                   .r = a.inputs[1].bytes,
                                   .g = a.inputs[2].bytes,
                                   .h = a.inputs[3].bytes},
                                  a.outputs[0].bytes);
  }

  Tensor row_mean(const Tensor& x) const { return mean(x, axes, {.keepdims = true}); }

  static Saves saves(int /*input*/) { return Saves::all_inputs(); }
  Tensor gradient(const Backward& b, int i) const {
    const Tensor y = b.input(0);
    const Tensor r = b.input(1);
    const Tensor g = b.input(2);
    const Tensor h = b.input(3);
    if (i == 2) {
      return engine::apply(*this, y, r, b.grad(), zeros_like(h));
    }
    const Tensor along_y = row_mean(b.grad() * y);
    if (i == 3) {
      return -(square(r) * along_y);
    }
    const std::int64_t count = std::max<std::int64_t>(b.input_layout(1).count(), 1);
    const Tensor from_h = h * r / (b.input_layout(0).count() / count);
    const Tensor slope = row_mean(g * y) + from_h;
    if (i == 0) {
      const Tensor direct = b.grad() * slope;
      return -r * (direct + g * along_y);
    }
    const Tensor centered = center ? g - row_mean(g) : g;
    return b.grad() * (centered - y * (slope + from_h));
  }
};

/// The standardised input, and each row's reciprocal deviation. The gradient needs only these two,
/// so the input, which is often a sum that nothing else keeps, can die.
struct Standardize : OverAxes {
  static constexpr auto name = "standardize";
  static constexpr int inputs = 1;
  double epsilon = 0;
  void fields(auto& field) {
    field("axes", axes);
    field("center", center);
    field("epsilon", epsilon);
  }

  void infer(Call& call) const {
    check_operands(name, call.input(0), epsilon);
    const Layouts wanted = layouts(name, call.input(0));
    call.require(0, wanted.elements);
    call.output(wanted.elements);
    call.output(wanted.statistics);
  }

  void run(const KernelArguments& a) const {
    kernels::standardize(rows(a, a.outputs[1]), epsilon, a.inputs[0].bytes, a.outputs[0].bytes,
                         a.outputs[1].bytes);
  }

  static Saves saves(int /*input*/) { return Saves::output(0) | Saves::output(1); }
  Tensor gradient(const Backward& b, int /*input*/) const {
    return engine::apply(StandardizeGradient{{axes, center}}, b.output(0), b.output(1), b.grad(0),
                         b.grad(1));
  }
};

/// `a * b + c` in one pass.
struct MultiplyAdd : elementwise::Promoting<3, elementwise::Domain::floating> {
  static constexpr auto name = "multiply_add";
  static Term emit(Expression& e) {
    const Term a = e.input(0);
    const Term b = e.input(1);
    return e(Opcode::multiply_add, a, b, e.input(2));
  }
  static Saves saves(int i) { return i == 2 ? Saves{} : Saves::input(1 - i); }
  static Tensor gradient(const Backward& b, int i) {
    return i == 2 ? b.grad() : b.grad() * b.input(1 - i);
  }
};

/// What a norm does after `Standardize`.
class Affine {
 public:
  /// For `gamma` and `beta` that have the sizes of `axes` of `x`.
  Affine(std::string_view who, const Tensor& x, const Dims& axes)
      : who_(who),
        x_(engine::layout_of(x)),
        shape_(x.shape()),
        axes_(normalize_axes(who, axes, x.rank())) {}

  Tensor operator()(Tensor y, const Tensor& gamma, const Tensor& beta) const {
    const Tensor scale = aligned("gamma", gamma);
    const Tensor shift = aligned("beta", beta);
    if (scale.defined()) {
      y = shift.defined() ? engine::apply(MultiplyAdd{}, y, scale, shift) : y * scale;
    } else if (shift.defined()) {
      y = y + shift;
    }
    return y.dtype() == x_.dtype ? std::move(y) : astype(y, x_.dtype);
  }

 private:
  // `values` with their axes where they broadcast against `x`.
  Tensor aligned(std::string_view what, Tensor values) const {
    if (!values.defined()) {
      return values;
    }
    Shape sizes;
    Dims places;
    bool trailing = true;
    for (const std::int64_t axis : axes_) {
      trailing = trailing && axis == x_.rank() - std::ssize(axes_) + std::ssize(places);
      places.push_back(std::ssize(places));
      sizes.push_back(shape_[axis]);
    }
    if (values.shape() != sizes) {
      fail("{}: {} has the shape {}, but the input {} needs {}", who_, what,
           engine::layout_of(values).dims, x_.dims, sizes);
    }
    while (!trailing && values.rank() < x_.rank()) {
      values = expand_dims(values, -1);
    }
    return widen(trailing ? values : moveaxis(values, places, axes_));
  }

  std::string_view who_;
  Layout x_;
  Shape shape_;
  Dims axes_;
};

Tensor normalize(std::string_view who, const Tensor& x, const Tensor& gamma, const Tensor& beta,
                 const Standardize& standardize) {
  check_operands(who, engine::layout_of(x), standardize.epsilon);
  if (standardize.axes.empty()) {
    fail("{}: needs at least one axis to take the statistics over", who);
  }
  const Affine affine(who, x, standardize.axes);
  return affine(engine::apply(standardize, widen(x)), gamma, beta);
}

// Standardises each of the slices that the first two axes of `x` select.
Tensor standardize_slices(const Tensor& x, double epsilon) {
  Dims axes(x.rank() - 2);
  std::iota(axes.begin(), axes.end(), 2);
  return engine::apply(Standardize{{axes}, epsilon}, widen(x));
}

}  // namespace

Tensor layer_norm(const Tensor& x, const Tensor& gamma, const Tensor& beta,
                  const NormOptions& options) {
  return normalize("layer_norm", x, gamma, beta, {{.axes = options.axes}, options.epsilon});
}

Tensor rms_norm(const Tensor& x, const Tensor& gamma, const NormOptions& options) {
  return normalize("rms_norm", x, gamma, {},
                   {{.axes = options.axes, .center = false}, options.epsilon});
}

Tensor group_norm(const Tensor& x, std::int64_t groups, const Tensor& gamma, const Tensor& beta,
                  double epsilon) {
  const Layout& layout = engine::layout_of(x);
  check_operands("group_norm", layout, epsilon);
  if (layout.rank() < 2) {
    fail("group_norm: takes (batch, channels, ...), but the input has shape {}", layout.dims);
  }
  if (groups < 1 || layout.dims[1] % groups != 0) {
    fail("group_norm: cannot cut the {} channels of {} into {} equal groups", layout.dims[1],
         layout.dims, groups);
  }
  Shape grouped = x.shape();
  grouped[1] = grouped[1] / groups;
  grouped.insert(grouped.begin() + 1, groups);
  const Tensor y = flatten(standardize_slices(reshape(x, grouped), epsilon), 1, 2);
  return Affine("group_norm", x, {1})(y, gamma, beta);
}

Tensor instance_norm(const Tensor& x, const Tensor& gamma, const Tensor& beta, double epsilon) {
  const Layout& layout = engine::layout_of(x);
  check_operands("instance_norm", layout, epsilon);
  if (layout.rank() < 3) {
    fail("instance_norm: takes (batch, channels, spatial...), but the input has shape {}",
         layout.dims);
  }
  return Affine("instance_norm", x, {1})(standardize_slices(x, epsilon), gamma, beta);
}

engine::OpList sample_norms_ops() {
  return engine::op_list<Standardize, StandardizeGradient, MultiplyAdd>;
}

}  // namespace glueball
