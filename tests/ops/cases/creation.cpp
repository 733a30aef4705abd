#include "glueball/ops/creation.h"

#include <cmath>

#include "ops/cases.h"

namespace glueball::testing {
namespace {

const Rows rows = {
    unary_case(
        "astype_integer", [](const Tensor& x) { return astype(x, DType::int16); }, std::trunc,
        {{20}, -9, 9}, DType::int16),
    unary_case(
        "astype_and_back",
        [](const Tensor& x) { return astype(astype(x, DType::float64), x.dtype()); },
        [](double x) { return x; }),
    unary_case("contiguous", contiguous, [](double x) { return x; }),
    {"full",
     {{{3}}},
     [](const Tensors& x) { return full({2, 3}, x[0]); },
     [](const References& x) {
       return Reference::generate({2, 3}, [&](const Dims& i) { return x[0].at(i); });
     }},
    {"full_of_a_number",
     {},
     [](const Tensors&) { return full({2}, 7); },
     [](const References&) { return Reference{{2}, {7, 7}}; },
     DType::int64},
    {"full_like",
     {{{2, 3, 4}}},
     [](const Tensors& x) { return full_like(x[0], 1.5); },
     [](const References&) {
       return Reference::generate({2, 3, 4}, [&](const Dims&) { return 1.5; });
     }},
    {"arange",
     {},
     [](const Tensors&) { return arange(7, -2, -3); },
     [](const References&) { return Reference{{3}, {7, 4, 1}}; },
     DType::int64},
    {"arange_of_floats",
     {},
     [](const Tensors&) { return arange(1, 2, 0.375); },
     [](const References&) { return Reference{{3}, {1, 1.375, 1.75}}; },
     DType::float32},
    {"arange_empty",
     {},
     [](const Tensors&) { return arange(-3); },
     [](const References&) { return Reference{{0}, {}}; },
     DType::int64},
};

}  // namespace
}  // namespace glueball::testing
