#include "glueball/ops/convolution.h"

#include "ops/cases.h"

namespace glueball::testing {
namespace {

/// The shapes of a convolution's three tensors, stated by hand, and its options.
struct Layer {
  Dims input;
  Dims weight;
  Dims output;
  ConvolutionOptions options;
};

struct Term {
  const Dims& input;
  const Dims& weight;
  const Dims& output;
};

/// Calls `visit` with the three indices of each product in the convolution's definition.
void for_each_term(const Layer& layer, FunctionRef<void(const Term&)> visit) {
  const auto option = [](const Dims& values, std::size_t axis, std::int64_t otherwise) {
    return values.empty() ? otherwise : values[values.size() == 1 ? 0 : axis];
  };
  const ConvolutionOptions& options = layer.options;
  for_each_index(layer.output, [&](const Dims& out) {
    const std::int64_t group = out[1] / (layer.output[1] / options.groups);
    for_each_index(layer.weight, [&](const Dims& tap) {
      Dims in = {out[0], group * layer.weight[1] + tap[1]};
      bool counts = tap[0] == out[1];
      for (std::size_t i = 0; i + 2 < out.size(); ++i) {
        in.push_back(out[2 + i] * option(options.stride, i, 1) +
                     tap[2 + i] * option(options.dilation, i, 1) - option(options.padding, i, 0));
        counts = counts && in.back() >= 0 && in.back() < layer.input[2 + i];
      }
      if (counts) {
        visit({in, tap, out});
      }
    });
  });
}

Case forward(std::string name, const Layer& layer) {
  return {std::move(name),
          {{layer.input}, {layer.weight}},
          [=](const Tensors& x) { return convolution(x[0], x[1], layer.options); },
          [=](const References& x) {
            Reference result = {layer.output, std::vector<double>(product(layer.output))};
            for_each_term(layer, [&](const Term& term) {
              result.at(term.output) += x[0].at(term.input) * x[1].at(term.weight);
            });
            return result;
          }};
}

Case transposed(std::string name, const Layer& layer, const Dims& output_padding) {
  return {std::move(name),
          {{layer.output}, {layer.weight}},
          [=](const Tensors& x) {
            return convolution_transpose(x[0], x[1], layer.options, output_padding);
          },
          [=](const References& x) {
            Reference result = {layer.input, std::vector<double>(product(layer.input))};
            for_each_term(layer, [&](const Term& term) {
              result.at(term.input) += x[0].at(term.output) * x[1].at(term.weight);
            });
            return result;
          }};
}

const Layer line = {{2, 3, 9}, {4, 3, 3}, {2, 4, 7}};
const Layer padded = {{2, 3, 5, 6}, {4, 3, 3, 3}, {2, 4, 5, 6}, {.padding = {1}}};
const Layer everything = {
    {2, 4, 8, 7},
    {6, 2, 3, 2},
    {2, 6, 4, 3},
    {.stride = {2, 3}, .padding = {2, 0, 0, 3}, .dilation = {1, 2}, .groups = 2}};
const Layer depthwise = {
    {2, 5, 6, 6}, {5, 1, 3, 3}, {2, 5, 3, 3}, {.stride = {2}, .padding = {1}, .groups = 5}};
const Layer volume = {{1, 2, 4, 3, 5}, {3, 2, 2, 3, 1}, {1, 3, 3, 3, 5}, {.padding = {0, 1, 0}}};

const Rows rows = {
    forward("convolution_1d", line),
    forward("convolution_2d", padded),
    forward("convolution_3d", volume),
    forward("convolution_with_every_option", everything),
    forward("convolution_depthwise", depthwise),
    forward("convolution_pointwise_strided",
            {{2, 3, 6, 5}, {4, 3, 1, 1}, {2, 4, 2, 2}, {.stride = {3}}}),
    forward("convolution_no_samples", {{0, 3, 4}, {2, 3, 3}, {0, 2, 2}}),
    forward("convolution_no_channels", {{2, 0, 4}, {2, 0, 3}, {2, 2, 2}}),
    forward("convolution_of_padding_alone", {{2, 3, 0}, {2, 3, 3}, {2, 2, 2}, {.padding = {2}}}),
    transposed("convolution_transpose_1d", line, {}),
    transposed("convolution_transpose_3d", volume, {}),
    transposed("convolution_transpose_with_every_option", everything, {1, 1}),
    transposed("convolution_transpose_depthwise", depthwise, {1}),
};

}  // namespace
}  // namespace glueball::testing
