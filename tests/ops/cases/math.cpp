#include "glueball/ops/math.h"

#include <cmath>

#include "ops/cases.h"

namespace glueball::testing {
namespace {

const Input positive = {{3, 7}, 0.2, 5};
const Input within_one = {{3, 7}, -0.9, 0.9};

const Rows rows = {
    unary_case("exp", exp, std::exp),
    unary_case("expm1", expm1, std::expm1),
    unary_case("erf", erf, std::erf),
    unary_case("erfc", erfc, std::erfc),
    unary_case("sin", sin, std::sin),
    unary_case("cos", cos, std::cos),
    unary_case("atan", atan, std::atan),
    unary_case("sinh", sinh, std::sinh),
    unary_case("cosh", cosh, std::cosh),
    unary_case("tanh", tanh, std::tanh),
    unary_case("asinh", asinh, std::asinh),
    unary_case("sqrt", sqrt, std::sqrt, positive),
    unary_case("log", log, std::log, positive),
    unary_case("log1p", log1p, std::log1p, positive),
    unary_case("log2", log2, std::log2, positive),
    unary_case("log10", log10, std::log10, positive),
    unary_case("tan", tan, std::tan, within_one),
    unary_case("asin", asin, std::asin, within_one),
    unary_case("acos", acos, std::acos, within_one),
    unary_case("atanh", atanh, std::atanh, within_one),
    unary_case("acosh", acosh, std::acosh, {{3, 7}, 1.2, 5}),
    unary_case("sqrt_of_integers", sqrt, std::sqrt, {{9}, 0, 99, DType::int32}, DType::float32),
    binary_case("atan2", atan2, std::atan2),
    binary_case("hypot", hypot, std::hypot),
    binary_case("logaddexp", logaddexp,
                [](double a, double b) { return std::log(std::exp(a) + std::exp(b)); }),
};

}  // namespace
}  // namespace glueball::testing
