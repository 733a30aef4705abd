#include "glueball/ops/ctc.h"

#include <cmath>

#include "ops/cases.h"

namespace glueball::testing {
namespace {

constexpr std::int64_t blank = 2;

// Adds up the probability of every sequence of classes that collapses to `labels`.
double by_enumeration(const Reference& logits, std::int64_t sample, std::int64_t frames,
                      const Dims& labels) {
  const std::int64_t classes = logits.dims[2];
  double total = 0;
  for_each_index(Dims(frames, classes), [&](const Dims& path) {
    double probability = 1;
    Dims collapsed;
    for (std::int64_t t = 0; t < frames; ++t) {
      double sum = 0;
      for (std::int64_t c = 0; c < classes; ++c) {
        sum += std::exp(logits.at({sample, t, c}));
      }
      probability *= std::exp(logits.at({sample, t, path[t]})) / sum;
      if (path[t] != blank && (t == 0 || path[t] != path[t - 1])) {
        collapsed.push_back(path[t]);
      }
    }
    total += collapsed == labels ? probability : 0;
  });
  return -std::log(total);
}

const Rows rows = {
    {"ctc_loss",
     {{{4, 6, 3}}},
     [](const Tensors& x) {
       const Tensor labels =
           asarray({0, 1, 1, 0, 1, 0, -1, -1, -1, -1, -1, -1, 1, -1, -1, -1}, {4, 4});
       return ctc_loss(x[0], labels, {.input_lengths = asarray({6, 4, 3, 1})});
     },
     [](const References& x) {
       return Reference{
           {4},
           {by_enumeration(x[0], 0, 6, {0, 1, 1, 0}), by_enumeration(x[0], 1, 4, {1, 0}),
            by_enumeration(x[0], 2, 3, {}), by_enumeration(x[0], 3, 1, {1})}};
     }},
};

}  // namespace
}  // namespace glueball::testing
