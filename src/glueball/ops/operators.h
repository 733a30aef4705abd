#pragma once

#include "glueball/ops/arithmetic.h"
#include "glueball/ops/logic.h"

// The operator signs, with NumPy's meanings: a comparison gives a tensor of bools.

namespace glueball {

/// `B` and `A` are tensors or numbers, and at least one is a tensor.
template <class B, class A>
concept OperandWith = (std::same_as<A, Tensor> && std::convertible_to<const B&, Operand>) ||
                      (std::same_as<B, Tensor> && std::convertible_to<const A&, Operand>);

inline Tensor operator-(const Tensor& x) { return negative(x); }
inline Tensor operator~(const Tensor& x) { return bitwise_invert(x); }

template <class A, OperandWith<A> B>
Tensor operator+(const A& a, const B& b) {
  return add(a, b);
}
template <class A, OperandWith<A> B>
Tensor operator-(const A& a, const B& b) {
  return subtract(a, b);
}
template <class A, OperandWith<A> B>
Tensor operator*(const A& a, const B& b) {
  return multiply(a, b);
}
template <class A, OperandWith<A> B>
Tensor operator/(const A& a, const B& b) {
  return divide(a, b);
}
template <class A, OperandWith<A> B>
Tensor operator%(const A& a, const B& b) {
  return remainder(a, b);
}
template <class A, OperandWith<A> B>
Tensor operator==(const A& a, const B& b) {
  return equal(a, b);
}
template <class A, OperandWith<A> B>
Tensor operator!=(const A& a, const B& b) {
  return not_equal(a, b);
}
template <class A, OperandWith<A> B>
Tensor operator<(const A& a, const B& b) {
  return less(a, b);
}
template <class A, OperandWith<A> B>
Tensor operator<=(const A& a, const B& b) {
  return less_equal(a, b);
}
template <class A, OperandWith<A> B>
Tensor operator>(const A& a, const B& b) {
  return greater(a, b);
}
template <class A, OperandWith<A> B>
Tensor operator>=(const A& a, const B& b) {
  return greater_equal(a, b);
}
template <class A, OperandWith<A> B>
Tensor operator&(const A& a, const B& b) {
  return bitwise_and(a, b);
}
template <class A, OperandWith<A> B>
Tensor operator|(const A& a, const B& b) {
  return bitwise_or(a, b);
}
template <class A, OperandWith<A> B>
Tensor operator^(const A& a, const B& b) {
  return bitwise_xor(a, b);
}

}  // namespace glueball
