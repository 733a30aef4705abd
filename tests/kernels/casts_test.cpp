#include <gtest/gtest.h>

#include <random>

#include "loop_harness.h"
#include "support/machines.h"

namespace glueball::testing {
namespace {

Real expected_cast(Real value, DType from, DType to) {
  if (to == DType::boolean) {
    return value != 0;
  }
  if (is_floating(to)) {
    return round_to(value, to);
  }
  if (is_floating(from)) {
    const Real span = std::ldexp(Real{1}, static_cast<int>(8 * size_of(to)));
    const Real lowest = is_unsigned(to) ? 0 : -span / 2;
    value = std::isnan(value) ? 0 : std::clamp(std::trunc(value), lowest, lowest + span - 1);
  }
  return decode(encode(value, to), to);
}

void expect_cast(const Column& values, DType from, DType to) {
  SCOPED_TRACE(std::string(to_string(from)) + " to " + std::string(to_string(to)));
  Reals expected(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    expected[i] = expected_cast(values[i], from, to);
  }
  for_each_target([&](const SimdTarget&) {
    const Column actual = run_loop(kernels::find_cast(from, to), to, {values});
    for (std::size_t i = 0; i < values.size(); ++i) {
      ASSERT_PRED2(identical, actual[i], expected[i]) << "from " << std::hexfloat << values[i];
    }
  });
}

// The element of `dtype` nearest to each of `values`, with the one on either side.
Column with_neighbours(const Reals& values, DType dtype) {
  Column column(dtype, 3 * values.size());
  for (std::size_t i = 0; i < column.size(); ++i) {
    const Real nearest = expected_cast(values[i / 3], DType::float64, dtype);
    column.set_bits(i, encode(nearest, dtype) + i % 3 - 1);
  }
  return column;
}

TEST(Casts, ConvertSpecialAndRandomValuesBetweenAllDtypes) {
  std::mt19937_64 bits(1);
  for (const DType from : all_dtypes) {
    Column random(from, 500);
    for (std::size_t i = 0; i < random.size(); ++i) {
      random.set_bits(i, from == DType::boolean ? bits() % 2 : bits() >> i % 2 * (bits() % 64));
    }
    for (const DType to : all_dtypes) {
      expect_cast({from, special_values(from)}, from, to);
      expect_cast(random, from, to);
    }
  }
}

TEST(Casts, AreRightAroundTheLimitsOfTheResult) {
  for (const DType from : all_dtypes) {
    for (const DType to : all_dtypes) {
      if (from != DType::boolean) {
        expect_cast(with_neighbours(special_values(to), from), from, to);
      }
    }
  }
}

TEST(Casts, WidenEverySixteenBitFloat) {
  for (const DType half : {DType::float16, DType::bfloat16}) {
    Column all(half, 65536);
    for (std::size_t i = 0; i < all.size(); ++i) {
      all.set_bits(i, i);
    }
    expect_cast(all, half, DType::float32);
    expect_cast(all, half, half == DType::float16 ? DType::bfloat16 : DType::float16);
  }
}

TEST(Casts, RoundOnceAroundEverySixteenBitFloatAndEveryTie) {
  for (const DType half : {DType::float16, DType::bfloat16}) {
    Reals values;
    Reals ties;
    for (std::uint64_t bits = 0; bits < 65536; ++bits) {
      const Real value = decode(bits, half);
      values.push_back(value);
      if (std::isfinite(value)) {
        ties.push_back(value + std::copysign(ulp_of(value, half) / 2, value));
      }
    }
    expect_cast(with_neighbours(values, DType::float32), DType::float32, half);
    for (const DType from : {DType::float32, DType::float64, DType::int64}) {
      expect_cast(with_neighbours(ties, from), from, half);
    }
  }
}

TEST(Casts, RoundWideIntegersOnceAroundTies) {
  for (const DType from : {DType::int32, DType::uint32, DType::int64, DType::uint64}) {
    for (const DType to : {DType::bfloat16, DType::float32, DType::float64}) {
      Reals ties;
      for (int exponent = 0; exponent < 64; ++exponent) {
        const Real power = std::ldexp(Real{1}, exponent);
        const Real half = ulp_of(power, to) / 2;
        ties.insert(ties.end(), {power + half, power + 3 * half, -power - half, -power - 3 * half});
      }
      expect_cast(with_neighbours(ties, from), from, to);
    }
  }
}

TEST(Casts, KeepANanWhateverItsPayload) {
  const std::array<std::uint32_t, 4> payloads = {0x7f800001, 0x7fffffff, 0xff800001, 0xffffffff};
  Column nans(DType::float32, payloads.size());
  for (std::size_t i = 0; i < payloads.size(); ++i) {
    nans.set_bits(i, payloads[i]);
  }
  for (const DType to : all_dtypes) {
    expect_cast(nans, DType::float32, to);
  }
}

}  // namespace
}  // namespace glueball::testing
