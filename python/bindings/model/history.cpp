#include <nanobind/stl/vector.h>

#include "bindings/model/fit.h"
#include "bindings/text.h"
#include "glueball/base/fail.h"

namespace glueball::python {
namespace {

constexpr auto documentation = R"(What `fit` measured, in the epochs before it resumed too.

`history["loss"]` is a list over the epochs, with NaN for those that lack the figure. It prints as
a table, in which a star marks the best epoch.)";

constexpr auto plot_documentation = R"(Draws the figures over the epochs, with matplotlib.

Args:
    names: The figures, each in a panel with its validation figure. By default all.
    path: A file to save the picture to, such as "history.png".

Returns:
    The matplotlib `Figure`.)";

}  // namespace

bool load_figures(nb::handle source, Figures& figures) {
  if (!nb::isinstance<nb::dict>(source)) {
    return false;
  }
  for (const nb::handle item : nb::list(source.attr("items")())) {
    std::string name;
    if (!nb::try_cast(item[0], name) || PyNumber_Check(nb::object(item[1]).ptr()) == 0) {
      fail<TypeError>("figures are numbers under strings, not {}", repr_of(item));
    }
    figures.set(name, static_cast<double>(nb::float_(nb::object(item[1]))));
  }
  return true;
}

nb::object store_figures(const Figures& figures) {
  nb::dict dict;
  for (const auto& [name, value] : figures) {
    dict[nb::cast(name)] = value;
  }
  return dict;
}

void bind_history(nb::module_& module) {
  nb::class_<History> type(module, "History", documentation);
  type.def(nb::init<std::vector<Figures>, std::optional<std::int64_t>>(), "epochs"_a,
           "best_epoch"_a = nb::none());
  type.def_ro("epochs", &History::epochs, "The figures of each finished epoch.");
  type.def_ro("best_epoch", &History::best_epoch,
              "The first epoch with the best monitored figure, counted from 1, or None.");
  type.def("names", &History::names, "The name of each figure that any epoch has.");
  type.def(
      "__getitem__", [](const History& self, const std::string& name) { return self[name]; },
      "name"_a);
  type.def(
      "__iter__", [](const History& self) { return nb::iter(nb::cast(self.names())); },
      nb::sig("def __iter__(self) -> collections.abc.Iterator[str]"));
  type.def("__repr__", [](const History& self) { return to_string(self); });
  type.def(
      "__reduce__",
      [](const History& self) {
        return nb::make_tuple(nb::type<History>(), nb::make_tuple(self.epochs, self.best_epoch));
      },
      nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"));
  def_in_python(type, "plot", "glueball._plot", "plot_history",
                "def plot(self, *names: str, path: str | os.PathLike[str] | None = None) -> "
                "typing.Any",
                plot_documentation);
}

}  // namespace glueball::python
