#include "glueball/ops/shape.h"

#include "ops/cases.h"

namespace glueball::testing {
namespace {

auto same_elements(const Dims& dims) {
  return [dims](const References& x) { return Reference{dims, x[0].values}; };
}

const Rows rows = {
    {"reshape",
     {{{2, 3, 4}}},
     [](const Tensors& x) { return reshape(x[0], {4, -1}); },
     same_elements({4, 6})},
    {"reshape_splitting",
     {{{2, 3, 4}}},
     [](const Tensors& x) { return reshape(x[0], {2, 1, 3, 2, 2}); },
     same_elements({2, 1, 3, 2, 2})},
    {"reshape_to_rank_0",
     {{{1, 1}}},
     [](const Tensors& x) { return reshape(x[0], {}); },
     same_elements({})},
    {"reshape_empty",
     {{{0, 4}}},
     [](const Tensors& x) { return reshape(x[0], {2, 0, 3}); },
     same_elements({2, 0, 3})},
    {"reshape_broadcast",
     {{{3, 1}}},
     [](const Tensors& x) { return reshape(broadcast_to(x[0], {3, 4}), {6, 2}); },
     [](const References& x) {
       return Reference::generate({6, 2}, [&](const Dims& i) { return x[0].values[i[0] / 2]; });
     }},
    {"flatten",
     {{{2, 3, 4}}},
     [](const Tensors& x) { return flatten(x[0], 1); },
     same_elements({2, 12})},
    {"expand_dims",
     {{{2, 3, 4}}},
     [](const Tensors& x) { return expand_dims(x[0], -2); },
     same_elements({2, 3, 1, 4})},
    {"squeeze",
     {{{1, 3, 1, 1}}},
     [](const Tensors& x) { return squeeze(x[0], {0, -1}); },
     same_elements({3, 1})},
    {"permute_dims",
     {{{2, 3, 4}}},
     [](const Tensors& x) { return permute_dims(x[0], {-1, 0, 1}); },
     [](const References& x) {
       return Reference::generate({4, 2, 3},
                                  [&](const Dims& i) { return x[0].at({i[1], i[2], i[0]}); });
     }},
    {"transpose",
     {{{2, 3, 4}}},
     [](const Tensors& x) { return transpose(x[0]); },
     [](const References& x) {
       return Reference::generate({4, 3, 2},
                                  [&](const Dims& i) { return x[0].at({i[2], i[1], i[0]}); });
     }},
    {"matrix_transpose",
     {{{2, 3, 4}}},
     [](const Tensors& x) { return matrix_transpose(x[0]); },
     [](const References& x) {
       return Reference::generate({2, 4, 3},
                                  [&](const Dims& i) { return x[0].at({i[0], i[2], i[1]}); });
     }},
    {"broadcast_to",
     {{{3, 1}}},
     [](const Tensors& x) { return broadcast_to(x[0], {2, 3, 4}); },
     [](const References& x) {
       return Reference::generate({2, 3, 4}, [&](const Dims& i) { return x[0].at(i); });
     }},
    {"detach",
     {{{3}, 0, 9, DType::int32}},
     [](const Tensors& x) { return detach(x[0]); },
     same_elements({3}),
     DType::int32},
};

}  // namespace
}  // namespace glueball::testing
