#include "glueball/ops/control_flow.h"

#include <nanobind/stl/pair.h>

#include "bindings/define.h"

// These take and give flat lists. `glueball._control_flow` puts any nesting around them.
namespace glueball::python {
namespace {

using TwoLists = std::pair<Tensors, Tensors>;

template <class Result, class... Arguments>
Result call_back(nb::handle function, const Arguments&... arguments) {
  const AcquireGil gil;
  return nb::cast<Result>(call(function, nb::make_tuple(arguments...)));
}

Tensors flat_cond(const Tensor& predicate, nb::handle if_true, nb::handle if_false) {
  const ReleaseGil released;
  return cond(
      predicate, [&] { return call_back<Tensors>(if_true); },
      [&] { return call_back<Tensors>(if_false); }, SourceLine());
}

Tensors flat_while_loop(nb::handle condition, nb::handle body, Tensors state,
                        std::optional<Size> max_iterations) {
  const ReleaseGil released;
  return while_loop([&](const Tensors& now) { return call_back<Tensor>(condition, now); },
                    [&](const Tensors& now) { return call_back<Tensors>(body, now); },
                    std::move(state), {max_iterations}, SourceLine());
}

TwoLists flat_scan(nb::handle body, Tensors state, const Tensors& sequences, int axis,
                   bool reverse) {
  const ReleaseGil released;
  const auto step = [&](const Tensors& now, const Tensors& items) -> Scanned {
    auto [next, outputs] = call_back<TwoLists>(body, now, items);
    return {std::move(next), std::move(outputs)};
  };
  Scanned all = scan(step, std::move(state), sequences, {axis, reverse});
  return {std::move(all.state), std::move(all.outputs)};
}

}  // namespace

void bind_control_flow(nb::module_& module) {
  nb::module_ inner = module.def_submodule("control_flow", "Branches and loops over flat lists.");
  inner.def("cond", flat_cond, "predicate"_a, "if_true"_a, "if_false"_a,
            "The tensors that one of the two functions returns.");
  inner.def("while_loop", flat_while_loop, "condition"_a, "body"_a, "state"_a,
            "max_iterations"_a.none(), "The last state.");
  inner.def("scan", flat_scan, "body"_a, "state"_a, "sequences"_a, "axis"_a, "reverse"_a,
            "The last state, and the stacked outputs.");
}

}  // namespace glueball::python
