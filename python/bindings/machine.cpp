#include <nanobind/stl/string.h>

#include "bindings/context.h"
#include "bindings/define.h"
#include "glueball/base/thread_limit.h"
#include "glueball/base/threads.h"
#include "glueball/kernels/pack_memory.h"
#include "glueball/kernels/target.h"

namespace glueball::python {

void bind_machine(nb::module_& module) {
  module.def("num_threads", num_threads,
             "How many threads an operator may use: at first `OMP_NUM_THREADS`, or every CPU.");
  module.def("set_num_threads", set_num_threads, "count"_a,
             "Sets how many threads an operator may use. No result depends on it.");
  module.def(
      "thread_limit",
      [](int count) { return Context{[count] { return std::make_shared<ThreadLimit>(count); }}; },
      "count"_a, "Within it, this thread's operators use at most `count` threads.");
  module.def("packed_bytes", packed_bytes,
             "The memory held in copies of parameters, rearranged as the kernels read them.");

  nb::class_<SimdTarget>(module, "SimdTarget", "An instruction set that the kernels are built for.")
      .def_ro("name", &SimdTarget::name, "Highway's name for it, such as \"AVX2\".")
      .def_ro("fused_multiply_add", &SimdTarget::fused_multiply_add,
              "Whether it has fused multiply-add. All targets that do give the same bits.")
      .def("__repr__", [](const SimdTarget& target) { return "<SimdTarget " + target.name + ">"; });
  module.def("simd_targets", simd_targets, "The targets that this CPU can run, best first.");
  module.def("simd_target", simd_target, "The target in use, which starts as the best.");
  module.def("set_simd_target", set_simd_target, "name"_a,
             "Switches the process to a target. No other thread may be using the library.");
}

}  // namespace glueball::python
