#include "glueball/ops/activation.h"

#include <cmath>
#include <numbers>

#include "ops/cases.h"

namespace glueball::testing {
namespace {

const Rows rows = {
    unary_case("relu", relu, [](double x) -> double { return x > 0 ? x : 0; }),
    unary_case(
        "relu_of_integers", relu, [](double x) -> double { return x > 0 ? x : 0; },
        {{9}, -5, 5, DType::int8}, DType::int8),
    unary_case(
        "leaky_relu", [](const Tensor& x) { return leaky_relu(x, 0.2); },
        [](double x) -> double { return x > 0 ? x : 0.2 * x; }),
    unary_case(
        "elu", [](const Tensor& x) { return elu(x, 0.5); },
        [](double x) -> double { return x > 0 ? x : 0.5 * (std::exp(x) - 1); }),
    unary_case("selu", selu,
               [](double x) -> double {
                 return x > 0 ? 1.0507009873554805 * x : 1.7580993408473766 * (std::exp(x) - 1);
               }),
    unary_case("gelu", gelu, [](double x) { return x * (1 + std::erf(x / std::sqrt(2))) / 2; }),
    unary_case(
        "gelu_tanh", gelu_tanh,
        [](double x) {
          return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) /
                 2;
        }),
    unary_case("sigmoid", sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }),
    unary_case("log_sigmoid", log_sigmoid, [](double x) { return -std::log(1 + std::exp(-x)); }),
    unary_case("silu", silu, [](double x) { return x / (1 + std::exp(-x)); }),
    unary_case("softplus", softplus, [](double x) { return std::log(1 + std::exp(x)); }),
    unary_case("softsign", softsign, [](double x) { return x / (1 + std::abs(x)); }),
    unary_case("mish", mish, [](double x) { return x * std::tanh(std::log(1 + std::exp(x))); }),
    unary_case("hard_sigmoid", hard_sigmoid,
               [](double x) { return std::clamp(x + 3, 0.0, 6.0) / 6; }, {{40}, -5, 5}),
    unary_case("hard_swish", hard_swish,
               [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }, {{40}, -5, 5}),
};

}  // namespace
}  // namespace glueball::testing
