#include "glueball/ops/arithmetic.h"

#include <cmath>

#include "ops/cases.h"

namespace glueball::testing {
namespace {

const Input positive = {{4, 5}, 0.5, 3};
const Input integers = {{5}, -9, 9, DType::int32};

const Rows rows = {
    binary_case("add", add, [](double a, double b) { return a + b; }),
    binary_case("add_rank_0", add, [](double a, double b) { return a + b; }, {{}}, {{}}),
    binary_case("add_empty", add, [](double a, double b) { return a + b; }, {{0, 3}}, {{3}}),
    binary_case("add_over_many_tiles", add, [](double a, double b) { return a + b; },
                {{5, 16, 9, 11}}, {{16, 1, 1}}),
    binary_case("add_integers_to_floats", add, [](double a, double b) { return a + b; }, integers,
                {{3, 5}}),
    binary_case("subtract", subtract, [](double a, double b) { return a - b; }),
    binary_case("multiply", multiply, [](double a, double b) { return a * b; }),
    binary_case(
        "divide", divide, [](double a, double b) { return a / b; }, {{3, 1, 5}}, positive),
    binary_case(
        "floor_divide", floor_divide, [](double a, double b) { return std::floor(a / b); },
        {{3, 1, 5}}, positive),
    binary_case(
        "floor_divide_integers", floor_divide, [](double a, double b) { return std::floor(a / b); },
        integers, {{4, 1}, 1, 5, DType::uint8}, DType::int32),
    binary_case(
        "remainder", remainder, [](double a, double b) { return a - b * std::floor(a / b); },
        {{3, 1, 5}}, positive),
    binary_case("pow", pow, std::pow, positive, {{3, 1, 5}}),
    unary_case(
        "pow_of_negatives", [](const Tensor& x) { return pow(x, 3); },
        [](double x) { return x * x * x; }),
    binary_case("maximum", maximum, [](double a, double b) -> double { return a > b ? a : b; }),
    binary_case("minimum", minimum, [](double a, double b) -> double { return a < b ? a : b; }),
    binary_case("copysign", copysign, std::copysign),
    binary_case("nextafter", nextafter, std::nextafter),
    unary_case("negative", negative, [](double x) { return -x; }),
    unary_case("abs", abs, std::fabs),
    unary_case("sign", sign, [](double x) -> double { return x > 0 ? 1 : -1; }),
    unary_case("square", square, [](double x) { return x * x; }),
    unary_case(
        "reciprocal", reciprocal, [](double x) { return 1 / x; }, positive),
    unary_case("floor", floor, std::floor),
    unary_case("ceil", ceil, std::ceil),
    unary_case("trunc", trunc, std::trunc),
    unary_case("round", round, std::nearbyint),
    {"clip",
     {{{6, 5}}, {{5}, -1, 0.5}, {{6, 1}, -0.5, 1}},
     [](const Tensors& x) { return clip(x[0], x[1], x[2]); },
     [](const References& x) {
       return Reference::generate({6, 5}, [&](const Dims& i) {
         return std::min(std::max(x[0].at(i), x[1].at(i)), x[2].at(i));
       });
     }},
};

}  // namespace
}  // namespace glueball::testing
