#include "glueball/train/metrics.h"

#include <nanobind/stl/vector.h>

#include "bindings/model/classes.h"
#include "bindings/model/parts.h"

namespace glueball::python {
namespace {

using metric::Metric;

template <class Kind>
using MetricClass = nb::class_<Kind, Metric>;

constexpr auto accuracy_documentation = R"(The share of right predictions.

Float predictions are a score for each class on `axis`, of which the first best wins and a NaN is
wrong. Integers and bools are the classes themselves.)";

constexpr auto f1_documentation = R"(The harmonic mean of precision and recall.

Args:
    axis: The axis of the classes, in predictions that are scores.
    macro: Takes the mean over all the classes that occur, instead of class 1 against class 0.)";

constexpr auto perplexity_documentation = R"(`exp(-mean(log(p)))` of the labels' probabilities.

Args:
    axis: The axis of the classes.
    from_logits: Whether the predictions are logits, or else probabilities.
    ignore_label: A label whose places do not count, as for padding.)";

// Only the deferred arithmetic runs without the GIL, which is what guards the sums.
void update(Metric& self, const Tensor& labels, const Tensor& predictions) {
  read(labels);
  read(predictions);
  self.update(labels, predictions);
}

template <class Kind>
void construct_with_axis(Kind* self, int axis) {
  new (self) Kind({.axis = axis});
}

}  // namespace

void bind_metrics(nb::module_& module) {
  nb::class_<Metric>(module, "Metric", "A figure of merit over the batches since the last `reset`.")
      .def("update", update, "labels"_a, "predictions"_a,
           "Takes in a batch. If it raises, it has taken in nothing.")
      .def("get", &Metric::get, "The figure, which is NaN while there are no samples.")
      .def("reset", &Metric::reset, "Forgets all the batches.")
      .def("totals", &Metric::totals, "All that was taken in, as numbers for `merge`.")
      .def(
          "merge", [](Metric& self, const std::vector<double>& totals) { self.merge(totals); },
          "totals"_a, "Takes in the `totals` of a metric like this one.")
      .def_prop_ro("name", &Metric::name, "What errors and reports call it.")
      .def("__repr__",
           [](const Metric& self) { return nb::str("<{}: {}>").format(self.name(), self.get()); });
  const auto axis = "axis"_a = -1;
  MetricClass<metric::Accuracy>(module, "Accuracy", accuracy_documentation)
      .def("__init__", construct_with_axis<metric::Accuracy>, nb::kw_only(), axis);
  MetricClass<metric::TopKAccuracy>(module, "TopKAccuracy",
                                    "The share of labels among the `k` best scores on `axis`.")
      .def(
          "__init__",
          [](metric::TopKAccuracy* self, std::int64_t k, int class_axis) {
            new (self) metric::TopKAccuracy(k, {class_axis});
          },
          "k"_a, nb::kw_only(), axis);
  MetricClass<metric::F1>(module, "F1", f1_documentation)
      .def(
          "__init__",
          [](metric::F1* self, int class_axis, bool macro) {
            new (self) metric::F1({class_axis, macro});
          },
          nb::kw_only(), axis, "macro"_a = false);
  MetricClass<metric::MCC>(module, "MCC",
                           "The Matthews correlation coefficient, for any number of classes.")
      .def("__init__", construct_with_axis<metric::MCC>, nb::kw_only(), axis);
  MetricClass<metric::Perplexity>(module, "Perplexity", perplexity_documentation)
      .def(
          "__init__",
          [](metric::Perplexity* self, int class_axis, bool from_logits,
             std::optional<std::int64_t> ignore_label) {
            new (self) metric::Perplexity({class_axis, from_logits, ignore_label});
          },
          nb::kw_only(), axis, "from_logits"_a = false, "ignore_label"_a = nb::none());
  MetricClass<metric::MAE>(module, "MAE", "The mean absolute error.").def(nb::init<>());
  MetricClass<metric::MSE>(module, "MSE", "The mean squared error.").def(nb::init<>());
  MetricClass<metric::Pearson>(module, "Pearson", "Pearson's correlation coefficient.")
      .def(nb::init<>());
}

}  // namespace glueball::python
