// Reductions and running sums.

#include "glueball/ops/reduction.h"

#include <cmath>

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/tensor_rules.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/cumulative.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/shape.h"

namespace glueball::mxnet {
namespace {

using Reduce = std::function<Tensor(const Tensor&, const Axes&, ReduceOptions)>;

/// The axes that a node reduces, and what becomes of them.
class Extent {
 public:
  explicit Extent(Op& op, Op::Key key = "axis")
      : stated_(op.optional_tuple(key)),
        excludes_(op.flag("exclude", false)),
        keeps_(op.flag("keepdims", false)),
        has_scalars_(is_numpy(op)) {
    if (!has_scalars_ && stated_ && stated_->empty()) {
      stated_.reset();
    }
  }

  Tensor reduce(const Reduce& function, const Tensor& x) const {
    const Tensor result = function(x, axes(x.rank()), {.keepdims = keeps_});
    return has_scalars_ ? result : at_least_vector(result);
  }

 private:
  Axes axes(int rank) const {
    if (!stated_) {
      return all_axes;
    }
    const Dims listed = normalize_axes("axis", *stated_, rank);
    Dims chosen;
    for (int axis = 0; axis < rank; ++axis) {
      if ((std::count(listed.begin(), listed.end(), axis) > 0) != excludes_) {
        chosen.push_back(axis);
      }
    }
    return chosen;
  }

