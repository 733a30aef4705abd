#include <cmath>
#include <concepts>
#include <type_traits>

#include "glueball/kernels/elementwise/loop_table.h"
#include "glueball/kernels/elementwise/scalar_loop.h"

namespace glueball::kernels {
namespace {

// Arithmetic in this type wraps. A narrower one would be promoted to int, which overflows.
template <class T>
using Wrapping = std::common_type_t<unsigned, std::make_unsigned_t<T>>;

// Operators whose bits do not depend on the sign, so that two dtypes share each loop.
template <std::unsigned_integral T>
struct Modular {
  static T negative(T a) { return -Wrapping<T>{a}; }
  static T add(T a, T b) { return Wrapping<T>{a} + b; }
  static T subtract(T a, T b) { return Wrapping<T>{a} - b; }
  static T multiply(T a, T b) { return Wrapping<T>{a} * b; }
  static T bitwise_invert(T a) { return ~a; }
  static T bitwise_and(T a, T b) { return a & b; }
  static T bitwise_or(T a, T b) { return a | b; }
  static T bitwise_xor(T a, T b) { return a ^ b; }
  static T shift_left(T a, T count) { return count < 8 * sizeof(T) ? Wrapping<T>{a} << count : 0; }
  static Flag equal(T a, T b) { return a == b; }
  static Flag not_equal(T a, T b) { return a != b; }
};

template <std::integral T>
struct Integer {
  using Unsigned = std::make_unsigned_t<T>;

  static T maximum(T a, T b) { return a < b ? b : a; }
  static T minimum(T a, T b) { return a < b ? a : b; }
  static Flag less(T a, T b) { return a < b; }
  static Flag less_equal(T a, T b) { return a <= b; }
  static bool is_negative(T a) { return less(a, 0); }
  static bool is_minus_one(T a) { return std::is_signed_v<T> && a == static_cast<T>(-1); }
  static T abs(T a) { return is_negative(a) ? Modular<Unsigned>::negative(a) : a; }
  static T sign(T a) { return is_negative(a) ? -1 : a != 0; }

  // C++ rounds a quotient towards zero, and NumPy downwards.
  static bool was_rounded_up(T a, T b) { return a % b != 0 && is_negative(a) != is_negative(b); }

  // Dividing the lowest integer by -1 traps, as dividing by 0 does.
  static T floor_divide(T a, T b) {
    if (b == 0 || is_minus_one(b)) {
      return Modular<Unsigned>::multiply(a, b);
    }
    return a / b - was_rounded_up(a, b);
  }

  static T remainder(T a, T b) {
    if (b == 0 || is_minus_one(b)) {
      return 0;
    }
    return a % b + (was_rounded_up(a, b) ? b : 0);
  }

  // A negative power is a fraction, truncated to 0, unless the base is 1 or -1.
  static T pow(T base, T exponent) {
    if (is_negative(exponent) && abs(base) != 1) {
      return 0;
    }
    Unsigned power = 1;
    auto square = static_cast<Unsigned>(base);
    for (auto bits = static_cast<Unsigned>(exponent); bits != 0; bits >>= 1) {
      power = Modular<Unsigned>::multiply(power, (bits & 1) != 0 ? square : 1);
      square = Modular<Unsigned>::multiply(square, square);
    }
    return power;
  }

  static T shift_right(T a, Unsigned count) {
    if (count >= 8 * sizeof(T)) {
      return is_negative(a) ? -1 : 0;
    }
    return a >> count;
  }
};

// fmod and nextafter are exact, so every C library gives the same bits.
template <std::floating_point T>
struct Floating {
  static T nextafter(T a, T b) { return std::nextafter(a, b); }

  static bool was_rounded_up(T rest, T b) { return rest != 0 && (rest < 0) != (b < 0); }

  static T remainder(T a, T b) {
    const T rest = std::fmod(a, b);
    return std::copysign(was_rounded_up(rest, b) ? rest + b : rest, b);
  }

