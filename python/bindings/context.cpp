#include "bindings/context.h"

#include "bindings/define.h"
#include "glueball/base/fail.h"

namespace glueball::python {
namespace {

thread_local std::vector<std::shared_ptr<void>> open_guards;

// Both ends are compiled, so a signal handler cannot raise between a change of mode and the
// interpreter's taking charge of undoing it.
void enter(const Context& context) { open_guards.push_back(context.open()); }

// It closes the newest guard, whichever context made it. Generators that overlap their `with`
// blocks then still leave the thread as they found it.
void leave(const Context& /*context*/, const nb::args& /*exception*/) {
  if (open_guards.empty()) {
    fail<Error>("__exit__: this thread has entered no context");
  }
  open_guards.pop_back();
}

}  // namespace

void bind_context(nb::module_& module) {
  nb::class_<Context>(module, "_Context", "Sets a mode of this thread for a `with` block.")
      .def("__enter__", enter)
      .def("__exit__", leave);
}

}  // namespace glueball::python