  std::optional<Dims> stated_;
  bool excludes_;
  bool keeps_;
  bool has_scalars_;
};

using DTypeRule = DType (*)(DType);

DType unchanged(DType dtype) { return dtype; }
DType counted(DType dtype) { return dtype == DType::boolean ? DType::int64 : dtype; }

/// Defines an operator whose result has the dtype in the attribute `key`, or else that of `rule`.
void computes(Op& op, DTypeRule rule, Op::Key key, std::function<Tensor(const Tensor&)> function) {
  const std::optional<DType> stated = op.optional_dtype(key);
  op.types = [=](TypeInference& types) {
    if (stated) {
      types.require(output(), types.actual(*stated));
    } else if (const std::optional<DType> given = types.get(operand(0))) {
      types.require(output(), rule(*given));
    } else if (const auto wanted = types.get(output()); wanted && is_floating(*wanted)) {
      flows_back(types, *wanted, rule(DType::int32));
    }
  };
  op.run = [=, function = std::move(function)](const Call& x) {
    if (!stated) {
      return in_dtype(function(x[0]), rule(x[0].dtype()));
    }
    const DType dtype = x.actual(*stated);
    return in_dtype(function(in_dtype(x[0], promote_types(x[0].dtype(), dtype))), dtype);
  };
}

void reduces(Op& op, const Reduce& function, DTypeRule rule = unchanged, Op::Key key = "dtype") {
  if (op.optional_real("initial")) {
    op.refuse("initial");
  }
  computes(op, rule, key,
           [=, extent = Extent(op)](const Tensor& x) { return extent.reduce(function, x); });
}

DType truth(DType /*dtype*/) { return DType::boolean; }
DType position(DType /*dtype*/) { return DType::int64; }

/// The classic ones give positions in the dtype of the operand.
void finds(Op& op, const Reduce& function) {
  reduces(op, function, is_numpy(op) ? position : unchanged);
}

Tensor sum_of_numbers(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return sum(where(isnan(x), 0, x), axes, options);
}

Tensor product_of_numbers(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return prod(where(isnan(x), 1, x), axes, options);
}

Tensor sum_of_squares(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return sum(square(widen(x)), axes, options);
}

Tensor sum_of_magnitudes(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return sum(abs(x), axes, options);
}

Tensor length(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return sqrt(sum_of_squares(x, axes, options));
}

void norm(Op& op) {
  reduces(op, op.choice("ord", {"2", "1"}) == "2" ? length : sum_of_magnitudes, unchanged,
          "out_dtype");
}

void numpy_norm(Op& op) {
  const double order = op.real("ord", 2);
  const std::int64_t kind = op.integer("flag", -1);
  // The kinds from 0 up are norms of matrices, of which 1 is the length of all the elements.
  if (kind == 0 || kind > 1) {
    op.refuse("flag");
  }
  if (order == 0 || std::isinf(order)) {
    op.refuse("ord");
  }
  const auto reduce = [=](const Tensor& x, const Axes& axes, ReduceOptions options) {
    if (kind == -1 && axes.list(x.rank()).size() > 1) {
      fail("norm: only the length of a matrix is supported, but got {}", x.shape());
    }
    return order == 2 ? length(x, axes, options)
                      : pow(sum(pow(abs(widen(x)), order), axes, options), 1 / order);
  };
  reduces(op, reduce, real_dtype);
  op.outputs = {"output0"};
}

void spread(Op& op, Tensor (*function)(const Tensor&, const Axes&, VarianceOptions)) {
  const double correction = op.real("ddof", 0);
  const auto reduce = [=](const Tensor& x, const Axes& axes, ReduceOptions options) {
    return function(x, axes, {.correction = correction, .keepdims = options.keepdims});
  };
  reduces(op, reduce, real_dtype);
  op.outputs = {op.name.substr(op.name.rfind('_') + 1)};
}

void moments(Op& op) {
  op.numbered_outputs(2);
  op.run = [extent = Extent(op, "axes")](const Call& x) -> Outputs {
    const auto variance = [](const Tensor& data, const Axes& axes, ReduceOptions options) {
      return var(data, axes, {.keepdims = options.keepdims});
    };
    return {in_dtype(extent.reduce(mean, x[0]), x[0].dtype()),
            in_dtype(extent.reduce(variance, x[0]), x[0].dtype())};
  };
}

void argmax_channel(Op& op) {
  op.run = [](const Call& x) { return astype(argmax(x[0], 1), x[0].dtype()); };
}

void cumsum(Op& op) {
  computes(op, counted, "dtype", [axis = optional_axis(op, "axis")](const Tensor& x) {
    return cumulative_sum(axis ? x : reshape(x, {-1}), axis.value_or(0));
  });
}

void difference(Op& op) {
  const int axis = read_axis(op, "axis", -1);
  const std::int64_t times = op.integer("n", 1);
  op.check(times >= 0 && times <= 1 << 16, "n", "a count");
  op.run = [=](const Call& x) { return diff(x[0], {.axis = axis, .n = static_cast<int>(times)}); };
}

}  // namespace

Rows reduction_rows() {
  return {
      {"sum sum_axis _np_sum _npi_sum", [](Op& op) { reduces(op, sum, counted); }},
      {"prod _np_prod _np_product _npi_prod", [](Op& op) { reduces(op, prod, counted); }},
      {"mean _npi_mean", [](Op& op) { reduces(op, mean, is_numpy(op) ? real_dtype : unchanged); }},
      {"max max_axis _np_max _np_amax _npi_max _npi_amax", [](Op& op) { reduces(op, max); }},
      {"min min_axis _np_min _np_amin _npi_min _npi_amin", [](Op& op) { reduces(op, min); }},
      {"nansum", [](Op& op) { reduces(op, sum_of_numbers); }},
      {"nanprod", [](Op& op) { reduces(op, product_of_numbers); }},
      {"_square_sum", [](Op& op) { reduces(op, sum_of_squares); }},
      {"_np_all _npi_all", [](Op& op) { reduces(op, all, truth); }},
      {"_np_any _np_sometrue _npi_any", [](Op& op) { reduces(op, any, truth); }},
      {"argmax _npi_argmax", [](Op& op) { finds(op, argmax); }},
      {"argmin _npi_argmin", [](Op& op) { finds(op, argmin); }},
      {"argmax_channel", argmax_channel},
      {"norm", norm},
      {"_npi_norm", numpy_norm},
      {"_npi_var", [](Op& op) { spread(op, var); }},
      {"_npi_std", [](Op& op) { spread(op, stddev); }},
      {"moments", moments},
      {"_np_cumsum cumsum _npi_cumsum", cumsum},
      {"_npi_diff", difference},
  };
}

}  // namespace glueball::mxnet
