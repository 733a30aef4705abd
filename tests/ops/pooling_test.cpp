#include "glueball/ops/pooling.h"

#include <gtest/gtest.h>

#include "glueball/engine/value.h"
#include "glueball/ops/creation.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

TEST(Pooling, ResultsAreChannelsLast) {
  const Tensor y = max_pool(zeros({2, 3, 4, 4}), {.size = {2}});
  EXPECT_TRUE(engine::layout_of(y).is_dense(engine::Order::channels_last));
}

TEST(Pooling, AnAverageCountsThePaddingButNotTheOverhang) {
  // The windows are (0, 6, 12), (12, 18, 24) and (24, 0).
  const Tensor x = asarray({6.F, 12.F, 18.F, 24.F}, {1, 1, 4});
  PoolOptions options = {.size = {3}, .stride = {2}, .padding = {1}, .ceil_mode = true};
  EXPECT_TRUE(holds(average_pool(x, options), {1, 1, 3}, {6, 18, 12}));
  options.count_include_pad = false;
  EXPECT_TRUE(holds(average_pool(x, options), {1, 1, 3}, {9, 18, 24}));
}

TEST(Pooling, OptionsThatDoNotSuitTheInputAreNamed) {
  const Tensor x = zeros({1, 2, 4, 4});
  const auto refuses = [&](const PoolOptions& options, std::string_view fragment) {
    return raises<ValueError>([&] { max_pool(x, options); }, {"max_pool", fragment});
  };
  EXPECT_TRUE(refuses({}, "size is missing"));
  EXPECT_TRUE(refuses({.size = {2, 2, 2}}, "size (2, 2, 2)"));
  EXPECT_TRUE(refuses({.size = {2}, .stride = {0}}, "stride (0,)"));
  EXPECT_TRUE(refuses({.size = {2}, .padding = {-1}}, "padding (-1,)"));
  EXPECT_TRUE(refuses({.size = {2}, .padding = {2}}, "padding 2 must be less"));
  EXPECT_TRUE(refuses({.size = {2}, .dilation = {INT64_MAX}}, "dilation"));
  EXPECT_TRUE(refuses({.size = {3}, .dilation = {2}}, "spans 5"));
  EXPECT_TRUE(raises<ValueError>([] { average_pool(zeros({4, 4}), {.size = {2}}); }, {"(4, 4)"}));
  EXPECT_TRUE(
      raises<TypeError>([&] { max_pool(astype(x, DType::int32), {.size = {2}}); }, {"int32"}));
}

}  // namespace
}  // namespace glueball::testing
