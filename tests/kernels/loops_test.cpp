#include <gtest/gtest.h>

#include <random>
#include <utility>

#include "accuracy.h"
#include "support/machines.h"

namespace glueball::testing {
namespace {

using kernels::find_cast;
using kernels::find_loop;
using kernels::granule;
using Integer = __int128_t;

bool between(Opcode opcode, Opcode first, Opcode last) { return opcode >= first && opcode <= last; }

bool is_comparison(Opcode opcode) { return between(opcode, Opcode::equal, Opcode::less_equal); }

DType result_dtype(Opcode opcode, DType dtype) {
  const bool classifies = between(opcode, Opcode::isnan, Opcode::signbit);
  return is_comparison(opcode) || classifies ? DType::boolean : dtype;
}

bool is_promised(Opcode opcode, DType dtype) {
  const bool is_logic = between(opcode, Opcode::bitwise_invert, Opcode::bitwise_xor);
  if (is_half(dtype)) {
    return opcode == Opcode::select;
  }
  if (dtype == DType::boolean) {
    return between(opcode, Opcode::maximum, Opcode::select) || is_logic;
  }
  if (is_integer(dtype)) {
    return opcode <= Opcode::shift_right;
  }
  return !between(opcode, Opcode::bitwise_invert, Opcode::shift_right);
}

void for_each_opcode_and_dtype(FunctionRef<void(Opcode, DType)> check) {
  for (int number = 0; number <= static_cast<int>(Opcode::sigmoid); ++number) {
    for (const DType dtype : all_dtypes) {
      SCOPED_TRACE("opcode " + std::to_string(number) + " on " + std::string(to_string(dtype)));
      check(static_cast<Opcode>(number), dtype);
    }
  }
}

Reals random_values(DType dtype, std::size_t count, std::uint64_t seed) {
  std::mt19937_64 bits(seed);
  Reals values(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Real moderate = static_cast<Real>(bits() % 20'000) / 100 - 100;
    if (dtype == DType::boolean) {
      values[i] = bits() % 2;
    } else if (i % 2 == 0) {
      values[i] = decode(bits(), dtype);
    } else {
      values[i] =
          is_floating(dtype) ? round_to(moderate, dtype) : decode(encode(moderate, dtype), dtype);
    }
  }
  return values;
}

Arguments special_and_random_pairs(DType dtype) {
  Arguments arguments = all_pairs(special_values(dtype));
  const Reals first = random_values(dtype, 300, 1);
  const Reals second = random_values(dtype, 300, 2);
  for (std::size_t i = 0; i < first.size(); ++i) {
    arguments.add(first[i], second[i]);
  }
  return arguments;
}

void expect_loop(Opcode opcode, DType dtype, const std::vector<Column>& operands,
                 FunctionRef<Real(std::size_t)> expected) {
  const Column actual = run_loop(find_loop(opcode, dtype), result_dtype(opcode, dtype), operands);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    ASSERT_PRED2(identical, actual[i], expected(i)) << operands[0][i] << ", " << operands[1][i];
  }
}

bool compare(Opcode opcode, Real a, Real b) {
  switch (opcode) {
    case Opcode::equal:
      return a == b;
    case Opcode::not_equal:
      return a != b;
    case Opcode::less:
      return a < b;
    default:
      return a <= b;
  }
}

Integer floor_quotient(Integer a, Integer b) {
  const Integer truncated = a / b;
  return truncated - ((b > 0 ? truncated * b > a : truncated * b < a) ? 1 : 0);
}

std::uint64_t wrapped_power(std::uint64_t base, Integer exponent) {
  if (exponent == 0) {
    return 1;
  }
  const std::uint64_t root = wrapped_power(base, exponent / 2);
  return root * root * (exponent % 2 == 0 ? 1 : base);
}

// The result before it wraps.
Integer integer_result(Opcode opcode, Integer a, Integer b) {
  const Integer power_of_two = Integer{1} << (b < 0 || b > 64 ? 64 : b);
  switch (opcode) {
    case Opcode::negative:
      return -a;
    case Opcode::abs:
      return std::max(a, -a);
    case Opcode::sign:
      return std::clamp<Integer>(a, -1, 1);
    case Opcode::add:
      return a + b;
    case Opcode::subtract:
      return a - b;
    case Opcode::multiply:
      return static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
    case Opcode::floor_divide:
      return b == 0 ? 0 : floor_quotient(a, b);
    case Opcode::remainder:
      return b == 0 ? 0 : a - b * floor_quotient(a, b);
    case Opcode::pow:
      return b < 0 && a != 1 && a != -1 ? 0 : wrapped_power(a, b);
    case Opcode::maximum:
      return std::max(a, b);
    case Opcode::minimum:
      return std::min(a, b);
    case Opcode::bitwise_invert:
      return -1 - a;
    case Opcode::bitwise_and:
      return a & b;
    case Opcode::bitwise_or:
      return a | b;
    case Opcode::bitwise_xor:
      return a ^ b;
    case Opcode::shift_left:
      return integer_result(Opcode::multiply, a, power_of_two);
    case Opcode::shift_right:
      return floor_quotient(a, power_of_two);
    default:
      return compare(opcode, a, b);
  }
}

template <class T>
Real float_result(Opcode opcode, T a, T b) {
  const bool unordered = std::isunordered(a, b);
  const bool a_is_lower = a < b || (a == b && std::signbit(a));
  switch (opcode) {
    case Opcode::negative:
      return -a;
    case Opcode::abs:
      return std::abs(a);
    case Opcode::sign:
      return std::isnan(a) ? a : (a > 0) - (a < 0);
    case Opcode::add:
      return a + b;
    case Opcode::subtract:
      return a - b;
    case Opcode::multiply:
      return a * b;
    case Opcode::maximum:
      return unordered ? real_nan : a_is_lower ? b : a;
    case Opcode::minimum:
      return unordered ? real_nan : a_is_lower ? a : b;
    case Opcode::isnan:
      return std::isnan(a);
    case Opcode::isinf:
      return std::isinf(a);
    case Opcode::isfinite:
      return std::isfinite(a);
    case Opcode::signbit:
      return std::signbit(a);
    case Opcode::divide:
      return a / b;
    case Opcode::sqrt:
      return std::sqrt(a);
    case Opcode::floor:
      return std::floor(a);
    case Opcode::ceil:
      return std::ceil(a);
    case Opcode::trunc:
      return std::trunc(a);
    case Opcode::round:
      return std::nearbyint(a);
    case Opcode::copysign:
      return std::copysign(a, b);
    case Opcode::nextafter:
      return std::nextafter(a, b);
    case Opcode::relu:
      return float_result(Opcode::maximum, a, T{0});
    case Opcode::keep_positive:
      return b > 0 ? a : 0;
    default:
      return compare(opcode, a, b);
  }
}

Real exact_result(Opcode opcode, DType dtype, Real a, Real b) {
  if (is_floating(dtype)) {
    return dtype == DType::float32 ? float_result<float>(opcode, a, b)
                                   : float_result<double>(opcode, a, b);
  }
  const auto bits = static_cast<std::uint64_t>(integer_result(opcode, a, b));
  return dtype == DType::boolean ? bits % 2 : decode(bits, result_dtype(opcode, dtype));
}

TEST(Loops, ExistForJustThePromisedDtypes) {
  for_each_target([](const SimdTarget&) {
    for_each_opcode_and_dtype([](Opcode opcode, DType dtype) {
      EXPECT_EQ(find_loop(opcode, dtype) != nullptr, is_promised(opcode, dtype));
    });
  });
}

TEST(Loops, ThatAreExactAgreeWithScalarArithmetic) {
  for_each_opcode_and_dtype([](Opcode opcode, DType dtype) {
    const bool has_own_test =
        opcode == Opcode::select || opcode == Opcode::multiply_add || opcode >= Opcode::exp ||
        (is_floating(dtype) && between(opcode, Opcode::floor_divide, Opcode::pow));
    if (has_own_test || !is_promised(opcode, dtype)) {
      return;
    }
    const Arguments arguments = special_and_random_pairs(dtype);
    const std::vector<Column> operands = arguments.columns(dtype);
    for_each_target([&](const SimdTarget&) {
      expect_loop(opcode, dtype, operands, [&](std::size_t i) {
        return exact_result(opcode, dtype, arguments.first[i], arguments.second[i]);
      });
    });
  });
}

TEST(Loops, DivideFloatsWithRemainderAsNumPyDoes) {
  struct Case {
    Real a, b, quotient, remainder;
  };
  constexpr Real inf = real_infinity;
  constexpr Real nan = real_nan;
  // 1 / tenth rounds up to 10 in float32.
  constexpr Real tenth = 0.1F;
  const std::vector<Case> cases = {
      {7.5, 2, 3, 1.5},   {-7.5, 2, -4, 0.5}, {7.5, -2, -4, -0.5},   {-7.5, -2, 3, -1.5},
      {-6, 3, -2, 0},     {6, -3, -2, -0.0},  {0, -3, -0.0, -0.0},   {-0.0, 3, -0.0, 0},
      {-1, -3, 0, -1},    {1, 0, inf, nan},   {1, -0.0, -inf, nan},  {0, 0, nan, nan},
      {1, inf, 0, 1},     {-1, inf, -1, inf}, {1, -inf, -1, -inf},   {inf, 2, nan, nan},
      {nan, 2, nan, nan}, {2, nan, nan, nan}, {-0x1p-100, 1, -1, 1}, {1, tenth, 9, 1 - 9 * tenth}};
  Arguments arguments;
  for (const Case& one : cases) {
    arguments.add(one.a, one.b);
  }
  for (const DType dtype : {DType::float32, DType::float64}) {
    const std::vector<Column> operands = arguments.columns(dtype);
    expect_loop(Opcode::floor_divide, dtype, operands,
                [&](std::size_t i) { return cases[i].quotient; });
    expect_loop(Opcode::remainder, dtype, operands,
                [&](std::size_t i) { return cases[i].remainder; });
  }
}

TEST(Loops, SelectAmongElementsOfEveryDtype) {
  for (const DType dtype : all_dtypes) {
    const Arguments arguments = special_and_random_pairs(dtype);
    const Reals condition = random_values(DType::boolean, arguments.first.size(), 3);
    const std::vector<Column> operands = {
        {DType::boolean, condition}, {dtype, arguments.first}, {dtype, arguments.second}};
    for_each_target([&](const SimdTarget&) {
      expect_loop(Opcode::select, dtype, operands, [&](std::size_t i) {
        return condition[i] != 0 ? arguments.first[i] : arguments.second[i];
      });
    });
  }
}

template <class T>
void expect_multiply_add(const SimdTarget& target) {
  constexpr DType dtype = dtype_of<T>();
  std::vector<Column> operands = special_and_random_pairs(dtype).columns(dtype);
  operands.emplace_back(dtype, random_values(dtype, operands[0].size(), 3));
  expect_loop(Opcode::multiply_add, dtype, operands, [&](std::size_t i) -> Real {
    const T a = operands[0][i];
    const T b = operands[1][i];
    const T c = operands[2][i];
    return target.fused_multiply_add ? std::fma(a, b, c) : a * b + c;
  });
}

TEST(Loops, FuseMultiplyAddJustWhereTheTargetCan) {
  for_each_target(&expect_multiply_add<float>);
  for_each_target(&expect_multiply_add<double>);
}

void expect_identical(const Column& actual, const Column& expected) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    ASSERT_PRED2(identical, actual[i], expected[i]) << "at " << i;
  }
}

