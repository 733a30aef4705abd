// Element-wise functions of one tensor, and changes of dtype.

#include <cmath>
#include <numbers>

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/tensor_rules.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/dtypes.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/shape.h"

namespace glueball::mxnet {
namespace {

/// What a function gives. Outside the NumPy family, all give the dtype of the operand.
enum class Result : std::uint8_t { same, real, truth };

struct Function {
  std::string_view names;
  Tensor (*apply)(const Tensor&);
  Result result = Result::same;
};

Tensor cube_root(const Tensor& x) {
  return narrow(copysign(pow(abs(widen(x)), 1.0 / 3), detach(x)), x.dtype());
}

Tensor round_away_from_zero(const Tensor& x) {
  const Tensor whole = trunc(x);
  return where(abs(x - whole) >= 0.5, whole + sign(x), whole);
}

Tensor round_ties_down(const Tensor& x) {
  const Tensor below = floor(x);
  return where(x - below <= 0.5, below, ceil(x));
}

/// The value of `rounded` with the gradient of `x`.
Tensor straight_through(const Tensor& x, const Tensor& rounded) {
  return detach(rounded) + where(isfinite(x), x - detach(x), 0);
}

constexpr auto functions = std::to_array<Function>({
    {"_copy identity _copyto _npi_copyto _np_copy _npi_copy _CrossDeviceCopy",
     [](const Tensor& x) { return x; }},
    {"negative _npi_negative", negative},
    {"abs _npi_absolute _npi_abs", abs},
    {"sign _npi_sign", sign},
    {"square _npi_square", square},
    {"reciprocal _npi_reciprocal", reciprocal},
    {"floor _npi_floor", floor},
    {"ceil _npi_ceil", ceil},
    {"trunc fix _npi_trunc _npi_fix", trunc},
    {"round", round_away_from_zero},
    {"rint _npi_rint", round_ties_down},
    {"_contrib_round_ste _npx_round_ste",
     [](const Tensor& x) { return straight_through(x, round_away_from_zero(x)); }},
    {"_contrib_sign_ste _npx_sign_ste",
     [](const Tensor& x) { return straight_through(x, sign(x)); }},
    {"relu _npx_relu", relu},
    {"sigmoid _npx_sigmoid", sigmoid},
    {"softsign _npx_softsign", softsign},
    {"log_sigmoid", log_sigmoid},
    {"mish", mish},
    {"erf _npx_erf", erf},
    {"sqrt _npi_sqrt", sqrt, Result::real},
    {"rsqrt", [](const Tensor& x) { return reciprocal(sqrt(x)); }},
    {"cbrt _npi_cbrt", cube_root, Result::real},
    {"rcbrt", [](const Tensor& x) { return reciprocal(cube_root(x)); }},
    {"exp _npi_exp", exp, Result::real},
    {"expm1 _npi_expm1", expm1, Result::real},
    {"log _npi_log", log, Result::real},
    {"log1p _npi_log1p", log1p, Result::real},
    {"log2 _npi_log2", log2, Result::real},
    {"log10 _npi_log10", log10, Result::real},
    {"sin _npi_sin", sin, Result::real},
    {"cos _npi_cos", cos, Result::real},
    {"tan _npi_tan", tan, Result::real},
    {"arcsin _npi_arcsin", asin, Result::real},
    {"arccos _npi_arccos", acos, Result::real},
    {"arctan _npi_arctan", atan, Result::real},
    {"sinh _npi_sinh", sinh, Result::real},
    {"cosh _npi_cosh", cosh, Result::real},
    {"tanh _npi_tanh", tanh, Result::real},
    {"arcsinh _npi_arcsinh", asinh, Result::real},
    {"arccosh _npi_arccosh", acosh, Result::real},
    {"arctanh _npi_arctanh", atanh, Result::real},
    {"degrees _npi_degrees _npi_rad2deg",
     [](const Tensor& x) { return x * (180 / std::numbers::pi); }, Result::real},
    {"radians _npi_radians _npi_deg2rad",
     [](const Tensor& x) { return x * (std::numbers::pi / 180); }, Result::real},
    {"_contrib_div_sqrt_dim",
     [](const Tensor& x) { return x / sqrt(full({}, x.size(-1), compute_dtype(x.dtype()))); }},
    {"_npi_bitwise_not", bitwise_invert},
    {"logical_not _npi_logical_not", logical_not, Result::truth},
    {"_npi_isnan", isnan, Result::truth},
    {"_npi_isinf", isinf, Result::truth},
    {"_npi_isfinite", isfinite, Result::truth},
    {"_npi_isposinf", [](const Tensor& x) { return isinf(x) & (x > 0); }, Result::truth},
    {"_npi_isneginf", [](const Tensor& x) { return isinf(x) & (x < 0); }, Result::truth},
});

void define_function(Op& op, const Function& function) {
  const bool gives_truth = is_numpy(op) && function.result == Result::truth;
  // Before 2.0 the square root of an integer was an integer there too.
  const bool gives_real =
      is_numpy(op) && function.result == Result::real && op.context.version >= 20000;
  op.shapes = keeps_shape;
  if (gives_truth) {
    gives_dtype(op, DType::boolean);
  } else if (gives_real) {
    op.types = [](TypeInference& types) {
      if (const std::optional<DType> dtype = types.get(operand(0))) {
        types.require(output(), real_dtype(*dtype));
      } else if (const std::optional<DType> result = types.get(output())) {
        flows_back(types, *result, DType::float32);
      }
    };
  }
  op.run = [=, apply = function.apply](const Call& x) {
    return gives_truth || gives_real ? apply(x[0]) : in_dtype(apply(x[0]), x[0].dtype());
  };
}

/// Defines an operator that keeps the shape and the dtype.
void maps(Op& op, std::function<Tensor(const Tensor&)> function) {
  op.shapes = keeps_shape;
  op.run = [function = std::move(function)](const Call& x) {
    return in_dtype(function(x[0]), x[0].dtype());
  };
}

void clip_row(Op& op) {
  const double low = op.real("a_min");
  const double high = op.real("a_max");
  op.settings = fmt::format("{}, {}", low, high);
  maps(op, [=](const Tensor& x) {
    // Float32 would round the large integers.
    return clip(is_floating(x.dtype()) ? x : astype(x, DType::float64), low, high);
  });
}

void smooth_l1(Op& op) {
  const double sigma = op.real("scalar", 1);
  maps(op, [steepness = sigma * sigma](const Tensor& x) {
    return where(abs(x) > 1 / steepness, abs(x) - 0.5 / steepness, square(x) * (steepness / 2));
  });
}

void hard_sigmoid_row(Op& op) {
  const double alpha = op.real("alpha", 0.2);
  const double beta = op.real("beta", 0.5);
  maps(op, [=](const Tensor& x) { return clip(x * alpha + beta, 0, 1); });
}

void quadratic(Op& op) {
  const double a = op.real("a", 0);
  const double b = op.real("b", 0);
  const double c = op.real("c", 0);
  maps(op, [=](const Tensor& x) { return x * (x * a + b) + c; });
}

void gradient_multiplier(Op& op) {
  const double factor = op.real("scalar", 1);
  op.ignore({"is_int"});
  maps(op, [=](const Tensor& x) { return straight_through(x * factor, x); });
}

void around(Op& op) {
  // 2.0 writes the name without its last letter.
  const double scale = std::pow(10.0, op.real("decimals", op.real("decimal", 0)));
  maps(op, [=](const Tensor& x) { return round(widen(x) * scale) / scale; });
}

void nan_to_num(Op& op) {
  const double nan = op.real("nan", 0);
  const std::optional<double> above = op.optional_real("posinf");
  const std::optional<double> below = op.optional_real("neginf");
  op.ignore({"copy"});
  maps(op, [=](const Tensor& x) {
    if (!is_floating(x.dtype())) {
      return x;
    }
    const double most = finfo(x.dtype()).max;
    const Tensor capped = where(isinf(x) & (x > 0), above.value_or(most), x);
    return where(isnan(x), nan, where(isinf(x) & (x < 0), below.value_or(-most), capped));
  });
}

// Every tensor is dense here.
void cast_storage(Op& op) {
  op.ignore({"stype"});
  maps(op, [](const Tensor& x) { return x; });
}

void cast(Op& op) {
  const DType dtype = op.dtype("dtype");
  op.settings = to_string(dtype);
  op.shapes = keeps_shape;
  gives_dtype(op, dtype);
  op.run = [=](const Call& x) { return astype(x[0], x.actual(dtype)); };
}

/// Whether automatic mixed precision changes tensors of `dtype`.
bool is_mixed(DType dtype) { return compute_dtype(dtype) == DType::float32; }

/// What an `amp_cast` to `dtype` makes of `given` in `model`. A model
/// that was cast to float64 mixes nothing, even if some of its weights were saved in 16 bits.
DType after_amp_cast(DType given, DType dtype, const auto& model) {
  if (!is_mixed(given)) {
    return given;
  }
  return model.actual(DType::float32) == DType::float64 ? DType::float64 : model.actual(dtype);
}

void amp_cast(Op& op) {
  const DType dtype = op.dtype("dtype");
  op.settings = to_string(dtype);
  op.shapes = keeps_shape;
  op.types = [=](TypeInference& types) {
    if (const std::optional<DType> given = types.get(operand(0))) {
      types.require(output(), after_amp_cast(*given, dtype, types));
    } else if (const std::optional<DType> result = types.get(output())) {
      // The inputs and the weights of such a model are float32, whatever it computes in.
      types.suggest(operand(0), compute_dtype(*result));
    }
  };
  op.run = [=](const Call& x) {
    return is_mixed(x[0].dtype()) ? astype(x[0], after_amp_cast(x[0].dtype(), dtype, x)) : x[0];
  };
}

/// What `amp_multicast` makes of each of `dtypes`.
std::vector<DType> common_precision(std::vector<DType> dtypes, bool narrowest) {
  const auto first = std::find_if(dtypes.begin(), dtypes.end(), is_floating);
  DType common = narrowest || first == dtypes.end() ? DType::float32 : *first;
  for (const DType dtype : dtypes) {
    if (is_mixed(dtype) && is_half(dtype) == narrowest) {
      common = dtype;
    }
  }
  std::replace_if(dtypes.begin(), dtypes.end(), is_mixed, common);
  return dtypes;
}

void amp_multicast(Op& op) {
  const int count = op.variadic("num_outputs");
  const bool narrowest = op.flag("cast_narrow", false);
  if (count > 1) {
    op.numbered_outputs(count);
  }
  op.shapes = [=](ShapeInference& shapes) {
    for (int i = 0; i < count; ++i) {
      if (const std::optional<Dims> shape = shapes.get(output(i))) {
        shapes.require(operand(i), *shape);
      }
      if (const std::optional<Dims> shape = shapes.get(operand(i))) {
        shapes.require(output(i), *shape);
      }
    }
  };
  op.types = [=](TypeInference& types) {
    std::vector<DType> known;
    for (int i = 0; i < count; ++i) {
      if (const std::optional<DType> dtype = types.get(operand(i))) {
        known.push_back(*dtype);
      }
    }
    known = common_precision(known, narrowest);
    for (int i = 0; i < count && !known.empty(); ++i) {
      std::ssize(known) == count ? types.require(output(i), known[i])
                                 : types.suggest(operand(i), known.front());
    }
  };
  op.run = [=](const Call& x) {
    Tensors tensors = x.all();
    std::vector<DType> dtypes;
    for (const Tensor& tensor : tensors) {
      dtypes.push_back(tensor.dtype());
    }
    dtypes = common_precision(dtypes, narrowest);
    for (int i = 0; i < count; ++i) {
      tensors[i] = in_dtype(tensors[i], dtypes[i]);
    }
    return tensors;
  };
}

}  // namespace

Rows elementwise_rows() {
  Rows rows = {
      {"clip _npi_clip", clip_row},
      {"smooth_l1 _npx_smooth_l1", smooth_l1},
      {"hard_sigmoid", hard_sigmoid_row},
      {"_contrib_quadratic", quadratic},
      {"_contrib_gradientmultiplier", gradient_multiplier},
      {"_npi_around", around},
      {"_npi_nan_to_num", nan_to_num},
      {"cast_storage", cast_storage},
      {"Cast cast _npi_cast _npx_cast", cast},
      {"amp_cast _npi_amp_cast", amp_cast},
      {"amp_multicast _npi_amp_multicast", amp_multicast},
  };
  for (const Function& function : functions) {
    rows.emplace_back(function.names, [&function](Op& op) { define_function(op, function); });
  }
  return rows;
}

}  // namespace glueball::mxnet
