#include "glueball/ops/joining.h"

#include "ops/positions.h"

namespace glueball::testing {
namespace {

const Rows rows = {
    {"concat",
     {{{2, 3, 4}}, {{2, 0, 4}}, {{2, 2, 4}}},
     [](const Tensors& x) { return concat(x, -2); },
     [](const References& x) {
       return Reference::generate({2, 5, 4}, [&](const Dims& i) {
         return i[1] < 3 ? x[0].at(i) : x[2].at({i[0], i[1] - 3, i[2]});
       });
     }},
    {"stack",
     {{{2, 3}}, {{2, 3}}},
     [](const Tensors& x) { return stack(x, -1); },
     [](const References& x) {
       return Reference::generate({2, 3, 2},
                                  [&](const Dims& i) { return x[i[2]].at({i[0], i[1]}); });
     }},
    moving_case(
        "unstack", {2, 40}, [](const Tensor& x) { return unstack(x, -1).at(35); }, {2},
        [](const Dims& i) { return Dims{i[0], 35}; }),
    moving_case(
        "split", {6, 2}, [](const Tensor& x) { return split(x, 3)[1]; }, {2, 2},
        [](const Dims& i) { return Dims{2 + i[0], i[1]}; }),
    moving_case(
        "split_at", {2, 7}, [](const Tensor& x) { return split_at(x, {1, -2, 9}, 1)[1]; }, {2, 4},
        [](const Dims& i) { return Dims{i[0], 1 + i[1]}; }),
    {"broadcast_arrays",
     {{{2, 1, 4}}, {{3, 1}}},
     [](const Tensors& x) { return broadcast_arrays(x)[1]; },
     [](const References& x) {
       return Reference::generate({2, 3, 4}, [&](const Dims& i) { return x[1].at(i); });
     }},
    {"meshgrid",
     {{{2}}, {{3}}, {{4}}},
     [](const Tensors& x) { return stack(meshgrid(x)); },
     [](const References& x) {
       return Reference::generate({3, 3, 2, 4}, [&](const Dims& i) {
         return x[i[0]].values[Dims{i[2], i[1], i[3]}[i[0]]];
       });
     }},
    {"meshgrid_ij",
     {{{2}}, {{3}}},
     [](const Tensors& x) { return stack(meshgrid(x, GridIndexing::ij)); },
     [](const References& x) {
       return Reference::generate({2, 2, 3},
                                  [&](const Dims& i) { return x[i[0]].values[i[1 + i[0]]]; });
     }},
};

}  // namespace
}  // namespace glueball::testing