// Each operand in turn is given as uniform, and each is overwritten by the result if that fits.
void expect_any_layout(kernels::Loop loop, DType result, const std::array<DType, 3>& dtypes) {
  constexpr std::size_t size = 3 * granule;
  for (std::size_t which = 0; which < dtypes.size(); ++which) {
    std::vector<Column> operands;
    std::vector<kernels::Source> sources;
    operands.reserve(dtypes.size());
    for (std::size_t i = 0; i < dtypes.size(); ++i) {
      const Reals values = random_values(dtypes[i], size, i);
      operands.emplace_back(dtypes[i], i == which ? Reals(size, values[1]) : values);
      sources.push_back(operands.back().source());
    }
    const Column expected = run_loop(loop, result, operands);
    const Column uniform(dtypes[which], Reals(granule, operands[which][0]));
    Column separate(result, size);
    const kernels::Source dense = std::exchange(sources[which], {uniform.source().data, 0});
    loop(separate.data(), sources.data(), separate.granules());
    sources[which] = dense;
    expect_identical(separate, expected);
    const std::size_t other = (which + 1) % dtypes.size();
    if (size_of(dtypes[other]) == size_of(result)) {
      Column shared(result, size);
      std::memcpy(shared.data(), operands[other].data(), size * size_of(result));
      sources[other] = shared.source();
      loop(shared.data(), sources.data(), shared.granules());
      expect_identical(shared, expected);
    }
  }
}

TEST(Loops, TakeUniformOperandsAndWorkInPlace) {
  for_each_target([](const SimdTarget&) {
    for_each_opcode_and_dtype([](Opcode opcode, DType dtype) {
      if (is_promised(opcode, dtype)) {
        const DType first = opcode == Opcode::select ? DType::boolean : dtype;
        expect_any_layout(find_loop(opcode, dtype), result_dtype(opcode, dtype),
                          {first, dtype, dtype});
      }
    });
    for (const DType from : all_dtypes) {
      for (const DType to : all_dtypes) {
        expect_any_layout(find_cast(from, to), to, {from, from, from});
      }
    }
  });
}

}  // namespace
}  // namespace glueball::testing
