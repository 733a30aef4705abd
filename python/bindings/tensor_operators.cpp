#include "bindings/tensor.h"
#include "glueball/autograd/leaf.h"
#include "glueball/autograd/modes.h"
#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/ops/arithmetic.h"
#include "glueball/ops/composites.h"
#include "glueball/ops/logic.h"
#include "glueball/ops/matmul.h"

namespace glueball::python {
namespace {

using Unary = Tensor(const Tensor&);
using Binary = Tensor(const Operand&, const Operand&);
using Compound = Tensor&(Tensor&, const Operand&);

constexpr PyObject* failure = nullptr;

PyObject* not_implemented() { return nb::not_implemented().release().ptr(); }

PyObject* call_unary(Unary* function, PyObject* self) noexcept {
  return guarded(failure, [&] {
    return to_python(releasing_gil(function)(to_tensor("Tensor", self))).release().ptr();
  });
}

PyObject* call_binary(Binary* function, PyObject* left, PyObject* right) noexcept {
  return guarded(failure, [&] {
    Tensor a;
    Tensor b;
    if (!load_operand(left, a) || !load_operand(right, b)) {
      return not_implemented();
    }
    return to_python(releasing_gil(function)(a, b)).release().ptr();
  });
}

bool owns_its_memory(const Tensor& x) {
  return x.value()->references.unique() && x.value()->storage->references.unique();
}

PyObject* call_compound(Compound* function, bool can_write_in_place, PyObject* self,
                        PyObject* other) noexcept {
  return guarded(failure, [&] {
    Tensor y;
    Tensor* x = tensor_in(self);
    if (x == nullptr || !load_operand(other, y)) {
      return not_implemented();
    }
    // Releasing the GIL would take a second handle, and so a copy.
    const bool keeps_gil = can_write_in_place && owns_its_memory(*x);
    update(self, keeps_gil ? Work() : Work(*x, y), [&](Tensor& target) { function(target, y); });
    return Py_NewRef(self);
  });
}

// The rule of `+=`, for the operators that C++ has no compound sign for.
Tensor& rebind(Tensor& x, Tensor result) {
  if (result.dtype() != x.dtype()) {
    fail<TypeError>("an in-place operator would turn {} into {}; assign the result, or cast first",
                    x.dtype(), result.dtype());
  }
  if (result.shape() != x.shape()) {
    fail("an in-place operator would turn the shape {} into {}; assign the result instead",
         x.shape(), result.shape());
  }
  return x = std::move(result);
}

template <Binary function>
Tensor& assigning(Tensor& x, const Operand& y) {
  return rebind(x, function(x, y));
}

template <Unary function>
PyObject* unary(PyObject* self) {
  return call_unary(function, self);
}

template <Binary function>
PyObject* binary(PyObject* left, PyObject* right) {
  return call_binary(function, left, right);
}

template <Compound function>
PyObject* compound(PyObject* self, PyObject* other) {
  return call_compound(function, /*can_write_in_place=*/false, self, other);
}

template <Compound function>
PyObject* in_place(PyObject* self, PyObject* other) {
  return call_compound(function, /*can_write_in_place=*/true, self, other);
}

template <binaryfunc slot>
PyObject* without_modulus(PyObject* left, PyObject* right, PyObject* modulus) {
  return modulus == Py_None ? slot(left, right) : not_implemented();
}

PyObject* compare(PyObject* left, PyObject* right, int comparison) {
  static_assert(Py_LT == 0 && Py_LE == 1 && Py_EQ == 2 && Py_NE == 3 && Py_GT == 4 && Py_GE == 5);
  constexpr std::array<Binary*, 6> functions = {less,      less_equal, equal,
                                                not_equal, greater,    greater_equal};
  return call_binary(functions[comparison], left, right);
}

Tensor product(const Operand& a, const Operand& b) { return matmul(a.tensor(), b.tensor()); }

}  // namespace

void update(nb::handle self, const Work& work, FunctionRef<void(Tensor&)> change) {
  TensorObject& object = *nb::inst_ptr<TensorObject>(self);
  Tensor& x = object.tensor;
  // As a parameter does, a variable stays one through `x -= rate * x.grad`.
  const bool stays_variable = object.attached && !autograd::is_recording() &&
                              autograd::Leaf::from(x.edge().node) != nullptr;
  const engine::Edge leaf = stays_variable ? x.edge() : engine::Edge();

  constexpr double most_copied_per_element_of_work = 4;
  if (work.is_large() && Work(x).elements() <= most_copied_per_element_of_work * work.elements()) {
    Tensor copy = x;
    {
      const ReleaseGil released;
      change(copy);
    }
    x = std::move(copy);
  } else {
    change(x);
  }
  if (stays_variable) {
    x = autograd::Leaf::bind(leaf.node, x);
  }
}

void add_operator_slots(Slots& slots) {
  const auto slot = [&](int id, auto* function) {
    slots.push_back({id, reinterpret_cast<void*>(function)});
  };
  slot(Py_nb_negative, &unary<negative>);
  slot(Py_nb_positive, &unary<positive>);
  slot(Py_nb_absolute, &unary<abs>);
  slot(Py_nb_invert, &unary<bitwise_invert>);
  slot(Py_tp_richcompare, &compare);

  slot(Py_nb_add, &binary<add>);
  slot(Py_nb_subtract, &binary<subtract>);
  slot(Py_nb_multiply, &binary<multiply>);
  slot(Py_nb_true_divide, &binary<divide>);
  slot(Py_nb_floor_divide, &binary<floor_divide>);
  slot(Py_nb_remainder, &binary<remainder>);
  slot(Py_nb_power, &without_modulus<binary<pow>>);
  slot(Py_nb_matrix_multiply, &binary<product>);
  slot(Py_nb_and, &binary<bitwise_and>);
  slot(Py_nb_or, &binary<bitwise_or>);
  slot(Py_nb_xor, &binary<bitwise_xor>);
  slot(Py_nb_lshift, &binary<bitwise_left_shift>);
  slot(Py_nb_rshift, &binary<bitwise_right_shift>);

  slot(Py_nb_inplace_add, &in_place<(operator+=)>);
  slot(Py_nb_inplace_subtract, &in_place<(operator-=)>);
  slot(Py_nb_inplace_multiply, &in_place<(operator*=)>);
  slot(Py_nb_inplace_true_divide, &in_place<(operator/=)>);
  slot(Py_nb_inplace_floor_divide, &compound<assigning<floor_divide>>);
  slot(Py_nb_inplace_remainder, &compound<assigning<remainder>>);
  slot(Py_nb_inplace_power, &without_modulus<compound<assigning<pow>>>);
  slot(Py_nb_inplace_matrix_multiply, &compound<assigning<product>>);
  slot(Py_nb_inplace_and, &compound<assigning<bitwise_and>>);
  slot(Py_nb_inplace_or, &compound<assigning<bitwise_or>>);
  slot(Py_nb_inplace_xor, &compound<assigning<bitwise_xor>>);
  slot(Py_nb_inplace_lshift, &compound<assigning<bitwise_left_shift>>);
  slot(Py_nb_inplace_rshift, &compound<assigning<bitwise_right_shift>>);
}

}  // namespace glueball::python
