#include "glueball/ops/normalization.h"

#include <cmath>

#include "glueball/ops/creation.h"
#include "ops/cases.h"

namespace glueball::testing {
namespace {

constexpr double epsilon = 0.01;

// The mean and the variance of each channel.
References moments_of(const Reference& x) {
  const double count = static_cast<double>(x.values.size()) / x.dims[1];
  References moments(2, {{x.dims[1]}, std::vector<double>(x.dims[1])});
  for_each_index(x.dims, [&](const Dims& i) { moments[0].values[i[1]] += x.at(i) / count; });
  for_each_index(x.dims, [&](const Dims& i) {
    moments[1].values[i[1]] += std::pow(x.at(i) - moments[0].values[i[1]], 2) / count;
  });
  return moments;
}

// From the input, the mean and the variance, and then gamma and beta if there are any.
Reference normalise(const References& x) {
  return Reference::generate(x[0].dims, [&](const Dims& i) {
    const double standard =
        (x[0].at(i) - x[1].values[i[1]]) / std::sqrt(x[2].values[i[1]] + epsilon);
    return x.size() == 3 ? standard : standard * x[3].values[i[1]] + x[4].values[i[1]];
  });
}

Case training_row(std::string name, const Dims& dims) {
  return {std::move(name),
          {{dims}, {{dims[1]}}, {{dims[1]}}},
          [](const Tensors& x) {
            const Moments moments = channel_moments(x[0]);
            return batch_norm(x[0], moments.mean, moments.variance, x[1], x[2], epsilon);
          },
          [](const References& x) {
            const References moments = moments_of(x[0]);
            return normalise({x[0], moments[0], moments[1], x[1], x[2]});
          }};
}

const Rows rows = {
    {"channel_mean",
     {{{3, 5, 4}}},
     [](const Tensors& x) { return astype(channel_moments(x[0]).mean, x[0].dtype()); },
     [](const References& x) { return moments_of(x[0])[0]; }},
    {"channel_variance",
     {{{3, 5, 4}}},
     [](const Tensors& x) { return astype(channel_moments(x[0]).variance, x[0].dtype()); },
     [](const References& x) { return moments_of(x[0])[1]; }},
    {"batch_norm",
     {{{2, 3, 4, 5}}, {{3}}, {{3}, 0.1, 2}, {{3}}, {{3}}},
     [](const Tensors& x) { return batch_norm(x[0], x[1], x[2], x[3], x[4], epsilon); },
     normalise},
    {"batch_norm_without_gamma_and_beta",
     {{{2, 3, 4}}, {{3}}, {{3}, 0.1, 2}},
     [](const Tensors& x) { return batch_norm(x[0], x[1], x[2], {}, {}, epsilon); },
     normalise},
    training_row("batch_norm_training", {3, 9, 4, 2}),
    training_row("batch_norm_training_rank_2", {7, 3}),
    training_row("batch_norm_training_one_channel", {4, 1, 5}),
};

}  // namespace
}  // namespace glueball::testing
