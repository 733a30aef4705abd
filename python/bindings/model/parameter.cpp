#include <unordered_map>

#include "bindings/model/params.h"
#include "bindings/model/parts.h"
#include "glueball/base/fail.h"
#include "glueball/base/printable.h"

namespace glueball::python {
namespace {

constexpr auto documentation = R"(A slot whose value training changes.

Assign one to an attribute of a block to make it a part of that block, and compute with its `data`.

Args:
    shape: -1 stands for a size that `complete_shape`, `set_data` or a load will give.
    init: One of `glueball.init`, or any function of a shape and a dtype. It runs as soon as the
        shape is known. With none, the value must be set or loaded.
    dtype: The type of the elements.
    kind: "weight", which an optimizer changes, or "state", such as running statistics.
    grad_req: What `backward` does with the gradient: "write", "add" or "null".
    full_precision: Keeps it float32 wherever a 16-bit float is asked for.)";

const std::initializer_list<std::string_view> kinds = {"weight", "state"};
const std::initializer_list<std::string_view> requests = {"write", "add", "null"};

/// The object that stands for each slot. Pickle keeps a tie only if both ends are one object.
std::unordered_map<const void*, PyObject*> objects;

class ParameterObject {
 public:
  ParameterObject(nb::handle self, Parameter given) : parameter(std::move(given)) {
    objects.emplace(id_, self.ptr());
  }
  ParameterObject(const ParameterObject&) = delete;
  ParameterObject& operator=(const ParameterObject&) = delete;
  ~ParameterObject() { objects.erase(id_); }

  const Parameter parameter;

 private:
  /// A tie changes the parameter's.
  const void* const id_ = parameter.id();
};

using ParameterClass = nb::class_<ParameterObject>;

void initialize(nb::pointer_and_handle<ParameterObject> self, const Shape& shape,
                const Initializer& init, DType dtype, const std::string& kind,
                const std::string& grad_req, bool full_precision) {
  Parameter parameter(shape, parameter_options(init, dtype, kind, grad_req, full_precision));
  const AcquireGil gil;
  new (self.p) ParameterObject(self.h, std::move(parameter));
}

Parameter unshaped(const std::string& name, const Initializer& init, DType dtype,
                   const std::string& kind, const std::string& grad_req, bool full_precision) {
  ParameterOptions options = parameter_options(init, dtype, kind, grad_req, full_precision);
  options.name = name;
  return Parameter::unshaped(std::move(options));
}

template <class Result, class... Args>
auto method(Result (Parameter::*function)(Args...) const) {
  return [function](const Parameter& self, Args... arguments) {
    return (self.*function)(arguments...);
  };
}

std::optional<Tensor> gradient(const Parameter& self) {
  const Tensor grad = self.grad();
  return grad.defined() ? std::optional(grad) : std::nullopt;
}

void bind_properties(ParameterClass& type) {
  type.def_prop_ro("data", method(&Parameter::data),
                   "The value, through which gradients reach the parameter. It is a snapshot.");
  type.def_prop_ro("grad", gradient, "The gradient that `backward` left, or None.");
  type.def_prop_ro("shape", method(&Parameter::shape),
                   "The shape, with -1 where it is not known yet, or None if the rank is not.");
  type.def_prop_ro("dtype", method(&Parameter::dtype), "The type of the elements.");
  type.def_prop_ro("name", method(&Parameter::name), "The name that it was created under.");
  type.def_prop_ro("initialized", method(&Parameter::initialized), "Whether it has a value.");
  type.def_prop_ro("initializer", method(&Parameter::initializer),
                   "What will make the value. It is None once there is one.");
  type.def_prop_ro("full_precision", method(&Parameter::full_precision),
                   "Whether a cast to a 16-bit float leaves it float32.");
  type.def_prop_ro(
      "kind", [](const Parameter& self) { return spell(self.kind(), kinds); },
      "Either \"weight\" or \"state\".");
  type.def_prop_rw(
      "grad_req", [](const Parameter& self) { return spell(self.grad_req(), requests); },
      [](const Parameter& self, const std::string& word) { self.set_grad_req(to_request(word)); },
      "What `backward` does with the gradient: \"write\", \"add\" or \"null\".");
  type.def_prop_rw("frozen", method(&Parameter::frozen), method(&Parameter::set_frozen),
                   "Whether training leaves it alone.");
  type.def_prop_rw("learning_rate_multiplier", method(&Parameter::learning_rate_multiplier),
                   method(&Parameter::set_learning_rate_multiplier),
                   "What a `Trainer` multiplies the learning rate by for this parameter.");
  type.def_prop_rw("weight_decay_multiplier", method(&Parameter::weight_decay_multiplier),
                   method(&Parameter::set_weight_decay_multiplier),
                   "What a `Trainer` multiplies the weight decay by for this parameter.");
}

void bind_changes(ParameterClass& type) {
  const nb::call_guard<ReleaseGil> released;
  type.def("set_data", method(&Parameter::set_data), "value"_a,
           "Replaces the value with one of the same dtype, whose shape fits.");
  type.def(
      "set_grad",
      [](const Parameter& self, const std::optional<Tensor>& grad) {
        self.set_grad(grad.value_or(Tensor()));
      },
      "gradient"_a.none(), "Replaces the gradient, as clipping does. None clears it.");
  type.def("update_state", method(&Parameter::update_state), "value"_a,
           "How a layer replaces its state: `set_data`, unless the parameter is frozen.");
  type.def("complete_shape", method(&Parameter::complete_shape), "shape"_a, released,
           "Fills unknown sizes from `shape`, and runs the initialiser if none is left.");
  type.def("cast", method(&Parameter::cast), "dtype"_a, released,
           "Converts a float parameter to the float `dtype`, and drops its gradient.");
  type.def("tie_to", method(&Parameter::tie_to), "other"_a, released,
           "Gives up this slot: all its names reach that of `other` from here on.");
}

// The stubs leave these out, so that a type checker refuses them too.
void bind_refusals(ParameterClass& type) {
  const auto def = [&](const std::string& name, const char* function) {
    const std::string signature = fmt::format("def {}(self, *args, **kwargs)", name);
    def_in_python(type, name.c_str(), "glueball._params", function, signature.c_str());
  };
  for (const char* sign : {"add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"}) {
    def(fmt::format("__{}__", sign), "refuse_as_tensor");
    def(fmt::format("__r{}__", sign), "refuse_as_tensor");
  }
  // Whatever takes a tensor asks an unknown object for `__array__`, as NumPy does.
  for (const char* use : {"array", "neg", "abs", "lt", "le", "gt", "ge", "float", "getitem"}) {
    def(fmt::format("__{}__", use), "refuse_as_tensor");
  }
  def("__getattr__", "refuse_attribute");
}

}  // namespace

