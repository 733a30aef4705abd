#include "glueball/ops/logic.h"

#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "ops/cases.h"

namespace glueball::testing {
namespace {

const Input small = {{17}, -2, 2, DType::int16};
const Input bytes = {{17}, 0, 256, DType::uint8};

const Rows rows = {
    binary_case(
        "equal", equal, [](double a, double b) -> double { return a == b; }, small,
        {{4, 1}, -2, 2, DType::int64}, DType::boolean),
    binary_case(
        "not_equal", not_equal, [](double a, double b) -> double { return a != b; }, small,
        {{4, 1}, -2, 2, DType::int64}, DType::boolean),
    binary_case(
        "less", less, [](double a, double b) -> double { return a < b; }, small,
        {{4, 1}, -2, 2, DType::int64}, DType::boolean),
    binary_case(
        "less_equal", less_equal, [](double a, double b) -> double { return a <= b; }, small,
        {{4, 1}, -2, 2, DType::int64}, DType::boolean),
    binary_case(
        "greater", greater, [](double a, double b) -> double { return a > b; }, small,
        {{4, 1}, -2, 2, DType::int64}, DType::boolean),
    binary_case(
        "greater_equal", greater_equal, [](double a, double b) -> double { return a >= b; }, small,
        {{4, 1}, -2, 2, DType::int64}, DType::boolean),
    binary_case(
        "less_of_floats", less, [](double a, double b) -> double { return a < b; }, {{3, 5}}, {{5}},
        DType::boolean),
    unary_case(
        "isnan", [](const Tensor& x) { return isnan(sqrt(x)); },
        [](double x) -> double { return x < 0; }, {{20}}, DType::boolean),
    unary_case(
        "isinf", [](const Tensor& x) { return isinf(x / 0); },
        [](double x) -> double { return x != 0; }, small, DType::boolean),
    unary_case(
        "isfinite", [](const Tensor& x) { return isfinite(log(x)); },
        [](double x) -> double { return x > 0; }, small, DType::boolean),
    unary_case(
        "signbit", signbit, [](double x) -> double { return x < 0; }, {{20}}, DType::boolean),
    binary_case(
        "logical_and", logical_and, [](double a, double b) -> double { return a != 0 && b != 0; },
        {{3, 1}, 0, 2, DType::boolean}, small, DType::boolean),
    binary_case(
        "logical_or", logical_or, [](double a, double b) -> double { return a != 0 || b != 0; },
        {{3, 1}, 0, 2, DType::boolean}, small, DType::boolean),
    binary_case(
        "logical_xor", logical_xor,
        [](double a, double b) -> double { return (a != 0) != (b != 0); },
        {{3, 1}, 0, 2, DType::boolean}, small, DType::boolean),
    unary_case(
        "logical_not", logical_not, [](double x) -> double { return x == 0; }, small,
        DType::boolean),
    binary_case(
        "bitwise_and", bitwise_and,
        [](double a, double b) -> double { return static_cast<int>(a) & static_cast<int>(b); },
        bytes, {{4, 1}, 0, 4, DType::int32}, DType::int32),
    binary_case(
        "bitwise_or", bitwise_or,
        [](double a, double b) -> double { return static_cast<int>(a) | static_cast<int>(b); },
        bytes, {{4, 1}, 0, 4, DType::int32}, DType::int32),
    binary_case(
        "bitwise_xor", bitwise_xor,
        [](double a, double b) -> double { return static_cast<int>(a) ^ static_cast<int>(b); },
        bytes, {{4, 1}, 0, 4, DType::int32}, DType::int32),
    binary_case(
        "bitwise_left_shift", bitwise_left_shift,
        [](double a, double b) -> double { return static_cast<int>(a) << static_cast<int>(b); },
        bytes, {{4, 1}, 0, 4, DType::int32}, DType::int32),
    binary_case(
        "bitwise_right_shift", bitwise_right_shift,
        [](double a, double b) -> double { return static_cast<int>(a) >> static_cast<int>(b); },
        bytes, {{4, 1}, 0, 4, DType::int32}, DType::int32),
    unary_case(
        "bitwise_invert", bitwise_invert, [](double x) { return 255 - x; }, bytes, DType::uint8),
    {"where",
     {{{4, 5}, 0, 2, DType::boolean}, {{5}}, {{4, 1}}},
     [](const Tensors& x) { return where(x[0], x[1], x[2]); },
     [](const References& x) {
       return Reference::generate({4, 5},
                                  [&](const Dims& i) { return x[x[0].at(i) != 0 ? 1 : 2].at(i); });
     }},
};

}  // namespace
}  // namespace glueball::testing
