#include <cmath>

#include "glueball/glueball.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

/// 1, 2, 3 and so on, in `dims`.
Tensor counting(const Dims& dims) { return reshape(arange(1.0, product(dims) + 1), dims); }

TEST(Dense, MapsTheLastAxisWithTheCurrentWeights) {
  nn::Dense dense(2);
  dense.weight.set_data(counting({2, 3}));
  dense.bias.set_data(asarray({100.f, 200.f}));
  EXPECT_TRUE(holds(dense(counting({2, 1, 3})), {2, 1, 2}, {114, 232, 132, 277}));
  dense.weight.set_data(-dense.weight.data());
  EXPECT_TRUE(holds(dense(counting({3})), {2}, {86, 168}));
}

TEST(Dense, GradientsReachBothParameters) {
  nn::Dense dense(1);
  const auto recording = autograd::record();
  backward(dense(counting({2, 3})));
  EXPECT_TRUE(holds(dense.weight.grad(), {1, 3}, {5, 7, 9}));
  EXPECT_TRUE(holds(dense.bias.grad(), {1}, {2}));
}

TEST(Conv, AddsItsBiasByChannelEvenWhenTheWidthIsTheSame) {
  nn::Conv2D conv(2, 2, {.stride = 2, .padding = 1, .weight_init = init::Constant(1)});
  conv.bias.set_data(asarray({100.f, 200.f}));
  EXPECT_TRUE(
      holds(conv(counting({1, 1, 2, 2})), {1, 2, 2, 2}, {101, 102, 103, 104, 201, 202, 203, 204}));
}

TEST(Conv, HasGroupsAndDilationInEveryRank) {
  nn::Conv1D line(2, 2, {.dilation = 2, .groups = 2, .weight_init = init::Constant(1)});
  EXPECT_TRUE(holds(line(counting({1, 2, 3})), {1, 2, 1}, {1 + 3, 4 + 6}));
  EXPECT_TRUE(raises<ValueError>([&] { line(ones({1, 3, 3})); }, {"Conv1D", "3 channels"}));
  nn::Conv3D volume(1, {2, 1, 2}, {.weight_init = init::Constant(1)});
  EXPECT_TRUE(holds(volume(counting({1, 1, 2, 2, 2})), {1, 1, 1, 2, 1}, {14, 22}));
}

TEST(Layers, RefuseImpossibleSettingsAndInputs) {
  EXPECT_TRUE(raises<ValueError>([] { nn::Dense(-1); }, {"Dense: units", "-1"}));
  EXPECT_TRUE(raises<ValueError>([] { nn::Dense(1)(asarray(1.f)); }, {"Dense", "last axis"}));
  EXPECT_TRUE(raises<ValueError>([] { nn::Conv2D(4, {3, 3, 3}); }, {"kernel_size"}));
  EXPECT_TRUE(raises<ValueError>([] { nn::Conv2D(4, 3, {.groups = 3}); }, {"3 groups"}));
  EXPECT_TRUE(raises<ValueError>([] { nn::Conv2D(4, 3)(ones({1, 5, 5})); }, {"Conv2D", "4 axes"}));
  EXPECT_TRUE(raises<ValueError>([] { nn::MaxPool2D(0); }, {"MaxPool: size"}));
  EXPECT_TRUE(raises<ValueError>([] { nn::BatchNorm({.momentum = 2}); }, {"momentum"}));
  EXPECT_TRUE(raises<ValueError>([] { nn::Dropout(1.5); }, {"rate"}));
}

const Tensor& one_and_three() {
  static const Tensor batch = asarray({1.f, 3.f}, {2, 1});
  return batch;
}

TEST(BatchNorm, TrainingUsesTheBatchAndLeavesItsStatisticsInTheStore) {
  nn::BatchNorm norm({.epsilon = 3});
  norm.gamma.set_data(asarray({4.f}));
  norm.beta.set_data(asarray({10.f}));
  const auto training = autograd::train_mode();
  EXPECT_TRUE(holds(norm(one_and_three()), {2, 1}, {8, 12}));

  const TemporaryFolder folder;
  norm.save_parameters(folder / "norm");
  nn::BatchNorm loaded;
  loaded.load_parameters(folder / "norm");
  EXPECT_FLOAT_EQ(loaded.running_mean.data().item<float>(), 0.2f);
  loaded(2 * one_and_three());
  EXPECT_FLOAT_EQ(loaded.running_mean.data().item<float>(), 0.18f + 0.4f);
  EXPECT_FLOAT_EQ(loaded.running_var.data().item<float>(), 0.9f + 0.4f);
}

