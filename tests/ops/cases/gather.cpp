#include "glueball/ops/gather.h"

#include "ops/cases.h"
#include "ops/positions.h"

namespace glueball::testing {
namespace {

const Rows rows = {
    {"take_rows",
     {{{5, 3}}, {{2, 4}, -5, 5, DType::int32}},
     [](const Tensors& x) { return take(x[0], x[1]); },
     [](const References& x) {
       return Reference::generate({2, 4, 3}, [&](const Dims& i) {
         return x[0].at({from_front(x[1].at({i[0], i[1]}), 5), i[2]});
       });
     }},
    {"take_last_axis",
     {{{2, 5}}, {{300}, 0, 5, DType::uint8}},
     [](const Tensors& x) { return take(x[0], x[1], -1); },
     [](const References& x) {
       return Reference::generate({2, 300}, [&](const Dims& i) {
         return x[0].at({i[0], from_front(x[1].at({i[1]}), 5)});
       });
     }},
    {"take_rank_0",
     {{{5}}, {{}, -5, 5, DType::int64}},
     [](const Tensors& x) { return take(x[0], x[1]); },
     [](const References& x) {
       return Reference{{}, {x[0].values[from_front(x[1].values[0], 5)]}};
     }},
    {"take_nothing",
     {{{5, 3}}, {{0}, 0, 5, DType::int64}},
     [](const Tensors& x) { return take(x[0], x[1]); },
     [](const References&) { return Reference{{0, 3}, {}}; }},
    {"take_along_axis",
     {{{1, 5, 3}}, {{2, 7, 1}, -5, 5, DType::int16}},
     [](const Tensors& x) { return take_along_axis(x[0], x[1], 1); },
     [](const References& x) {
       return Reference::generate(
           {2, 7, 3}, [&](const Dims& i) { return x[0].at({0, from_front(x[1].at(i), 5), i[2]}); });
     }},
    {"index_add",
     {{{2, 4, 3}}, {{6}, -4, 4, DType::int64}, {{6, 3}}},
     [](const Tensors& x) { return index_add(x[0], x[1], x[2], 1); },
     [](const References& x) {
       Reference sum = x[0];
       for_each_index({2, 6, 3}, [&](const Dims& i) {
         sum.at({i[0], from_front(x[1].at({i[1]}), 4), i[2]}) += x[2].at(i);
       });
       return sum;
     }},
    {"scatter_add",
     {{{3, 4}}, {{3, 6}, -4, 4, DType::int8}, {{1, 3, 6}}},
     [](const Tensors& x) { return scatter_add(x[0], x[1], x[2]); },
     [](const References& x) {
       Reference sum = x[0];
       for_each_index({3, 6}, [&](const Dims& i) {
         sum.at({i[0], from_front(x[1].at(i), 4)}) += x[2].values[i[0] * 6 + i[1]];
       });
       return sum;
     }},
    {"one_hot",
     {{{2, 3}, 0, 4, DType::uint16}},
     [](const Tensors& x) { return one_hot(x[0], 4); },
     [](const References& x) {
       return Reference::generate({2, 3, 4}, [&](const Dims& i) {
         return from_front(x[0].at({i[0], i[1]}), 4) == i[2] ? 1.0 : 0.0;
       });
     },
     DType::float32},
};

}  // namespace
}  // namespace glueball::testing
