#pragma once

#include "bindings/model/params.h"
#include "glueball/nn/block.h"
#include "glueball/nn/per_axis.h"

// How to bind a layer or a loss. This is all it takes, with subclassing, pickling and copying:
//
//     BlockClass<nn::Dense>(module, "Dense", "What it computes.")
//         .constructor([](std::int64_t units, const std::optional<Path>& params) {
//           return nn::Dense(units, {.params = params});
//         }, "units"_a, nb::kw_only(), "params"_a = nb::none())
//         .parameter("weight", &nn::Dense::weight, "Of shape (units, in_units).");
//
// The children that a layer adds in its constructor become attributes under their names.
namespace glueball::python {

/// The block inside `object`. It raises if that is none, or if `__init__` did not reach ours.
nn::Block& block_in(nb::handle object);

/// The block inside `object`, in a pointer that keeps that object alive. The collector counts it
/// as its parent's reference, so make one for each name, and let no copy outlive that parent.
std::shared_ptr<nn::Block> share_block(nb::handle object);

/// Makes `child` a part of `parent`, under `name`.
void add_child(nn::Block& parent, const std::string& name, nb::handle child);

/// Gives each child that C++ made for the block in `self` an object, as an attribute.
void expose_children(nb::handle self);

/// What the collector needs of every class of blocks.
const PyType_Slot* block_slots();

/// The Python half of a block whose class Python derived from one of ours.
class PythonSubclass {
 public:
  /// What `super().forward` computes.
  virtual Tree inherited_forward(const Arguments& arguments) = 0;

 protected:
  explicit PythonSubclass(nb::handle self) : subclass_name(class_name(self)), self_(self) {}
  ~PythonSubclass() = default;

  /// Calls the object's `forward`. The thread need not hold the GIL.
  Tree python_forward(const Arguments& arguments) const;

  const std::string subclass_name;

 private:
  /// The object that this lives inside.
  nb::handle self_;
};

/// A `Layer` whose `forward` is that of a Python subclass.
template <class Layer>
class Subclassed final : public Layer, public PythonSubclass {
 public:
  Subclassed(nb::handle self, Layer&& layer) : Layer(std::move(layer)), PythonSubclass(self) {}

  std::string type_name() const override { return subclass_name; }
  Tree inherited_forward(const Arguments& arguments) override {
    return Layer::forward_tree(arguments);
  }

 protected:
  Tree forward_tree(const Arguments& arguments) override { return python_forward(arguments); }
};

/// Adds the property `name`. Assigning a parameter to it ties the two.
void def_parameter(nb::handle type, const char* name, std::function<Parameter(nn::Block&)> get,
                   const char* doc, bool may_be_absent);

/// The Python class of `Layer`.
template <class Layer>
class BlockClass : public nb::class_<Layer, Subclassed<Layer>> {
 public:
  /// A class that derives from `base` in Python.
  BlockClass(nb::handle module, const char* name, const char* doc,
             nb::handle base = nb::type<nn::Block>())
      : nb::class_<Layer, Subclassed<Layer>>(module, name, base, doc,
                                             nb::type_slots(block_slots())) {}

  /// Binds the lambda `make`, which returns a `Layer`. `extra` must name each of its arguments.
  template <class Make, class... Extra>
  BlockClass& constructor(Make make, const Extra&... extra) {
    def_constructor(*this, +make, expose_children, extra...);
    return *this;
  }

  /// Binds a parameter of the layer.
  BlockClass& parameter(const char* name, const Parameter Layer::* member, const char* doc,
                        bool may_be_absent = false) {
    const auto get = [member](nn::Block& self) { return dynamic_cast<Layer&>(self).*member; };
    def_parameter(*this, name, get, doc, may_be_absent);
    return *this;
  }

  /// The same for one that is `None` in some layers, as a bias is.
  BlockClass& optional_parameter(const char* name, const Parameter Layer::* member,
                                 const char* doc) {
    return parameter(name, member, doc, /*may_be_absent=*/true);
  }
};

/// From an integer, a sequence of them, or `None` for the layer's default.
bool load_per_axis(nb::handle source, nn::PerAxis& setting);
/// A tuple.
nb::object store_per_axis(const nn::PerAxis& setting);

}  // namespace glueball::python

template <>
struct nanobind::detail::type_caster<glueball::nn::PerAxis>
    : glueball::python::TwoWayCaster<glueball::nn::PerAxis, glueball::python::load_per_axis,
                                     glueball::python::store_per_axis> {
  static constexpr auto Name = const_name("glueball.typing.Ints");
};
