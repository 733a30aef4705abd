#include "glueball/ops/dtypes.h"

#include "bindings/define.h"
#include "glueball/base/fail.h"

namespace glueball::python {
namespace {

DType dtype_of(std::string_view who, nb::handle source) {
  DType dtype{};
  return load(source, dtype) ? dtype : to_tensor(who, source).dtype();
}

nb::object float_limits(nb::handle type) {
  const FloatInfo info = finfo(dtype_of("finfo", type));
  return result_class("FloatInfo")(info.bits, info.eps, info.max, info.min, info.smallest_normal,
                                   info.dtype);
}

nb::object integer_limits(nb::handle type) {
  const IntegerInfo info = iinfo(dtype_of("iinfo", type));
  return result_class("IntegerInfo")(info.bits, info.max, info.min, info.dtype);
}

bool is_of_kind(DType dtype, nb::handle kind) {
  if (PyTuple_Check(kind.ptr())) {
    bool found = false;
    for (const nb::handle each : kind) {
      found = is_of_kind(dtype, each) || found;
    }
    return found;
  }
  std::string_view name;
  const bool names_kind =
      nb::try_cast(kind, name) && std::none_of(all_dtypes.begin(), all_dtypes.end(),
                                               [&](DType d) { return to_string(d) == name; });
  return names_kind ? isdtype(dtype, name) : dtype == dtype_of("isdtype", kind);
}

DType promoted(const nb::args& arguments) {
  Tensors operands;
  std::vector<DType> dtypes;
  for (const nb::handle argument : arguments) {
    if (DType dtype{}; load(argument, dtype)) {
      dtypes.push_back(dtype);
    } else if (!load_operand(argument, operands.emplace_back())) {
      fail<TypeError>("result_type: takes dtypes, tensors and numbers, not {}",
                      class_name(argument));
    }
  }
  return result_type(operands, dtypes);
}

}  // namespace

void bind_dtypes(nb::module_& module) {
  module.def("finfo", float_limits,
             nb::sig("def finfo(type: object, /) -> glueball._results.FloatInfo"),
             "The limits of a float dtype, or of a tensor's.");
  module.def("iinfo", integer_limits,
             nb::sig("def iinfo(type: object, /) -> glueball._results.IntegerInfo"),
             "The limits of an integer dtype, or of a tensor's.");
  module.def(
      "can_cast",
      [](nb::handle from, DType to) { return can_cast(dtype_of("can_cast", from), to); }, "from_"_a,
      "to"_a, "Whether a dtype, or a tensor's, promotes with `to` to `to`.");
  module.def("isdtype", is_of_kind, "dtype"_a, "kind"_a,
             "Whether `dtype` is of `kind`, or of one in a tuple of kinds.\n\n"
             "A kind is a dtype, \"signed integer\", \"unsigned integer\", \"integral\",\n"
             "\"real floating\", \"complex floating\" or \"numeric\".");
  module.def("result_type", promoted, "arrays_and_dtypes"_a,
             "The dtype that tensors, dtypes and numbers promote to.");
}

}  // namespace glueball::python
