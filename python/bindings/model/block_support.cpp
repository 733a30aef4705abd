#include <nanobind/stl/shared_ptr.h>

#include "bindings/model/block.h"
#include "bindings/model/trees.h"
#include "bindings/text.h"
#include "glueball/base/fail.h"

namespace glueball::python {
namespace {

/// The deleter of a block that lives inside a Python object.
struct Owner {
  void operator()(nn::Block* /*block*/) { object.reset(); }

  SharedObject object;
};

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(attributes_of(self));
  if (nb::inst_ready(self)) {
    for (const nn::Block::Child& child : nb::inst_ptr<nn::Block>(self)->children()) {
      if (const Owner* owner = std::get_deleter<Owner>(child.block)) {
        Py_VISIT(owner->object.get());
      }
    }
  }
  return 0;
}

// No block is its own descendant, so every cycle passes through some attribute.
int clear(PyObject* self) {
  Py_CLEAR(attributes_of(self));
  return 0;
}

bool contains(const nn::Block& block, const nn::Block& part) {
  const auto& children = block.children();
  return &block == &part || std::any_of(children.begin(), children.end(), [&](const auto& child) {
    return contains(*child.block, part);
  });
}

/// The end of an error about `object`, which was given in the place of a block.
const char* advice_for(nb::handle object) {
  if (object.is_type()) {
    return "; call the class to make one";
  }
  if (nb::isinstance<nb::callable>(object)) {
    return "; wrap a function in nn.Lambda";
  }
  const bool several = nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object);
  return several ? "; pass several as in nn.Sequential(*layers)" : "";
}

}  // namespace

nn::Block& block_in(nb::handle object) {
  if (!nb::isinstance<nn::Block>(object)) {
    fail<TypeError>("expected a block, not {}{}", repr_of(object), advice_for(object));
  }
  check_constructed(object);
  return *nb::inst_ptr<nn::Block>(object);
}

std::shared_ptr<nn::Block> share_block(nb::handle object) {
  return {&block_in(object), Owner{share(object)}};
}

void add_child(nn::Block& parent, const std::string& name, nb::handle child) {
  const nn::Block& block = block_in(child);
  if (contains(block, parent)) {
    fail("{}: a block cannot be a part of itself; to point back at a parent, use a weakref", name);
  }
  // `add` needs the GIL, as the collector reads the children. This leaves it nothing to tie.
  if (parent.params().reuses()) {
    const ReleaseGil released;
    block.share_parameters((parent.params() / name).store());
  }
  parent.add(name, share_block(child));
}

void expose_children(nb::handle self) {
  for (const auto& [name, block] : nb::inst_ptr<nn::Block>(self)->children()) {
    if (!nb::find(*block).is_valid()) {
      const nb::object child = nb::cast(block);
      child.attr("__dict__")["__part_of__"] = nb::make_tuple(nb::weakref(self), name);
      self.attr("__dict__")[name.c_str()] = child;
      expose_children(child);
    }
  }
}

const PyType_Slot* block_slots() {
  static const std::array<PyType_Slot, 3> slots = {
      {{Py_tp_traverse, reinterpret_cast<void*>(traverse)},
       {Py_tp_clear, reinterpret_cast<void*>(clear)}}};
  return slots.data();
}

Tree PythonSubclass::python_forward(const Arguments& arguments) const {
  const AcquireGil gil;
  return to_tree(call(self_.attr("forward"), positional_of(arguments), keywords_of(arguments)));
}

void def_parameter(nb::handle type, const char* name, std::function<Parameter(nn::Block&)> get,
                   const char* doc, bool may_be_absent) {
  const std::string signature = fmt::format("def {}(self, /) -> glueball._core.Parameter{}", name,
                                            may_be_absent ? " | None" : "");
  const nb::object getter =
      nb::cpp_function([get](nb::handle self) { return get(block_in(self)); }, nb::is_method(),
                       nb::name(name), nb::sig(signature.c_str()), doc);
  const nb::object setter = nb::cpp_function(
      [name, get = std::move(get)](nb::handle self, const Parameter& other) {
        const Parameter own = get(block_in(self));
        if (!own.defined()) {
          fail("{}: it was built without a {}, so it cannot be given one", class_name(self), name);
        }
        const ReleaseGil released;
        own.tie_to(other);
      },
      nb::is_method());
  type.attr(name) = nb::handle(&PyProperty_Type)(getter, setter, nb::none(), doc);
}

bool load_per_axis(nb::handle source, nn::PerAxis& setting) {
  return source.is_none() || load(source, setting.values);
}

nb::object store_per_axis(const nn::PerAxis& setting) { return to_python(setting.values); }

}  // namespace glueball::python
