// What the table of cases cannot show about matmul and convolution.

#include <gtest/gtest.h>

#include "glueball/autograd/backward.h"
#include "glueball/autograd/modes.h"
#include "glueball/autograd/variable.h"
#include "glueball/engine/value.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/arithmetic.h"
#include "glueball/ops/convolution.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/shape.h"
#include "support/errors.h"
#include "support/machines.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

/// A layer, with the shapes of a batch and of a weight that it takes.
struct Layer {
  const char* name;
  Dims input;
  Dims weight;
  Tensor (*apply)(const Tensor& x, const Tensor& weight);
};

Tensor dense(const Tensor& x, const Tensor& weight) { return matmul(x, transpose(weight)); }

template <int stride, int groups = 1>
Tensor padded(const Tensor& x, const Tensor& weight) {
  return convolution(x, weight, {.stride = {stride}, .padding = {1}, .groups = groups});
}

Tensor upsampling(const Tensor& x, const Tensor& weight) {
  return convolution_transpose(x, weight, {.stride = {2}, .padding = {1}}, {1});
}

const Layer layers[] = {
    {"small dense", {13, 9}, {5, 9}, dense},
    {"dense", {13, 900}, {70, 900}, dense},
    {"dense over a sequence", {5, 7, 400}, {33, 400}, dense},
    {"stem", {5, 1, 28, 28}, {16, 1, 3, 3}, padded<1>},
    {"strided", {5, 50, 9, 9}, {20, 50, 3, 3}, padded<2>},
    {"depthwise", {5, 19, 9, 9}, {19, 1, 3, 3}, padded<1, 19>},
    {"transposed", {5, 110, 4, 4}, {110, 9, 3, 3}, upsampling},
};

Tensor one_sample(const Tensor& batch, std::int64_t index) {
  const Reference all = to_reference(batch);
  Dims dims = all.dims;
  dims[0] = 1;
  const auto first = all.values.begin() + index * product(dims);
  return to_tensor({dims, {first, first + product(dims)}});
}

TEST(Products, ASampleDoesNotDependOnTheBatchAroundIt) {
  for (const Layer& layer : layers) {
    SCOPED_TRACE(layer.name);
    const Tensor batch = sample(layer.input, 1);
    const Tensor weight = sample(layer.weight, 2);
    for_each_thread_count([&] {
      const Tensor together = layer.apply(batch, weight);
      for (std::int64_t i = 0; i < layer.input[0]; i += 2) {
        EXPECT_TRUE(same_bits(layer.apply(one_sample(batch, i), weight), one_sample(together, i)));
      }
    });
  }
}

TEST(Products, AWriteToTheWeightLeavesNoStalePack) {
  for (const Layer& layer : layers) {
    for (const bool hybridized : {false, true}) {
      SCOPED_TRACE(layer.name);
      const Tensor x = sample(layer.input, 1);
      const Tensor before = layer.apply(x, sample(layer.weight, 2));
      const Tensor after = layer.apply(x, add(sample(layer.weight, 2), 1));
      Tensor weight = sample(layer.weight, 2);
      weight.value()->storage->keeps_packs = true;
      const auto expect_thrice = [&](const Tensor& expected) {
        for (int call = 0; call < 3; ++call) {
          const hybrid::Region region(hybridized);
          EXPECT_TRUE(same_bits(layer.apply(x, weight), expected));
        }
      };
      expect_thrice(before);
      {
        const hybrid::Region region(hybridized);
        weight += 1;
      }
      weight.value()->storage->keeps_packs = true;
      expect_thrice(after);
    }
  }
}

TEST(Products, AFusedEpilogueChangesNoBit) {
  for (const Layer& layer : layers) {
    SCOPED_TRACE(layer.name);
    const Tensor x = sample(layer.input, 1);
    const Tensor weight = sample(layer.weight, 2);
    const Dims dims = layer.apply(x, weight).shape().dims();
    const Tensor bias = sample(dims.size() == 4 ? Dims{dims[1], 1, 1} : Dims{dims.back()}, 3);
    const Tensor residual = sample(dims, 4);
    const auto block = [&] { return relu(add(add(layer.apply(x, weight), bias), residual)); };
    const Tensor expected = block();
    for_each_equivalent_machine([&] { EXPECT_TRUE(same_bits(hybridize(block)(), expected)); });
  }
}