TEST(BatchNorm, PredictionAndGlobalStatisticsUseTheRunningOnesAndKeepThem) {
  for (const bool global : {false, true}) {
    nn::BatchNorm norm({.epsilon = 0, .use_global_stats = global});
    norm.running_mean.set_data(asarray({5.f}));
    norm.running_var.set_data(asarray({4.f}));
    const auto recording = autograd::record({.train_mode = global});
    EXPECT_TRUE(holds(norm(one_and_three()), {2, 1}, {-2, -1}));
    EXPECT_TRUE(holds(norm.running_mean.data(), {1}, {5}));
  }
}

TEST(BatchNorm, WeightsAndStatisticsFreezeSeparately) {
  for (const bool state : {false, true}) {
    nn::BatchNorm norm;
    norm.collect_params().freeze({.weights = !state, .state = state});
    Tensor x = one_and_three();
    attach_grad(x);
    const auto recording = autograd::record();
    backward(norm(x));
    EXPECT_EQ(norm.beta.grad().defined(), state);
    EXPECT_FLOAT_EQ(norm.running_mean.data().item<float>(), state ? 0 : 0.2f);
  }
}

TEST(BatchNorm, AnEmptyBatchLeavesTheStatisticsWhole) {
  nn::BatchNorm norm;
  const auto training = autograd::train_mode();
  EXPECT_TRUE(raises<ValueError>([&] { norm(ones({0, 1})); }, {"empty"}));
  EXPECT_TRUE(holds(norm.running_var.data(), {1}, {1}));
}

TEST(BatchNorm, StaysFloat32InA16BitModel) {
  nn::Sequential net{nn::Conv2D(2, 1), nn::BatchNorm()};
  net.cast(DType::float16);
  const auto training = autograd::train_mode();
  EXPECT_EQ(net(sample({2, 1, 2, 2}, 1, DType::float16)).dtype(), DType::float16);
  for (const auto& [name, parameter] : net.collect_params().items()) {
    EXPECT_EQ(parameter.data().dtype(), name[0] == '0' ? DType::float16 : DType::float32) << name;
  }
}

TEST(Pooling, ReducesEachWindow) {
  const Tensor x = counting({1, 1, 2, 3});
  EXPECT_TRUE(holds(nn::MaxPool2D(2)(x), {1, 1, 1, 1}, {5}));
  EXPECT_TRUE(holds(nn::MaxPool2D(2, {.ceil_mode = true})(x), {1, 1, 1, 2}, {5, 6}));
  EXPECT_TRUE(holds(nn::MaxPool2D(2, {.dilation = {1, 2}})(x), {1, 1, 1, 1}, {6}));
  EXPECT_TRUE(holds(nn::AvgPool2D(2, {.stride = 1})(x), {1, 1, 1, 2}, {3, 4}));
  EXPECT_TRUE(holds(nn::AvgPool2D(2, {.padding = {0, 1}})(x), {1, 1, 1, 2}, {1.25, 4}));
  EXPECT_TRUE(holds(nn::AvgPool2D(2, {.padding = {0, 1}, .count_include_pad = false})(x),
                    {1, 1, 1, 2}, {2.5, 4}));
  EXPECT_TRUE(holds(nn::GlobalAvgPool2D()(x), {1, 1, 1, 1}, {3.5}));
}

TEST(Dropout, DropsAfreshInTrainingAndNeverInPrediction) {
  nn::Dropout layer(0.5);
  layer.hybridize();
  const Tensor x = ones({64});
  EXPECT_TRUE(same_bits(layer(x), x));
  const auto training = autograd::train_mode();
  const Tensor first = layer(x);
  EXPECT_EQ(min(first).item<float>(), 0);
  EXPECT_EQ(max(first).item<float>(), 2);
  EXPECT_FALSE(same_bits(layer(x), first));
}

TEST(Flatten, KeepsOnlyTheBatch) {
  EXPECT_TRUE(holds(nn::Flatten()(counting({2, 1, 2})), {2, 2}, {1, 2, 3, 4}));
  EXPECT_TRUE(holds(nn::Flatten()(counting({2})), {2, 1}, {1, 2}));
  EXPECT_TRUE(holds(nn::Flatten()(ones({0, 2, 3})), {0, 6}, {}));
}

