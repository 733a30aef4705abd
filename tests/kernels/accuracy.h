// Measures the error of the approximating loops against the C library's long double functions.

#pragma once

#include <array>
#include <cmath>
#include <numbers>
#include <random>

#include "loop_harness.h"

namespace glueball::testing {

using kernels::Opcode;

/// A loop that approximates, and what it is held to.
struct Approximation {
  const char* name;
  Opcode opcode;
  Real (*reference)(Real, Real);
  /// An interval that is sampled densely, besides the whole range.
  double low;
  double high;
  /// The largest error allowed, in ulp, for any dtype and target.
  double bound;
};

/// A function of one argument, in the shape of one of two.
template <Real (*Function)(Real)>
Real of_first(Real a, Real /*unused*/) {
  return Function(a);
}

inline Real sigmoid_reference(Real x) { return 1 / (1 + std::exp(-x)); }

// On x86, glibc's powl gives infinity for -infinity to the power -2^63, where its pow gives 0.
inline Real pow_reference(Real a, Real b) { return std::pow(b == -0x1p63L ? std::abs(a) : a, b); }

inline Real logaddexp_reference(Real a, Real b) {
  return std::max(a, b) + std::log1p(std::exp(a == b ? 0 : -std::abs(a - b)));
}

/// Every loop that approximates.
inline constexpr auto approximations = std::to_array<Approximation>({
    {"exp", Opcode::exp, of_first<::expl>, -110, 90, 1},
    {"expm1", Opcode::expm1, of_first<::expm1l>, -3, 3, 1.5},
    {"log", Opcode::log, of_first<::logl>, 0, 4, 1},
    {"log1p", Opcode::log1p, of_first<::log1pl>, -1, 3, 1},
    {"log2", Opcode::log2, of_first<::log2l>, 0, 4, 1},
    {"log10", Opcode::log10, of_first<::log10l>, 0, 4, 1},
    {"sin", Opcode::sin, of_first<::sinl>, -1000000, 2000000, 1},
    {"cos", Opcode::cos, of_first<::cosl>, -1000000, 2000000, 1},
    {"tan", Opcode::tan, of_first<::tanl>, -1000000, 2000000, 1},
    {"asin", Opcode::asin, of_first<::asinl>, -1, 1, 1.5},
    {"acos", Opcode::acos, of_first<::acosl>, -1, 1, 1.5},
    {"atan", Opcode::atan, of_first<::atanl>, -3, 3, 2},
    {"sinh", Opcode::sinh, of_first<::sinhl>, -5, 5, 2},
    {"cosh", Opcode::cosh, of_first<::coshl>, -5, 5, 2},
    {"tanh", Opcode::tanh, of_first<::tanhl>, -2, 2, 1.5},
    {"asinh", Opcode::asinh, of_first<::asinhl>, -3, 3, 2},
    {"acosh", Opcode::acosh, of_first<::acoshl>, 1, 3, 2.5},
    {"atanh", Opcode::atanh, of_first<::atanhl>, -1, 1, 2},
    {"erf", Opcode::erf, of_first<::erfl>, -6, 6, 1.5},
    {"erfc", Opcode::erfc, of_first<::erfcl>, -2, 28, 3},
    {"sigmoid", Opcode::sigmoid, of_first<sigmoid_reference>, -20, 20, 2},
    {"pow", Opcode::pow, pow_reference, 0, 4, 1},
    {"atan2", Opcode::atan2, ::atan2l, -3, 3, 2},
    {"hypot", Opcode::hypot, ::hypotl, -3, 3, 1.5},
    {"logaddexp", Opcode::logaddexp, logaddexp_reference, -10, 10, 4},
});

/// Draws arguments, from each of several distributions that find different faults.
class ArgumentSampler {
 public:
  ArgumentSampler(const Approximation& function, DType dtype)
      : function_(function), dtype_(dtype) {}

  /// The next `count` cases.
  Arguments draw(std::size_t count) {
    Arguments arguments;
    for (std::size_t i = 0; i < count; ++i) {
      const Real a = round_to(draw_one(), dtype_);
      // Independent operands would seldom give a power that is huge or tiny, yet finite.
      const bool aimed = function_.opcode == Opcode::pow && i % 2 == 0;
      arguments.add(a, round_to(aimed ? exponent_of_e() / std::log(a) : draw_one(), dtype_));
    }
    return arguments;
  }

 private:
  Real uniform(Real low, Real high) { return low + (high - low) * (bits_() * 0x1p-64L); }
  Real either_sign(Real x) { return bits_() % 2 == 0 ? x : -x; }
  Real power_of_two(int low, int high) {
    return std::ldexp(uniform(1, 2), low + static_cast<int>(bits_() % (high - low)));
  }
  Real exponent_of_e() { return uniform(-0.83, 0.71) * format_of(dtype_).bias; }

  Real draw_one() {
    switch (bits_() % 8) {
      case 0:
        return decode(bits_(), dtype_);
      case 1:
        return exponent_of_e();
      case 2:
        return either_sign(1 + either_sign(power_of_two(-format_of(dtype_).mantissa_bits, 0)));
      case 3:
        return std::rint(power_of_two(0, 24)) * std::numbers::pi_v<Real> / 2;
      case 4:
        return either_sign(power_of_two(-30, 10));
      case 5:
        return either_sign(power_of_two(-3, 2));
      default:
        return uniform(function_.low, function_.high);
    }
  }

  Approximation function_;
  DType dtype_;
  std::mt19937_64 bits_{1};
};

/// The error of `actual` in units of `ulp`. A wrong NaN, infinity or sign of zero is infinite.
inline double error_in_ulp(Real actual, Real exact, Real ulp, DType dtype) {
  if (!std::isfinite(actual) || !std::isfinite(exact) || exact == 0) {
    return identical(actual, round_to(exact, dtype)) ? 0 : HUGE_VAL;
  }
  const bool wrong_zero = actual == 0 && std::signbit(actual) != std::signbit(exact);
  return wrong_zero ? HUGE_VAL : static_cast<double>(std::abs(actual - exact) / ulp);
}

/// The largest error among some cases, and where it is.
struct WorstCase {
  double error = 0;
  Real first = 0;
  Real second = 0;
};

/// Cases of one function, with their exact results.
class AccuracyCases {
 public:
  AccuracyCases(const Approximation& function, DType dtype, const Arguments& arguments)
      : opcode_(function.opcode), dtype_(dtype), operands_(arguments.columns(dtype)) {
    for (std::size_t i = 0; i < arguments.first.size(); ++i) {
      const Real a = arguments.first[i];
      const Real b = arguments.second[i];
      exact_.push_back(function.reference(a, b));
      // logaddexp adds to its larger operand, and the sum may cancel.
      const Real term = opcode_ == Opcode::logaddexp ? std::abs(std::max(a, b)) : 0;
      const Real size = std::max(std::abs(exact_.back()), term);
      ulps_.push_back(std::isfinite(size) ? ulp_of(size, dtype) : 1);
    }
  }

  /// The worst of them on the current target.
  WorstCase measure() const {
    const Column actual = run_loop(kernels::find_loop(opcode_, dtype_), dtype_, operands_);
    WorstCase worst;
    for (std::size_t i = 0; i < exact_.size(); ++i) {
      const double error = error_in_ulp(actual[i], exact_[i], ulps_[i], dtype_);
      if (error > worst.error) {
        worst = {error, operands_[0][i], operands_[1][i]};
      }
    }
    return worst;
  }

 private:
  Opcode opcode_;
  DType dtype_;
  std::vector<Column> operands_;
  Reals exact_;
  Reals ulps_;
};

}  // namespace glueball::testing