TEST(Products, AWeightsGradientIsLaidOutLikeTheWeight) {
  for (const Layer& layer : layers) {
    SCOPED_TRACE(layer.name);
    const Tensor row_major = sample(layer.weight, 2);
    for (Tensor weight : {row_major, transpose(contiguous(transpose(row_major)))}) {
      attach_grad(weight);
      const auto scope = autograd::record();
      const Tensor y = layer.apply(sample(layer.input, 1), weight);
      const Tensor gradient = autograd::grad({y}, {weight}, {.head_grads = {ones_like(y)}})[0];
      EXPECT_TRUE(engine::layout_of(gradient).same_places(engine::layout_of(weight)));
    }
  }
}

TEST(Matmul, IntegersWrapAndBoolsAreLogical) {
  const Tensor bytes = asarray<std::int8_t>({100, 3});
  EXPECT_TRUE(holds(matmul(bytes, bytes), {}, {10009 % 256}));
  const Tensor flags = matmul(asarray({true, true, false, false}, {2, 2}), asarray({true, true}));
  EXPECT_EQ(flags.dtype(), DType::boolean);
  EXPECT_TRUE(holds(flags, {2}, {1, 0}));
}

TEST(Matmul, MismatchedShapesAreNamed) {
  const auto refuses = [](const Shape& a, const Shape& b, std::string_view reason) {
    return raises<ValueError>([&] { matmul(zeros(a), zeros(b)); }, {"matmul: ", reason});
  };
  EXPECT_TRUE(
      refuses({32, 784}, {128, 10},
              "cannot multiply (32, 784) by (128, 10): the inner sizes 784 and 128 differ"));
  EXPECT_TRUE(refuses({3}, {4}, "3 and 4 differ"));
  EXPECT_TRUE(refuses({}, {4}, "use multiply"));
  EXPECT_TRUE(refuses({2, 4, 5}, {3, 5, 6}, "batch axes"));
}

TEST(Convolution, ResultsAreChannelsLast) {
  const Tensor x = zeros({2, 3, 4, 5});
  const Tensor weight = zeros({3, 3, 2, 2});
  for (const Tensor& y : {convolution(x, weight), convolution_transpose(x, weight)}) {
    EXPECT_TRUE(engine::layout_of(y).is_dense(engine::Order::channels_last));
  }
}

TEST(Convolution, BadShapesAndOptionsAreNamed) {
  const Tensor x = zeros({2, 4, 5, 5});
  const auto refuses = [&](const Shape& weight, const ConvolutionOptions& options,
                           std::string_view reason) {
    return raises<ValueError>([&] { convolution(x, zeros(weight), options); },
                              {"convolution: ", reason});
  };
  const Shape weight = {6, 4, 3, 3};
  EXPECT_TRUE(refuses({6, 3, 3, 3}, {}, "has 4 channels"));
  EXPECT_TRUE(refuses({6, 4, 3}, {}, "as many axes"));
  EXPECT_TRUE(refuses({6, 4, 0, 3}, {}, "size 0"));
  EXPECT_TRUE(refuses(weight, {.dilation = {3}}, "spans 7"));
  EXPECT_TRUE(refuses(weight, {.stride = {0}}, "stride (0,)"));
  EXPECT_TRUE(refuses(weight, {.stride = {1, 1, 1, 1}}, "2 spatial axes"));
  EXPECT_TRUE(refuses(weight, {.padding = {-1}}, "padding (-1,)"));
  EXPECT_TRUE(refuses(weight, {.padding = {1 << 30}}, "too large"));
  EXPECT_TRUE(refuses(weight, {.groups = 0}, "0 groups"));
  EXPECT_TRUE(refuses({6, 1, 3, 3}, {.groups = 4}, "4 groups"));
  EXPECT_TRUE(
      raises<ValueError>([] { convolution(zeros({5, 5}), zeros({3, 3})); }, {"batch axis"}));
  const Tensor integers = zeros({1, 1, 1}, DType::int32);
  EXPECT_TRUE(raises<TypeError>([&] { convolution(integers, integers); }, {"int32", "astype"}));
}

TEST(Convolution, TheTransposeNamesItsOwnFaults) {
  const Tensor x = zeros({2, 4, 1});
  const Tensor weight = zeros({4, 2, 3});
  const auto refuses = [](FunctionRef<void()> call, std::string_view reason) {
    return raises<ValueError>(call, {"convolution_transpose: ", reason});
  };
  EXPECT_TRUE(refuses([&] { convolution_transpose(x, zeros({3, 2, 3})); }, "has 4 channels"));
  EXPECT_TRUE(refuses([&] { convolution_transpose(x, weight, {}, {1}); }, "less than the stride"));
  EXPECT_TRUE(refuses([&] { convolution_transpose(x, weight, {.padding = {2}}); }, "too short"));
}

}  // namespace
}  // namespace glueball::testing
