#include "glueball/io/resumable.h"

#include "bindings/model/classes.h"
#include "bindings/model/parts.h"

namespace glueball::python {

void bind_resumable(nb::module_& module) {
  nb::class_<io::Resumable>(module, "Resumable",
                            "Something whose place a checkpoint keeps, such as a data loader.")
      .def("save_state", &io::Resumable::save_state, "All that is needed to go on from here.")
      .def(
          "restore_state",
          [](io::Resumable& self, const std::string& state) { self.restore_state(state); },
          "state"_a, "Goes to a saved state. One that does not fit raises, and changes nothing.");
}

}  // namespace glueball::python
