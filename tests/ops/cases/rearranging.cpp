#include "glueball/ops/rearranging.h"

#include "ops/positions.h"

namespace glueball::testing {
namespace {

const Rows rows = {
    moving_case(
        "flip", {2, 3}, [](const Tensor& x) { return flip(x, {-1}); }, {2, 3},
        [](const Dims& i) { return Dims{i[0], 2 - i[1]}; }),
    moving_case(
        "flip_all", {2, 3}, [](const Tensor& x) { return flip(x); }, {2, 3},
        [](const Dims& i) { return Dims{1 - i[0], 2 - i[1]}; }),
    moving_case(
        "moveaxis", {2, 3, 4, 5}, [](const Tensor& x) { return moveaxis(x, {0, -1}, {2, 0}); },
        {5, 3, 2, 4}, [](const Dims& i) { return Dims{i[2], i[1], i[3], i[0]}; }),
    moving_case(
        "roll", {3, 5}, [](const Tensor& x) { return roll(x, {7, -2}, {0, -1}); }, {3, 5},
        [](const Dims& i) { return Dims{(i[0] + 2) % 3, (i[1] + 2) % 5}; }),
    moving_case(
        "roll_flat", {2, 3}, [](const Tensor& x) { return roll(x, 1); }, {2, 3},
        [](const Dims& i) { return Dims{i[1] == 0 ? 1 - i[0] : i[0], (i[1] + 2) % 3}; }),
    moving_case(
        "roll_empty", {0, 3}, [](const Tensor& x) { return roll(x, {1}, {0, 1}); }, {0, 3},
        [](const Dims& i) { return i; }),
    moving_case(
        "tile", {2, 3}, [](const Tensor& x) { return tile(x, {2, 1, 3}); }, {2, 2, 9},
        [](const Dims& i) { return Dims{i[1], i[2] % 3}; }),
    moving_case(
        "repeat", {2, 3}, [](const Tensor& x) { return repeat(x, 2, -1); }, {2, 6},
        [](const Dims& i) { return Dims{i[0], i[1] / 2}; }),
    moving_case(
        "repeat_by_counts", {3, 2},
        [](const Tensor& x) { return repeat(x, asarray({3, 0, 1}), 0); }, {4, 2},
        [](const Dims& i) { return Dims{i[0] < 3 ? 0 : 2, i[1]}; }),
    moving_case(
        "repeat_flat_by_one_count", {3, 2}, [](const Tensor& x) { return repeat(x, asarray(2)); },
        {12}, [](const Dims& i) { return Dims{i[0] / 4, i[0] / 2 % 2}; }),
    {"tril",
     {{{2, 3, 5}}},
     [](const Tensors& x) { return tril(x[0], 1); },
     [](const References& x) {
       return Reference::generate({2, 3, 5},
                                  [&](const Dims& i) { return i[2] <= i[1] + 1 ? x[0].at(i) : 0; });
     }},
    {"triu",
     {{{4, 3}}},
     [](const Tensors& x) { return triu(x[0], -1); },
     [](const References& x) {
       return Reference::generate({4, 3},
                                  [&](const Dims& i) { return i[1] >= i[0] - 1 ? x[0].at(i) : 0; });
     }},
};

}  // namespace
}  // namespace glueball::testing
