#include "glueball/ops/dtypes.h"

#include <cmath>

#include "glueball/ops/elementwise.h"

namespace glueball {
namespace {

int bits_of(DType dtype) { return static_cast<int>(8 * size_of(dtype)); }

int exponent_bits(DType dtype) {
  if (dtype == DType::float16) {
    return 5;
  }
  return dtype == DType::float64 ? 11 : 8;
}

}  // namespace

FloatInfo finfo(DType dtype) {
  if (!is_floating(dtype)) {
    fail<TypeError>("finfo: {} is not a float; iinfo describes the integers", dtype);
  }
  const int bias = (1 << (exponent_bits(dtype) - 1)) - 1;
  const double eps = std::ldexp(1, 1 + exponent_bits(dtype) - bits_of(dtype));
  const double max = std::ldexp(2 - eps, bias);
  return {.bits = bits_of(dtype),
          .eps = eps,
          .max = max,
          .min = -max,
          .smallest_normal = std::ldexp(1, 1 - bias),
          .dtype = dtype};
}

IntegerInfo iinfo(DType dtype) {
  if (!is_integer(dtype)) {
    fail<TypeError>("iinfo: {} is not an integer; finfo describes the floats", dtype);
  }
  const std::uint64_t max =
      ~std::uint64_t{0} >> (64 - bits_of(dtype) + (is_unsigned(dtype) ? 0 : 1));
  return {.bits = bits_of(dtype),
          .max = max,
          .min = is_unsigned(dtype) ? 0 : -static_cast<std::int64_t>(max) - 1,
          .dtype = dtype};
}

bool can_cast(DType from, DType to) { return promote_types(from, to) == to; }

bool isdtype(DType dtype, std::string_view kind) {
  struct Kind {
    std::string_view name;
    bool matches;
  };
  std::string known;
  for (const auto& [name, matches] : {Kind{"bool", dtype == DType::boolean},
                                      {"signed integer", is_integer(dtype) && !is_unsigned(dtype)},
                                      {"unsigned integer", is_unsigned(dtype)},
                                      {"integral", is_integer(dtype)},
                                      {"real floating", is_floating(dtype)},
                                      {"complex floating", false},
                                      {"numeric", dtype != DType::boolean}}) {
    if (name == kind) {
      return matches;
    }
    known += fmt::format("{}'{}'", known.empty() ? "" : ", ", name);
  }
  fail("isdtype: '{}' is not a kind; the kinds are {}", kind, known);
}

DType result_type(std::span<const Tensor> operands, std::span<const DType> dtypes) {
  if (operands.empty() && dtypes.empty()) {
    fail("result_type: needs at least one tensor or dtype");
  }
  std::vector<Layout> stand_ins(dtypes.size());
  SmallVector<const Layout*, 4> layouts;
  for (const Tensor& operand : operands) {
    layouts.push_back(&engine::layout_of(operand));
  }
  for (std::size_t i = 0; i < dtypes.size(); ++i) {
    stand_ins[i].dtype = dtypes[i];
    layouts.push_back(&stand_ins[i]);
  }
  // Floats go first: uint64 with int64 gives float64, which would outrank a narrower float.
  std::partition(layouts.begin(), layouts.end(),
                 [](const Layout* x) { return is_floating(x->dtype); });
  return elementwise::common_dtype(layouts);
}

DType result_type(const Operand& a, const Operand& b) {
  return result_type(std::array{a.tensor(), b.tensor()});
}

}  // namespace glueball
