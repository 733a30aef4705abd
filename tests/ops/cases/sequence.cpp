#include "glueball/ops/sequence.h"

#include <cmath>

#include "glueball/ops/joining.h"
#include "glueball/ops/lstm.h"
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

// For the operands of `unroll_lstm`. It gives the outputs, and then the last state as two steps.
Reference recur(const References& x, bool reverse) {
  const std::int64_t steps = x[0].dims[0];
  const std::int64_t units = x[1].dims[1];
  Reference hidden = x[1];
  Reference memory = x[2];
  References results(steps);
  for (std::int64_t taken = 0; taken < steps; ++taken) {
    const std::int64_t step = reverse ? steps - 1 - taken : taken;
    const auto is_real = [&](const Dims& i) {
      return x.size() < 5 || x[4].at({step, i[0], 0}) != 0;
    };
    const auto sum = [&](int gate, const Dims& i) {
      double total = x[0].at({step, i[0], gate * units + i[1]});
      for (std::int64_t k = 0; k < units; ++k) {
        total += hidden.at({i[0], k}) * x[3].at({gate * units + i[1], k});
      }
      return total;
    };
    const auto open = [&](int gate, const Dims& i) { return 1 / (1 + std::exp(-sum(gate, i))); };
    memory = Reference::generate(memory.dims, [&](const Dims& i) {
      return is_real(i) ? open(1, i) * memory.at(i) + open(0, i) * std::tanh(sum(2, i))
                        : memory.at(i);
    });
    results[step] = hidden = Reference::generate(hidden.dims, [&](const Dims& i) {
      return is_real(i) ? open(3, i) * std::tanh(memory.at(i)) : hidden.at(i);
    });
  }
  results.insert(results.end(), {hidden, memory});
  return Reference::generate({steps + 2, hidden.dims[0], units},
                             [&](const Dims& i) { return results[i[0]].at({i[1], i[2]}); });
}

Tensor joined(const Unrolled& all) { return concat({all.outputs, stack(all.state)}); }

const Rows rows = {
    {"lstm",
     {{{4, 2, 12}}, {{2, 3}}, {{2, 3}}, {{12, 3}}},
     [](const Tensors& x) { return joined(unroll_lstm({x[0], x[1], x[2], x[3]})); },
     [](const References& x) { return recur(x, false); }},
    {"reverse_lstm_with_steps_that_are_not_real",
     {{{4, 5, 8}}, {{5, 2}}, {{5, 2}}, {{8, 2}}, {{4, 5, 1}, 0.5, 2, DType::boolean}},
     [](const Tensors& x) { return joined(unroll_lstm({x[0], x[1], x[2], x[3], x[4], true})); },
     [](const References& x) { return recur(x, true); }},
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
