#include "glueball/ops/padding.h"

#include "ops/positions.h"

namespace glueball::testing {
namespace {

const Rows rows = {
    {"pad_constant",
     {{{2, 3}}, {{}}},
     [](const Tensors& x) { return pad(x[0], {{1, 2}}, x[1]); },
     [](const References& x) {
       return Reference::generate({5, 6}, [&](const Dims& i) {
         const bool inside = i[0] >= 1 && i[0] < 3 && i[1] >= 1 && i[1] < 4;
         return inside ? x[0].at({i[0] - 1, i[1] - 1}) : x[1].values[0];
       });
     }},
    {"pad_empty",
     {{{0}}},
     [](const Tensors& x) { return pad(x[0], {{1, 1}}); },
     [](const References&) { return Reference{{2}, {0, 0}}; }},
    moving_case(
        "pad_edge", {2, 3}, [](const Tensor& x) { return pad(x, {{1, 0}, {2, 1}}, PadMode::edge); },
        {3, 6},
        [](const Dims& i) { return Dims{Dims{0, 0, 1}[i[0]], Dims{0, 0, 0, 1, 2, 2}[i[1]]}; }),
    moving_case(
        "pad_reflect", {1, 3},
        [](const Tensor& x) { return pad(x, {{1, 1}, {5, 2}}, PadMode::reflect); }, {3, 10},
        [](const Dims& i) { return Dims{0, Dims{1, 0, 1, 2, 1, 0, 1, 2, 1, 0}[i[1]]}; }),
    moving_case(
        "pad_wrap", {2, 3}, [](const Tensor& x) { return pad(x, {{0, 1}, {4, 1}}, PadMode::wrap); },
        {3, 8}, [](const Dims& i) { return Dims{i[0] % 2, (i[1] + 2) % 3}; }),
};

}  // namespace
}  // namespace glueball::testing