bool load_parameter(nb::handle source, Parameter& parameter) {
  if (!nb::isinstance<ParameterObject>(source) || !nb::inst_ready(source)) {
    return false;
  }
  parameter = nb::inst_ptr<ParameterObject>(source)->parameter;
  return true;
}

nb::object store_parameter(const Parameter& parameter) {
  if (!parameter.defined()) {
    return nb::none();
  }
  if (const auto known = objects.find(parameter.id()); known != objects.end()) {
    return nb::borrow(known->second);
  }
  nb::object object = nb::inst_alloc(nb::type<ParameterObject>());
  new (nb::inst_ptr<ParameterObject>(object)) ParameterObject(object, parameter);
  nb::inst_mark_ready(object);
  return object;
}

GradReq to_request(const std::string& word) {
  return static_cast<GradReq>(choice("grad_req", word, requests));
}

ParameterOptions parameter_options(const Initializer& init, DType dtype, const std::string& kind,
                                   const std::string& grad_req, bool full_precision) {
  return {.init = init,
          .dtype = dtype,
          .kind = static_cast<ParameterKind>(choice("kind", kind, kinds)),
          .grad_req = to_request(grad_req),
          .full_precision = full_precision};
}

void bind_parameter(nb::module_& module) {
  ParameterClass type(module, "Parameter", documentation, nb::is_final());
  def_with_parameter_options(type, "__init__", initialize, "", "shape"_a);
  type.def_static(
      "holding",
      [](const Tensor& value, const std::string& kind, const std::string& grad_req) {
        return Parameter::holding(value, parameter_options({}, {}, kind, grad_req, false));
      },
      "value"_a, nb::kw_only(), "kind"_a = "weight", "grad_req"_a = "write",
      "A new parameter that holds `value`, and so has its shape and its dtype.");
  bind_properties(type);
  bind_changes(type);
  bind_refusals(type);
  type.def(
      "__eq__", [](const Parameter& self, const Parameter& other) { return self == other; },
      nb::is_operator(), nb::sig("def __eq__(self, other: object, /) -> bool"),
      "Whether both reach one slot.");
  type.def("__hash__", [](const Parameter& self) { return std::hash<const void*>()(self.id()); });
  type.def("__repr__", [](const Parameter& self) {
    return fmt::format("Parameter({}: {})", printable(self.name()), to_string(self));
  });

  type.def_static("_unshaped", unshaped, "name"_a, "init"_a.none(), "dtype"_a, "kind"_a,
                  "grad_req"_a, "full_precision"_a);
  type.def("_canonical", [](const Parameter& self) { return self; });
  type.def("_stored", method(&Parameter::stored));
  def_in_python(type, "__reduce__", "glueball._params", "reduce_parameter",
                "def __reduce__(self) -> tuple[typing.Any, ...]");
}

}  // namespace glueball::python
