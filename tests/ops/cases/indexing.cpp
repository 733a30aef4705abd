#include "glueball/ops/indexing.h"

#include "ops/positions.h"

namespace glueball::testing {
namespace {

const Rows rows = {
    moving_case(
        "index_to_rank_0", {3, 4}, [](const Tensor& x) { return x[{-1, 2}]; }, {},
        [](const Dims&) { return Dims{2, 2}; }),
    moving_case(
        "index_by_slices", {6, 2, 7},
        [](const Tensor& x) { return x[{Slice(1, -1), ellipsis, newaxis, Slice(5, {}, -2)}]; },
        {4, 2, 1, 3}, [](const Dims& i) { return Dims{1 + i[0], i[1], 5 - 2 * i[3]}; }),
    moving_case(
        "index_by_an_empty_slice", {3, 2}, [](const Tensor& x) { return x[Slice(2, 1)]; }, {0, 2},
        [](const Dims& i) { return i; }),
    {"index_by_separated_tensors",
     {{{4, 3, 5}}, {{6, 1}, -4, 4, DType::int32}, {{7}, -5, 5, DType::int64}},
     [](const Tensors& x) { return x[0][{x[1], Slice(1, 3), x[2]}]; },
     [](const References& x) {
       return Reference::generate({6, 7, 2}, [&](const Dims& i) {
         return x[0].at(
             {from_front(x[1].values[i[0]], 4), 1 + i[2], from_front(x[2].values[i[1]], 5)});
       });
     }},
    {"index_by_a_mask",
     {{{3, 4}}, {{3, 4}, 0, 2, DType::boolean}},
     [](const Tensors& x) { return x[0][x[1]]; },
     [](const References& x) {
       Reference chosen;
       for_each_index({3, 4}, [&](const Dims& i) {
         if (x[1].at(i) != 0) {
           chosen.values.push_back(x[0].at(i));
         }
       });
       chosen.dims = {std::ssize(chosen.values)};
       return chosen;
     }},
    {"assign_to_slices",
     {{{3, 4, 5}}, {{1, 1, 3}}},
     [](Tensors x) { return assign(x[0], {1, Slice(), Slice({}, {}, -2)}, x[1]); },
     [](References x) {
       for_each_index({4, 3},
                      [&](const Dims& i) { x[0].at({1, i[0], 4 - 2 * i[1]}) = x[1].values[i[1]]; });
       return x[0];
     }},
    {"assign_to_repeated_places",
     {{{4, 2, 3}}, {{8}, -3, 3, DType::int8}, {{2, 8}}},
     [](Tensors x) { return assign(x[0], {Slice(1, 3), 1, x[1]}, x[2]); },
     [](References x) {
       for_each_index({2, 8}, [&](const Dims& i) {
         x[0].at({1 + i[0], 1, from_front(x[1].values[i[1]], 3)}) = x[2].at(i);
       });
       return x[0];
     }},
    {"assign_to_a_mask",
     {{{3, 4}}, {{3, 4}, 0, 2, DType::boolean}, {{}}},
     [](Tensors x) { return assign(x[0], x[1], x[2]); },
     [](const References& x) {
       return Reference::generate({3, 4},
                                  [&](const Dims& i) { return x[x[1].at(i) != 0 ? 2 : 0].at(i); });
     }},
};

}  // namespace
}  // namespace glueball::testing
