#pragma once

#include <concepts>
#include <cstdint>
#include <string>

#include "glueball/base/dims.h"

namespace glueball {

/// The length of an axis, as a model reads it from a tensor or passes it to an operator.
///
/// It converts to and from integers. Within a trace, that of a dynamic axis is symbolic, and stays
/// so through integer arithmetic and as a shape, an index or an operand. Comparing it makes the
/// graph check the outcome, and converting it makes the graph check the value.
class Size {
 public:
  constexpr Size() = default;
  template <std::integral T>
  constexpr Size(T value) : value_(static_cast<std::int64_t>(value)) {}

  /// The size as a plain number.
  constexpr operator std::int64_t() const {
    if (term_ != 0) [[unlikely]] {
      fix();
    }
    return value_;
  }

  /// The number without a trace's knowing, for messages and for tests that an operator repeats.
  constexpr std::int64_t untraced() const { return value_; }

  /// What a trace knows the size by, for the library's own use. It is 0 for a plain size.
  constexpr std::int64_t term() const { return term_; }
  static constexpr Size symbolic(std::int64_t value, std::int64_t term) {
    Size size = value;
    size.term_ = term;
    return size;
  }

 private:
  void fix() const;

  std::int64_t value_ = 0;
  std::int64_t term_ = 0;
};

/// The arithmetic that keeps a size symbolic. Division rounds towards minus infinity, as in Python.
enum class SizeOp : std::uint8_t { add, subtract, multiply, divide, remainder, minimum, maximum };

/// How two sizes may compare.
enum class SizeRelation : std::uint8_t { equal, not_equal, less, less_equal };

/// `a op b`. Overflow and division by zero raise.
Size combine_sizes(SizeOp op, Size a, Size b);

/// Whether `a` stands in `relation` to `b`.
bool compare_sizes(SizeRelation relation, Size a, Size b);

/// Two operands of which one is a `Size`, and the other a `Size` or an integer.
template <class A, class B>
concept SizeOperands = (std::same_as<A, Size> && (std::same_as<B, Size> || std::integral<B>)) ||
                       (std::integral<A> && std::same_as<B, Size>);

/// The sum, which is still a `Size`.
template <class A, class B>
  requires SizeOperands<A, B>
Size operator+(A a, B b) {
  return combine_sizes(SizeOp::add, a, b);
}

/// The difference, which is still a `Size`.
template <class A, class B>
  requires SizeOperands<A, B>
Size operator-(A a, B b) {
  return combine_sizes(SizeOp::subtract, a, b);
}

/// The product, which is still a `Size`.
template <class A, class B>
  requires SizeOperands<A, B>
Size operator*(A a, B b) {
  return combine_sizes(SizeOp::multiply, a, b);
}

/// The quotient, rounded towards minus infinity as in Python.
template <class A, class B>
  requires SizeOperands<A, B>
Size operator/(A a, B b) {
  return combine_sizes(SizeOp::divide, a, b);
}

/// The remainder that goes with `/`.
template <class A, class B>
  requires SizeOperands<A, B>
Size operator%(A a, B b) {
  return combine_sizes(SizeOp::remainder, a, b);
}

/// The negative, which is still a `Size`.
template <std::same_as<Size> A>
Size operator-(A a) {
  return 0 - a;
}

/// Comparisons. There is no `<=>`, which would tell the host more than it asked.
template <class A, class B>
  requires SizeOperands<A, B>
bool operator==(A a, B b) {
  return compare_sizes(SizeRelation::equal, a, b);
}
template <class A, class B>
  requires SizeOperands<A, B>
bool operator<(A a, B b) {
  return compare_sizes(SizeRelation::less, a, b);
}
template <class A, class B>
  requires SizeOperands<A, B>
bool operator<=(A a, B b) {
  return compare_sizes(SizeRelation::less_equal, a, b);
}
template <class A, class B>
  requires SizeOperands<A, B>
bool operator>(A a, B b) {
  return compare_sizes(SizeRelation::less, b, a);
}
template <class A, class B>
  requires SizeOperands<A, B>
bool operator>=(A a, B b) {
  return compare_sizes(SizeRelation::less_equal, b, a);
}

/// The smaller size. Unlike `std::min` it does not branch, so a trace needs no check.
inline Size min_size(Size a, Size b) { return combine_sizes(SizeOp::minimum, a, b); }

/// The larger size, likewise.
inline Size max_size(Size a, Size b) { return combine_sizes(SizeOp::maximum, a, b); }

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

/// The size in decimal. Printing a size does not fix it in a trace.
std::string to_string(Size size);

/// The shape as Python writes a tuple.
std::string to_string(const Shape& shape);

}  // namespace glueball
