#pragma once

#include <concepts>
#include <cstdint>
#include <string>

#include "glueball/base/dims.h"

namespace glueball {

/// The length of an axis, as a model reads it from a tensor or passes it to an operator.
///
/// It converts to and from integers. It is a type of its own so that a trace can tell a size that
/// flows into another shape from one that the host program uses as a plain number.
class Size {
 public:
  constexpr Size() = default;
  template <std::integral T>
  constexpr Size(T value) : value_(static_cast<std::int64_t>(value)) {}

  /// The size as a plain number.
  constexpr operator std::int64_t() const { return value_; }

 private:
  std::int64_t value_ = 0;
};

/// Two operands of which one is a `Size`, and the other a `Size` or an integer.
template <class A, class B>
concept SizeOperands = (std::same_as<A, Size> && (std::same_as<B, Size> || std::integral<B>)) ||
                       (std::integral<A> && std::same_as<B, Size>);

/// The sum, which is still a `Size`.
template <class A, class B>
requires SizeOperands<A, B> Size operator+(A a, B b) {
  return static_cast<std::int64_t>(a) + static_cast<std::int64_t>(b);
}

/// The difference, which is still a `Size`.
template <class A, class B>
requires SizeOperands<A, B> Size operator-(A a, B b) {
  return static_cast<std::int64_t>(a) - static_cast<std::int64_t>(b);
}

/// The product, which is still a `Size`.
template <class A, class B>
requires SizeOperands<A, B> Size operator*(A a, B b) {
  return static_cast<std::int64_t>(a) * static_cast<std::int64_t>(b);
}

/// `a / b` rounded towards minus infinity. Division by zero raises.
Size divide_sizes(Size a, Size b);

/// The quotient, rounded towards minus infinity as in Python.
template <class A, class B>
requires SizeOperands<A, B> Size operator/(A a, B b) { return divide_sizes(Size(a), Size(b)); }

/// The remainder that goes with `/`.
template <class A, class B>
requires SizeOperands<A, B> Size operator%(A a, B b) { return a - a / b * b; }

/// The sizes of a tensor's axes.
class Shape : public SmallVector<Size, 6> {
 public:
  Shape() = default;
  Shape(std::initializer_list<Size> sizes) : SmallVector(sizes) {}
  template <std::forward_iterator Iterator>
  Shape(Iterator first, Iterator last) : SmallVector(first, last) {}
  Shape(const Dims& dims) : SmallVector(dims.begin(), dims.end()) {}

  /// The sizes as plain numbers.
  Dims dims() const { return {begin(), end()}; }
};

/// The size in decimal.
std::string to_string(Size size);

/// The shape as Python writes a tuple.
std::string to_string(const Shape& shape);

}  // namespace glueball
