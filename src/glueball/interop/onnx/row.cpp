#include "glueball/interop/onnx/row.h"

#include "glueball/base/fail.h"
#include "glueball/interop/onnx/messages.h"
#include "glueball/interop/onnx/size_lists.h"

namespace glueball::onnx {
namespace {

int count_given(const std::vector<std::string>& names) {
  const auto is_given = [](const std::string& name) { return !name.empty(); };
  return static_cast<int>(names.rend() - std::find_if(names.rbegin(), names.rend(), is_given));
}

bool is_given(const std::vector<std::string>& names, int index) {
  return index >= 0 && index < std::ssize(names) && !names[index].empty();
}

}  // namespace

Shape Call::sizes(int index) const {
  const Tensor& list = (*this)[index];
  if (!is_integer(list.dtype())) {
    fail<TypeError>("input {} must hold integers, but is {}", index, list.dtype());
  }
  return sizes_in(list);
}

Size Call::single_size(int index) const {
  const Shape list = sizes(index);
  if (list.size() != 1) {
    fail("input {} must have one element, but has {}", index, list.size());
  }
  return list[0];
}

std::vector<double> Call::reals(int index) const { return (*this)[index].to_vector<double>(); }

double Call::real(int index) const { return (*this)[index].item<double>(); }

Shape SizeList::sizes(const Call& x) const {
  return operand >= 0 ? x.sizes(operand) : Shape(attribute.value_or(Dims()));
}

Op::Op(const NodeProto& node, int version, std::span<const Tensor> constants)
    : Attributes(node.op_type, node.attributes),
      name(node.op_type),
      opset(version),
      node_(node),
      constants_(constants),
      roles_(node.inputs.size(), Role::weight) {}

void Op::takes(int least, int most) {
  has_arity_ = true;
  if (operand_count() > most) {
    fail<FormatError>("it has {} inputs, but takes at most {}", operand_count(), most);
  }
  for (int i = 0; i < least; ++i) {
    if (!has_operand(i)) {
      fail<FormatError>("input {} is missing; it needs {}", i, least);
    }
  }
}

int Op::variadic() {
  takes(std::max(operand_count(), 1));
  return operand_count();
}

void Op::set_role(std::initializer_list<int> operands, Role role) {
  for (const int index : operands) {
    if (has_operand(index)) {
      roles_[index] = role;
    }
  }
}

void Op::fixed(std::initializer_list<int> operands) { set_role(operands, Role::fixed); }

void Op::state(std::initializer_list<int> operands) { set_role(operands, Role::state); }

int Op::operand_count() const { return count_given(node_.inputs); }

int Op::output_count() const { return count_given(node_.outputs); }

bool Op::has_operand(int index) const { return is_given(node_.inputs, index); }

bool Op::wants(int output) const { return is_given(node_.outputs, output); }

Tensor Op::constant(int index) const {
  return index >= 0 && index < std::ssize(constants_) ? constants_[index] : Tensor();
}

SizeList Op::size_list(Key key, int operand, int since) {
  if (opset < since) {
    return {.attribute = optional_integers(key)};
  }
  return {.operand = has_operand(operand) ? operand : -1};
}

}  // namespace glueball::onnx