TEST(Sequential, RunsItsLayersInOrderAndMayRepeatOne) {
  nn::Sequential net;
  const Tensor x = asarray({1.f});
  EXPECT_TRUE(same_bits(net(x), x));
  const auto triple =
      std::make_shared<nn::Dense>(1, nn::DenseOptions{.weight_init = init::Constant(3)});
  net.append(triple);
  net.append(nn::Dense(1, {.weight_init = init::Constant(1), .bias_init = init::Constant(1)}));
  net.append(triple);
  net.append(nn::Dense(1, {.weight_init = init::Constant(-1)}));
  EXPECT_TRUE(holds(net(x), {1}, {-12}));
  EXPECT_EQ(&net[-2], triple.get());
  EXPECT_THROW(net[4], IndexError);
}

TEST(Concatenate, JoinsBranchesThatGetTheSameInput) {
  nn::Concatenate both(0, nn::Identity(), nn::Lambda([](const Tensor& x) { return 10 * x; }));
  both.append(nn::Sequential{nn::Pad1D({1, 0}), nn::Upsample({.size = {2}})});
  EXPECT_TRUE(holds(both(counting({1, 1, 2})), {3, 1, 2}, {1, 2, 10, 20, 0, 1}));
}

TEST(Summary, CountsALayerThatRunsTwiceOnce) {
  const auto dense = std::make_shared<nn::Dense>(2);
  nn::Sequential net;
  net.append(dense);
  net.append(dense);
  ::testing::internal::CaptureStdout();
  nn::summary(net, ones({1, 2}));
  EXPECT_EQ(::testing::internal::GetCapturedStdout(),
            "Layer       Output          Parameters  Bytes\n"
            "Sequential  float32 (1, 2)\n"
            "0 (Dense)   float32 (1, 2)           6     24\n"
            "0 (Dense)   float32 (1, 2)                     6 shared\n"
            "\n"
            "Total                                6     24\n"
            "Trainable                            6     24\n");
}

TEST(Losses, TakeTheirOptionalArgumentsInOrder) {
  const Tensor weights = asarray({1.f, 10.f});
  EXPECT_TRUE(holds(loss::L2()(counting({2, 2}), zeros({2, 2}), weights), {2}, {1.25, 62.5}));
  // One of two paths spells the label in one frame, and three of four do in two.
  const Tensor losses = loss::CTC()(zeros({2, 2, 2}), asarray({0, 0}, {2, 1}), asarray({1, 2}));
  EXPECT_TRUE(is_close(losses, {{2}, {std::log(2), std::log(4 / 3.0)}}, 1e-6));
}

TEST(SoftmaxCrossEntropy, GivesOneValueASampleAndItsGradient) {
  // The probabilities are (1/4, 3/4, 0) and (1/2, 1/4, 1/4).
  Tensor logits = log(asarray({1.f, 3.f, 0.f, 2.f, 1.f, 1.f}, {2, 3}));
  attach_grad(logits);
  const auto recording = autograd::record();
  const Tensor losses = loss::SoftmaxCrossEntropy()(logits, asarray({1, 2}));
  EXPECT_TRUE(is_close(losses, {{2}, {std::log(4 / 3.0), std::log(4)}}, 1e-6));
  backward(losses);
  EXPECT_TRUE(is_close(grad_of(logits), {{2, 3}, {0.25, -0.25, 0, 0.5, 0.25, -0.75}}, 1e-6));
}

TEST(SoftmaxCrossEntropy, AveragesOverThePlacesOfASample) {
  const Tensor logits = log(asarray({1.f, 1.f, 3.f, 1.f}, {1, 2, 1, 2}));
  const Tensor losses = loss::SoftmaxCrossEntropy({.axis = 1})(logits, asarray({0, 1}, {1, 1, 2}));
  EXPECT_TRUE(is_close(losses, {{1}, {(std::log(4) + std::log(2)) / 2}}, 1e-6));
}

TEST(SoftmaxCrossEntropy, RefusesLabelsThatAreNoClassInBothModes) {
  for (const bool hybridized : {false, true}) {
    loss::SoftmaxCrossEntropy loss;
    loss.hybridize(hybridized);
    const Tensor logits = zeros({1, 3});
    EXPECT_TRUE(raises<IndexError>([&] { loss(logits, asarray({3})); }, {"from 0 to 2", "3"}));
    EXPECT_TRUE(raises<IndexError>([&] { loss(logits, asarray({-1})); }, {"from 0 to 2", "-1"}));
    EXPECT_TRUE(raises<TypeError>([&] { loss(logits, asarray({1.f})); }, {"float32", "astype"}));
    EXPECT_TRUE(raises<ValueError>([&] { loss(logits, asarray({0, 1})); }, {"(1,)", "(2,)"}));
  }
}

}  // namespace
}  // namespace glueball::testing