  // floor(a / b) would disagree with the remainder where the division rounds up to an integer.
  static T floor_divide(T a, T b) {
    if (b == 0) {
      return a / b;
    }
    const T rest = std::fmod(a, b);
    const T nearly_whole = (a - rest) / b - T(was_rounded_up(rest, b));
    const T below = std::floor(nearly_whole);
    return std::copysign(below + T(nearly_whole - below > T(0.5)), a / b);
  }
};

Flag logical_not(Flag a) { return a ^ 1; }

// What bools have in common with integers.
template <class T>
void add_ordering_and_logic(LoopTable& table, DType dtype) {
  using Bits = Modular<std::make_unsigned_t<T>>;
  table.loop(Opcode::maximum, dtype) = scalar_loop<Integer<T>::maximum>;
  table.loop(Opcode::minimum, dtype) = scalar_loop<Integer<T>::minimum>;
  table.loop(Opcode::equal, dtype) = scalar_loop<Bits::equal>;
  table.loop(Opcode::not_equal, dtype) = scalar_loop<Bits::not_equal>;
  table.loop(Opcode::less, dtype) = scalar_loop<Integer<T>::less>;
  table.loop(Opcode::less_equal, dtype) = scalar_loop<Integer<T>::less_equal>;
  table.loop(Opcode::bitwise_and, dtype) = scalar_loop<Bits::bitwise_and>;
  table.loop(Opcode::bitwise_or, dtype) = scalar_loop<Bits::bitwise_or>;
  table.loop(Opcode::bitwise_xor, dtype) = scalar_loop<Bits::bitwise_xor>;
}

template <class T>
void add_integer(LoopTable& table) {
  using Bits = Modular<std::make_unsigned_t<T>>;
  constexpr DType dtype = dtype_of<T>();
  add_ordering_and_logic<T>(table, dtype);
  table.loop(Opcode::negative, dtype) = scalar_loop<Bits::negative>;
  table.loop(Opcode::abs, dtype) = scalar_loop<Integer<T>::abs>;
  table.loop(Opcode::sign, dtype) = scalar_loop<Integer<T>::sign>;
  table.loop(Opcode::add, dtype) = scalar_loop<Bits::add>;
  table.loop(Opcode::subtract, dtype) = scalar_loop<Bits::subtract>;
  table.loop(Opcode::multiply, dtype) = scalar_loop<Bits::multiply>;
  table.loop(Opcode::floor_divide, dtype) = scalar_loop<Integer<T>::floor_divide>;
  table.loop(Opcode::remainder, dtype) = scalar_loop<Integer<T>::remainder>;
  table.loop(Opcode::pow, dtype) = scalar_loop<Integer<T>::pow>;
  table.loop(Opcode::bitwise_invert, dtype) = scalar_loop<Bits::bitwise_invert>;
  table.loop(Opcode::shift_left, dtype) = scalar_loop<Bits::shift_left>;
  table.loop(Opcode::shift_right, dtype) = scalar_loop<Integer<T>::shift_right>;
}

template <class... T>
void add_integers(LoopTable& table) {
  (add_integer<T>(table), ...);
  (add_integer<std::make_unsigned_t<T>>(table), ...);
}

template <class T>
void add_floating(LoopTable& table) {
  table.loop(Opcode::floor_divide, dtype_of<T>()) = scalar_loop<Floating<T>::floor_divide>;
  table.loop(Opcode::remainder, dtype_of<T>()) = scalar_loop<Floating<T>::remainder>;
  table.loop(Opcode::nextafter, dtype_of<T>()) = scalar_loop<Floating<T>::nextafter>;
}

}  // namespace

void add_scalar_loops(LoopTable& table) {
  add_ordering_and_logic<Flag>(table, DType::boolean);
  table.loop(Opcode::bitwise_invert, DType::boolean) = scalar_loop<logical_not>;
  add_integers<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(table);
  add_floating<float>(table);
  add_floating<double>(table);
}

}  // namespace glueball::kernels
