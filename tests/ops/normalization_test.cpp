#include "glueball/ops/normalization.h"

#include <gtest/gtest.h>

#include "glueball/ops/creation.h"
#include "glueball/ops/reduction.h"
#include "support/errors.h"
#include "support/machines.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

TEST(ChannelMoments, HaveTheBitsOfMeanAndVarOnEveryMachine) {
  const Tensor x = sample({16, 6, 28, 28}, 1);
  const Tensors expected = {mean(x, {0, 2, 3}), var(x, {0, 2, 3})};
  for_each_equivalent_machine([&] {
    const Moments moments = channel_moments(x);
    EXPECT_TRUE(same_bits(Tensors{moments.mean, moments.variance}, expected));
  });
}

TEST(ChannelMoments, SurviveALargeMean) {
  const Moments moments = channel_moments(asarray({1e6F - 1, 0.F, 1e6F + 1, 4.F}, {2, 2}));
  EXPECT_TRUE(holds(moments.mean, {2}, {1e6, 2}));
  EXPECT_TRUE(holds(moments.variance, {2}, {1, 4}));
}

TEST(BatchNorm, SixteenBitInputsKeepFloat32Statistics) {
  // The variance is beyond float16.
  const Tensor x = astype(asarray({-1000, 1000}, {2, 1}), DType::float16);
  const Moments moments = channel_moments(x);
  EXPECT_TRUE(same_bits(moments.variance, asarray({1e6F})));
  EXPECT_TRUE(same_bits(batch_norm(x, moments.mean, moments.variance, full({1}, 3.0), ones({1})),
                        astype(asarray({-2, 4}, {2, 1}), DType::float16)));
}

TEST(BatchNorm, OperandsThatDoNotSuitTheInputAreNamed) {
  const Tensor x = zeros({2, 3, 4});
  const Tensor three = ones({3});
  EXPECT_TRUE(raises<ValueError>([&] { batch_norm(x, three, three, ones({4}), three); },
                                 {"batch_norm", "gamma", "(4,)", "3 channels"}));
  EXPECT_TRUE(raises<ValueError>([&] { batch_norm(x, {}, three, three, three); }, {"the mean"}));
  EXPECT_TRUE(raises<ValueError>([&] { batch_norm(x, three, three, {}, {}, -1); }, {"epsilon"}));
  EXPECT_TRUE(raises<ValueError>([&] { channel_moments(three); }, {"channel_moments", "(3,)"}));
  EXPECT_TRUE(raises<TypeError>([&] { channel_moments(astype(x, DType::uint8)); }, {"uint8"}));
}

}  // namespace
}  // namespace glueball::testing
