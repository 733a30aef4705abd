#include <gtest/gtest.h>

#include <optional>

#include "accuracy.h"
#include "support/machines.h"

namespace glueball::testing {
namespace {

constexpr std::array float_dtypes = {DType::float32, DType::float64};

void for_each_function(FunctionRef<void(const Approximation&, DType)> check) {
  for (const Approximation& function : approximations) {
    for (const DType dtype : float_dtypes) {
      SCOPED_TRACE(std::string(function.name) + " of " + std::string(to_string(dtype)));
      check(function, dtype);
    }
  }
}

void expect_within_bound(const Approximation& function, DType dtype, const Arguments& arguments) {
  const AccuracyCases cases(function, dtype, arguments);
  for_each_target([&](const SimdTarget&) {
    const WorstCase worst = cases.measure();
    EXPECT_LE(worst.error, function.bound) << std::hexfloat << worst.first << ", " << worst.second;
  });
}

Column run(Opcode opcode, DType dtype, const Arguments& arguments) {
  return run_loop(kernels::find_loop(opcode, dtype), dtype, arguments.columns(dtype));
}

void expect_exactly(Opcode opcode, DType dtype, const Arguments& arguments, const Reals& expected) {
  for_each_target([&](const SimdTarget&) {
    const Column actual = run(opcode, dtype, arguments);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      ASSERT_EQ(actual[i], expected[i]) << arguments.first[i] << ", " << arguments.second[i];
    }
  });
}

TEST(Transcendentals, StayWithinTheirBoundsOnASample) {
  for_each_function([](const Approximation& function, DType dtype) {
    expect_within_bound(function, dtype, ArgumentSampler(function, dtype).draw(10'000));
  });
}

TEST(Transcendentals, AreRightAtSpecialValues) {
  for_each_function([](const Approximation& function, DType dtype) {
    expect_within_bound(function, dtype, all_pairs(special_values(dtype)));
  });
}

TEST(Transcendentals, AreRightOnEitherSideOfOverflowUnderflowAndChangesOfMethod) {
  for_each_function([](const Approximation& function, DType dtype) {
    const Real overflow = (format_of(dtype).bias + 1) * std::numbers::ln2_v<Real>;
    const Real underflow = std::log(ulp_of(0, dtype) / 2);
    Arguments arguments;
    for (const Real edge : Reals{overflow, overflow + std::numbers::ln2, underflow, 0.5, 0.625, 1,
                                 4, 6, 10.25, 20, 27.5, 44, 0x1p20, 0x1p60}) {
      for (int step = -3; step <= 3; ++step) {
        const Real x = round_to(edge + step * ulp_of(edge, dtype), dtype);
        arguments.add(x, 1);
        arguments.add(-x, 1);
      }
    }
    expect_within_bound(function, dtype, arguments);
  });
}

TEST(Transcendentals, KeepTheirDigitsAtTheDoubleNearestToAMultipleOfHalfPi) {
  for (const Approximation& function : approximations) {
    expect_within_bound(function, DType::float64, all_pairs({6381956970095103 * 0x1p797}));
  }
}

TEST(Transcendentals, GiveTheSameBitsOnEveryTargetWithFusedMultiplyAddAndInEveryLane) {
  for_each_function([](const Approximation& function, DType dtype) {
    const Arguments arguments = ArgumentSampler(function, dtype).draw(1000);
    // Each case alone in its granule, so that it has no neighbours but itself.
    Arguments repeated;
    for (std::size_t i = 0; i < arguments.first.size() * kernels::granule; ++i) {
      repeated.add(arguments.first[i / kernels::granule], arguments.second[i / kernels::granule]);
    }
    std::array<std::optional<Column>, 2> first_by_fusion;
    for_each_target([&](const SimdTarget& target) {
      std::optional<Column>& first = first_by_fusion[target.fused_multiply_add ? 1 : 0];
      if (!first) {
        first = run(function.opcode, dtype, repeated);
      }
      const Column mixed = run(function.opcode, dtype, arguments);
      for (std::size_t i = 0; i < mixed.size(); ++i) {
        ASSERT_PRED2(identical, mixed[i], (*first)[i * kernels::granule]) << arguments.first[i];
      }
    });
  });
}

TEST(Transcendentals, PowersOfWholeNumbersAreExactWhileTheyFit) {
  for (const DType dtype : float_dtypes) {
    Arguments arguments;
    Reals powers;
    for (int base = -1000; base <= 1000; ++base) {
      Real power = 1;
      for (int exponent = 0; exponent < 64 && round_to(power, dtype) == power; ++exponent) {
        arguments.add(base, exponent);
        powers.push_back(power);
        power *= base;
      }
    }
    expect_exactly(Opcode::pow, dtype, arguments, powers);
  }
}

TEST(Transcendentals, LogarithmsOfPowersOfTheirBaseAreWhole) {
  for (const DType dtype : float_dtypes) {
    for (const int base : {2, 10}) {
      Arguments arguments;
      Reals exponents;
      // NOLINTNEXTLINE(bugprone-float-loop-counter): it ends at the first inexact power.
      for (Real power = 1; round_to(power, dtype) == power; power *= base) {
        exponents.push_back(arguments.first.size());
        arguments.add(power, 0);
      }
      expect_exactly(base == 2 ? Opcode::log2 : Opcode::log10, dtype, arguments, exponents);
    }
  }
}

}  // namespace
}  // namespace glueball::testing
