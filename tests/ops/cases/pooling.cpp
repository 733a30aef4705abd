#include "glueball/ops/pooling.h"

#include "glueball/autograd/backward.h"
#include "glueball/autograd/modes.h"
#include "glueball/autograd/variable.h"
#include "ops/cases.h"

namespace glueball::testing {
namespace {

// Windows with every option spelled out for each axis, and the output's sizes worked out by hand.
struct Windows {
  Dims size;
  Dims stride;
  Dims before;
  Dims output;
  std::int64_t dilation = 1;
};

// The indices of the taps inside `x` of the window at `index`.
std::vector<Dims> taps_of(const Reference& x, const Windows& windows, const Dims& index) {
  std::vector<Dims> taps;
  for_each_index(windows.size, [&](const Dims& step) {
    Dims tap = index;
    for (std::size_t i = 0; i < step.size(); ++i) {
      tap[2 + i] =
          index[2 + i] * windows.stride[i] - windows.before[i] + step[i] * windows.dilation;
      if (tap[2 + i] < 0 || tap[2 + i] >= x.dims[2 + i]) {
        return;
      }
    }
    taps.push_back(tap);
  });
  return taps;
}

Dims winner_of(const Reference& x, const std::vector<Dims>& taps) {
  return *std::ranges::max_element(taps, {}, [&](const Dims& tap) { return x.at(tap); });
}

enum class Kind : std::uint8_t { max, average_of_taps, average_of_window };

Case row(std::string name, Kind kind, const Dims& dims, const PoolOptions& options,
         const Windows& windows) {
  Dims pooled = {dims[0], dims[1]};
  pooled.append(windows.output.begin(), windows.output.end());
  return {std::move(name),
          {{dims}},
          [=](const Tensors& x) {
            return (kind == Kind::max ? max_pool : average_pool)(x[0], options);
          },
          [=](const References& x) {
            return Reference::generate(pooled, [&](const Dims& index) {
              const std::vector<Dims> taps = taps_of(x[0], windows, index);
              double sum = 0;
              for (const Dims& tap : taps) {
                sum += x[0].at(tap);
              }
              const double count =
                  kind == Kind::average_of_taps ? taps.size() : product(windows.size);
              return kind == Kind::max ? x[0].at(winner_of(x[0], taps)) : sum / count;
            });
          }};
}

// A gradient as a row of its own, which takes the operators behind it one order further.
Tensor max_pool_gradient(const Tensors& inputs) {
  const bool create_graph = autograd::is_recording();
  const auto scope = autograd::record();
  Tensor x = inputs[0];
  attach_grad(x);
  return autograd::grad({max_pool(x, {.size = {3}, .stride = {1}})}, {x},
                        {.head_grads = {inputs[1]}, .create_graph = create_graph})[0];
}

const Rows rows = {
    row("max_pool_1d_dilated", Kind::max, {2, 3, 11}, {.size = {3}, .stride = {2}, .dilation = {2}},
        {{3}, {2}, {0}, {4}, 2}),
    row("max_pool_2d", Kind::max, {2, 9, 5, 6}, {.size = {2}}, {{2, 2}, {2, 2}, {0, 0}, {2, 3}}),
    row("max_pool_2d_ceil", Kind::max, {1, 2, 6, 5},
        {.size = {3, 2}, .stride = {2}, .padding = {1}, .ceil_mode = true},
        {{3, 2}, {2, 2}, {1, 1}, {4, 3}}),
    row("max_pool_3d", Kind::max, {1, 2, 4, 3, 5},
        {.size = {2, 3, 2}, .stride = {1, 1, 3}, .padding = {0, 2, 1, 1, 0, 0}},
        {{2, 3, 2}, {1, 1, 3}, {0, 2, 1}, {4, 3, 2}}),
    row("max_pool_no_batch", Kind::max, {0, 2, 4}, {.size = {2}}, {{2}, {2}, {0}, {2}}),
    row("average_pool_1d", Kind::average_of_window, {2, 3, 7},
        {.size = {3}, .stride = {2}, .padding = {2, 0}}, {{3}, {2}, {2}, {4}}),
    row("average_pool_2d", Kind::average_of_window, {2, 5, 5, 4},
        {.size = {3}, .stride = {1, 2}, .padding = {1}}, {{3, 3}, {1, 2}, {1, 1}, {5, 2}}),
    row("average_pool_2d_ceil", Kind::average_of_taps, {1, 2, 5, 2},
        {.size = {2, 3}, .stride = {2}, .ceil_mode = true}, {{2, 3}, {2, 2}, {0, 0}, {3, 1}}),
    row("average_pool_3d", Kind::average_of_taps, {1, 2, 3, 4, 3},
        {.size = {2}, .padding = {1, 0, 1}, .count_include_pad = false},
        {{2, 2, 2}, {2, 2, 2}, {1, 0, 1}, {2, 2, 2}}),
    // From 5 to 2 the adaptive windows are 0 to 2 and 2 to 4, and from 3 to 1 there is one.
    row("max_pool_adaptive", Kind::max, {2, 9, 5, 3}, {.output_size = {2, 1}},
        {{3, 3}, {2, 1}, {0, 0}, {2, 1}}),
    row("average_pool_adaptive", Kind::average_of_taps, {2, 9, 3, 5}, {.output_size = {1, 2}},
        {{3, 3}, {1, 2}, {0, 0}, {1, 2}}),
    {"max_pool_gradient",
     {{{2, 3, 7}}, {{2, 3, 5}}},
     max_pool_gradient,
     [](const References& x) {
       Reference sums = Reference::generate(x[0].dims, [](const Dims&) { return 0.0; });
       for_each_index(x[1].dims, [&](const Dims& index) {
         sums.at(winner_of(x[0], taps_of(x[0], {{3}, {1}, {0}}, index))) += x[1].at(index);
       });
       return sums;
     }},
};

}  // namespace
}  // namespace glueball::testing
