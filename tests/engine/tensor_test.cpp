#include <gtest/gtest.h>

#include <cfenv>
#include <cmath>
#include <numeric>
#include <random>

#include "glueball/engine/value.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

const std::byte* address(const Tensor& x) { return engine::read(x); }

TEST(Tensor, HoldsACopyOfItsElements) {
  std::vector<float> elements = {1, 2, 3, 4, 5, 6};
  const Tensor x = asarray(elements, {2, 3});
  elements[0] = 9;
  EXPECT_EQ(x.dtype(), DType::float32);
  EXPECT_EQ(x.size(-1), 3);
  EXPECT_EQ(x.size(), 6);
  EXPECT_TRUE(holds(x, {2, 3}, {1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(asarray(2.75).item<int>(), 2);
  EXPECT_EQ(asarray({0, 7}).to_vector<bool>(), (std::vector<bool>{false, true}));
}

TEST(Tensor, AnyNonzeroByteIsTrue) {
  const std::array<std::uint8_t, 3> bytes = {0, 2, 255};
  EXPECT_TRUE(holds(~Tensor::from_bytes(bytes.data(), {3}, DType::boolean), {3}, {1, 0, 0}));
}

TEST(Tensor, AnUpdateIsNeverSeenThroughAnotherHandle) {
  Tensor x = asarray({2.F, 3.F});
  const Tensor copy = x;
  Tensor view = reshape(x, {2, 1});
  x += 1;
  view *= view;
  EXPECT_TRUE(holds(x, {2}, {3, 4}));
  EXPECT_TRUE(holds(copy, {2}, {2, 3}));
  EXPECT_TRUE(holds(view, {2, 1}, {4, 9}));
  static_assert(!std::is_assignable_v<Tensor, Tensor>, "`x[0] = v` would be lost");
}

TEST(Tensor, ASoleOwnerIsUpdatedInPlace) {
  Tensor x = ones({1000});
  const std::byte* before = address(x);
  x *= 3;
  EXPECT_EQ(address(x), before);
  EXPECT_TRUE(holds(x, {1000}, std::vector<double>(1000, 3)));
}

TEST(Tensor, AnUpdateKeepsShapeAndDtypeOrRaises) {
  Tensor x = asarray({1, 2});
  EXPECT_TRUE(raises<TypeError>([&] { x += 0.5; }, {"add", "int32"}));
  EXPECT_TRUE(raises<TypeError>([&] { x /= 2; }, {"divide", "int32"}));
  EXPECT_TRUE(raises<ValueError>([&] { x += ones({3, 2}, DType::int32); }, {"(3, 2)", "(2,)"}));
  EXPECT_TRUE(holds(x, {2}, {1, 2}));
}

TEST(Tensor, NumbersAreWeaklyTyped) {
  const Tensor bytes = ones({1}, DType::uint8);
  EXPECT_EQ((bytes + 255).dtype(), DType::uint8);
  EXPECT_EQ((bytes + 255).item<int>(), 0);
  EXPECT_EQ((bytes * 0.5).dtype(), DType::float32);
  EXPECT_EQ((ones({1}, DType::boolean) + 1).dtype(), DType::int64);
  EXPECT_EQ((ones({1}, DType::float16) * 0.1).dtype(), DType::float16);
  EXPECT_EQ((ones({1}, DType::float64) * 0.1).item<double>(), 0.1);
  EXPECT_TRUE((bytes < 300).item<bool>());
  EXPECT_TRUE(raises<ValueError>([&] { bytes + 256; }, {"add", "256", "uint8"}));
  EXPECT_TRUE(raises<ValueError>([&] { bytes + -1; }, {"-1", "uint8"}));
  EXPECT_TRUE(raises<ValueError>([] { full({1}, 128, DType::int8); }, {"128", "int8"}));
  EXPECT_EQ(full({1}, -128, DType::int8).item<int>(), -128);
}

TEST(Tensor, DtypesPromoteAsDocumented) {
  EXPECT_EQ(promote_types(DType::uint8, DType::int8), DType::int16);
  EXPECT_EQ(promote_types(DType::uint16, DType::int64), DType::int64);
  EXPECT_EQ(promote_types(DType::uint64, DType::int8), DType::float64);
  EXPECT_EQ(promote_types(DType::int64, DType::float16), DType::float16);
  EXPECT_EQ(promote_types(DType::bfloat16, DType::float16), DType::float32);
  EXPECT_EQ(promote_types(DType::boolean, DType::uint32), DType::uint32);
}

TEST(Tensor, SizesDivideAsInPython) {
  EXPECT_EQ(Size(-7) / 2, -4);
  EXPECT_EQ(Size(-7) % 2, 1);
  static_assert(std::same_as<decltype(2 * Size(3) + 1), Size>);
  EXPECT_TRUE(raises<ValueError>([] { Size(1) / 0; }, {"zero"}));
}

TEST(Tensor, MistakesRaiseErrorsThatNameThem) {
  EXPECT_TRUE(raises<ValueError>([] { ones({2, 3}) + ones({4}); }, {"add", "(2, 3)", "(4,)"}));
  EXPECT_TRUE(raises<ValueError>([] { reshape(ones({2, 3}), {4, -1}); }, {"(2, 3)", "(4, -1)"}));
  EXPECT_TRUE(raises<ValueError>([] { asarray({1, 2, 3}, {2, 2}); }, {"(2, 2)", "3 were given"}));
  EXPECT_TRUE(raises<ValueError>([] { ones({2}).item<float>(); }, {"item", "(2,)"}));
  EXPECT_TRUE(raises<ValueError>([] { ones({2, -1}); }, {"negative"}));
  EXPECT_TRUE(raises<ValueError>([] { ones({1 << 30, 1 << 30, 1 << 30}); }, {"more than"}));
  EXPECT_TRUE(raises<ValueError>([] { Tensor() + 1; }, {"add", "undefined"}));
  EXPECT_TRUE(raises<ValueError>([] { arange(0, 1, 0); }, {"step"}));
  EXPECT_TRUE(raises<IndexError>([] { ones({2}).size(1); }, {"axis 1", "rank 1"}));
  EXPECT_TRUE(raises<TypeError>([] { ones({2}) & 1; }, {"bitwise_and", "float32"}));
  EXPECT_TRUE(raises<TypeError>([] { parse_dtype("complex64"); }, {"complex64", "float32"}));
}

TEST(Tensor, ReshapingAnyViewKeepsRowMajorOrder) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    Dims factors = {1, 2, 2, 3, 4};
    std::shuffle(factors.begin(), factors.end(), random);
    Dims axes = {0, 1, 2, 3, 4};
    std::swap(axes[random() % 5], axes[random() % 5]);
    const Tensor view = permute_dims(sample(factors, trial), axes);
    std::shuffle(factors.begin(), factors.end(), random);
    const Dims dims = {factors[0] * factors[1], factors[2], factors[3] * factors[4]};
    EXPECT_TRUE(holds(reshape(view, dims), dims, view.to_vector<double>()));
  }
}

TEST(Tensor, TheCallersRoundingModeChangesNothing) {
  const Tensor x = sample({100}, 1);
  const Tensor expected = x / 3;
  std::fesetround(FE_UPWARD);
  const Tensor result = x / 3;
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(same_bits(result, expected));
}

TEST(Tensor, NextAfterVisitsEach16BitFloatInTurn) {
  for (const auto& [dtype, infinity] :
       {std::pair{DType::float16, 0x7c00}, {DType::bfloat16, 0x7f80}}) {
    std::vector<std::uint16_t> bits(infinity + 1);
    std::iota(bits.begin(), bits.end(), 0);
    const Tensor lower = Tensor::from_bytes(bits.data(), {infinity}, dtype);
    const Tensor upper = Tensor::from_bytes(bits.data() + 1, {infinity}, dtype);
    EXPECT_TRUE(same_bits(nextafter(lower, INFINITY), upper));
    EXPECT_TRUE(same_bits(nextafter(upper, -1), lower));
    EXPECT_TRUE(same_bits(nextafter(-upper, 0), -lower));
    EXPECT_TRUE(same_bits(nextafter(upper, upper), upper));
  }
}

}  // namespace
}  // namespace glueball::testing
