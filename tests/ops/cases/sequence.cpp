#include "glueball/ops/sequence.h"

#include <cmath>

#include "ops/cases.h"

namespace glueball::testing {
namespace {

// For (batch, queries, size), one matrix of keys and one of values, and perhaps a mask.
Reference attend(const References& x, double scale, FunctionRef<double(const Dims&)> bias) {
  return Reference::generate({x[0].dims[0], x[0].dims[1], x[2].dims[1]}, [&](const Dims& i) {
    double total = 0;
    double weighted = 0;
    for (std::int64_t key = 0; key < x[1].dims[0]; ++key) {
      double score = 0;
      for (std::int64_t k = 0; k < x[1].dims[1]; ++k) {
        score += x[0].at({i[0], i[1], k}) * x[1].at({key, k});
      }
      const double weight = std::exp(score * scale + bias({i[0], i[1], key}));
      total += weight;
      weighted += weight * x[2].at({key, i[2]});
    }
    return total == 0 ? 0 : weighted / total;
  });
}

const Rows rows = {
    {"embedding",
     {{{2, 4}, 0, 5, DType::int32}, {{5, 3}}},
     [](const Tensors& x) { return embedding(x[0], x[1]); },
     [](const References& x) {
       return Reference::generate({2, 4, 3}, [&](const Dims& i) {
         return x[1].at({std::llround(x[0].at({i[0], i[1]})), i[2]});
       });
     }},
    {"sequence_mask",
     {{{9}, 0, 5, DType::uint8}},
     [](const Tensors& x) { return sequence_mask(x[0], 4); },
     [](const References& x) {
       return Reference::generate({9, 4}, [&](const Dims& i) {
         return static_cast<double>(i[1] < std::llround(x[0].values[i[0]]));
       });
     },
     DType::boolean},
    {"attention_with_an_additive_mask",
     {{{2, 3, 4}}, {{5, 4}}, {{5, 6}}, {{2, 1, 5}}},
     [](const Tensors& x) {
       return scaled_dot_product_attention(x[0], x[1], x[2], {.mask = x[3]});
     },
     [](const References& x) { return attend(x, 0.5, [&](const Dims& i) { return x[3].at(i); }); }},
    {"causal_attention_with_a_mask_and_queries_that_see_nothing",
     {{{2, 5, 4}}, {{4, 4}}, {{4, 3}}, {{2, 5, 4}, 0.7, 2, DType::boolean}},
     [](const Tensors& x) {
       return scaled_dot_product_attention(x[0], x[1], x[2],
                                           {.mask = x[3], .causal = true, .scale = 0.3});
     },
     [](const References& x) {
       return attend(x, 0.3,
                     [&](const Dims& i) { return x[3].at(i) != 0 && i[2] < i[1] ? 0 : -HUGE_VAL; });
     }},
};

}  // namespace
}  // namespace glueball::testing
