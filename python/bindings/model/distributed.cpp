#include <nanobind/stl/unique_ptr.h>

#include "bindings/define.h"
#include "bindings/gil.h"
#include "bindings/model/parts.h"
#include "glueball/train/group.h"
#include "glueball/train/merged_metric.h"

namespace glueball::python {
namespace {

using distributed::Group;

constexpr auto group_documentation = R"(The processes that train together.

`init()` returns the job's, and `Group()` is one of this process alone. Every rank must make the
same calls in the same order; where they do not, or one has exited, the call raises on all ranks.
Results are off the tape, and have the same bits on every rank.)";

constexpr auto init_documentation = R"(Joins the job that Open MPI's `mpirun` started.

Without a launcher it returns a group of one. Under another launcher, or without Open MPI's library,
it raises. Later calls return the same group.)";

Group init() {
  const ReleaseGil released;
  return distributed::init();
}

void barrier(const Group& self) {
  const ReleaseGil released;
  self.barrier();
}

Tensor broadcast(const Group& self, const std::optional<Tensor>& value, int root) {
  const ReleaseGil released;
  return self.broadcast(value.value_or(Tensor()), root);
}

Tensor sum(const Group& self, const Tensor& value) {
  const ReleaseGil released;
  return self.sum(value);
}

std::vector<nb::bytes> gather(const Group& self, const nb::bytes& data) {
  const std::string_view own(data.c_str(), data.size());
  std::vector<std::string> all;
  {
    const ReleaseGil released;
    all = self.gather(own);
  }
  std::vector<nb::bytes> result;
  for (const std::string& bytes : all) {
    result.emplace_back(bytes.data(), bytes.size());
  }
  return result;
}

// The GIL guards a metric's sums, so a copy waits for the other ranks.
std::unique_ptr<metric::Metric> merged(const metric::Metric& own, const Group& group) {
  const std::unique_ptr<metric::Metric> copy = own.clone();
  const ReleaseGil released;
  return distributed::merged(*copy, group);
}

}  // namespace

void bind_distributed(nb::module_& module) {
  nb::class_<Group>(module, "Group", group_documentation)
      .def(nb::init<>())
      .def_prop_ro("rank", &Group::rank, "This process's number, from 0.")
      .def_prop_ro("size", &Group::size, "The number of processes.")
      .def("barrier", barrier, "Returns when every rank has called it.")
      .def("broadcast", broadcast, "value"_a.none(), "root"_a = 0,
           "The `value` of the rank `root`. Those of the others are not read, and may be None.")
      .def("sum", sum, "value"_a, "The sum of the ranks' values, added in the order of the ranks.")
      .def("gather", gather, "data"_a, "The bytes of every rank, in the order of the ranks.")
      .def("__repr__", [](const Group& self) {
        return nb::str("<Group: rank {} of {}>").format(self.rank(), self.size());
      });
  module.def("init", init, init_documentation);
  module.def("merged", merged, "metric"_a, "group"_a,
             "A new metric that has taken in what `metric` has on each rank.");
}

}  // namespace glueball::python
