#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "bindings/model/parts.h"
#include "bindings/model/trees.h"
#include "bindings/model/user_data.h"
#include "glueball/base/fail.h"

namespace glueball::python {
namespace {

using data::Dataset;
using DatasetObject = nb::typed<nb::object, Dataset>;

/// The C++ part of a Python subclass, which is reached only through a method that it lacks.
class Unfinished : public Dataset {
 public:
  std::int64_t size() const override {
    fail<TypeError>("a subclass of Dataset must define __len__");
  }
  Tree get(std::int64_t /*index*/) const override {
    fail<TypeError>("a subclass of Dataset must define __getitem__");
  }
};
static_assert(sizeof(Unfinished) == sizeof(Dataset), "it is built in the place of a Dataset");

/// The Python object for `dataset`, which keeps what that has borrowed.
DatasetObject owning(const Borrower& borrower, const std::shared_ptr<Dataset>& dataset) {
  nb::object object = nb::cast(dataset);
  borrower.hand_to(object);
  return object;
}

nb::object get_item(const Dataset& self, std::int64_t index) {
  const std::int64_t size = self.size();
  if (index < -size || index >= size) {
    fail<IndexError>("there is no sample {} in a dataset of {}", index, size);
  }
  Tree sample;
  {
    const ReleaseGil released;
    sample = self.get(index < 0 ? index + size : index);
  }
  return from_tree(sample);
}

DatasetObject transform(nb::handle dataset, nb::handle function) {
  Borrower borrower;
  return owning(borrower, data::transform(borrower.dataset("transform", dataset),
                                          borrower.transform("transform", function, true)));
}

DatasetObject transform_first(nb::handle dataset, nb::handle function) {
  Borrower borrower;
  const char* who = "transform_first";
  return owning(borrower, data::transform_first(borrower.dataset(who, dataset),
                                                borrower.transform(who, function, false)));
}

DatasetObject subset(nb::handle dataset, nb::handle indices) {
  Borrower borrower;
  return owning(borrower, data::subset(borrower.dataset("subset", dataset), to_indices(indices)));
}

DatasetObject chain(const nb::args& datasets) {
  Borrower borrower;
  std::vector<data::SharedDataset> parts;
  for (const nb::handle dataset : datasets) {
    parts.push_back(borrower.dataset("chain", dataset));
  }
  return owning(borrower, data::chain(std::move(parts)));
}

nb::typed<nb::list, Dataset> random_split(nb::handle dataset, const std::vector<double>& shares,
                                          std::uint64_t seed) {
  Borrower borrower;
  const data::SharedDataset whole = borrower.dataset("random_split", dataset);
  nb::list parts;
  for (const std::shared_ptr<Dataset>& part : data::random_split(whole, shares, {.seed = seed})) {
    parts.append(owning(borrower, part));
  }
  return parts;
}

void bind_base(nb::module_& module) {
  nb::class_<Dataset>(module, "Dataset", nb::dynamic_attr(), nb::is_weak_referenceable(),
                      "Numbered samples. A subclass defines `__len__` and `__getitem__`.\n\n"
                      "Any other object with those two will do as a dataset too.")
      .def("__init__", [](Dataset* self) { new (static_cast<void*>(self)) Unfinished; })
      .def("__len__", &Dataset::size)
      .def("__getitem__", get_item, nb::sig("def __getitem__(self, index: int, /) -> typing.Any"))
      .def(
          "__iter__", [](nb::handle self) { return nb::steal(PySeqIter_New(self.ptr())); },
          nb::sig("def __iter__(self) -> collections.abc.Iterator[typing.Any]"))
      .def("transform", transform, "function"_a,
           "This dataset with `function` applied to each sample as it is read. The items of a "
           "tuple are its arguments.")
      .def("transform_first", transform_first, "function"_a,
           "This dataset with `function` applied to the first item of each sample.");

  nb::class_<data::ArrayDataset, Dataset>(module, "ArrayDataset",
                                          "The rows of arrays of one length. A sample is a tuple "
                                          "of a row of each, or the only one's row.")
      .def(
          "__init__",
          [](data::ArrayDataset* self, const nb::args& arrays) {
            new (self) data::ArrayDataset(to_tensors("ArrayDataset", arrays));
          },
          nb::sig("def __init__(self, *arrays: glueball.typing.TensorLike) -> None"))
      .def_prop_ro("arrays", &data::ArrayDataset::arrays, "The tensors, whole.");
}

void bind_batching(nb::module_& module) {
  nb::class_<data::Batchify>(module, "Batchify", "A function that makes a batch of samples.")
      .def(
          "__call__",
          [](const data::Batchify& self, nb::handle samples) {
            return from_tree(self(to_samples(samples)));
          },
          "samples"_a,
          nb::sig(
              "def __call__(self, samples: collections.abc.Iterable[typing.Any]) -> typing.Any"));
  module.def(
      "stack_samples",
      [](nb::handle samples) { return from_tree(data::stack_samples(to_samples(samples))); },
      "samples"_a,
      nb::sig("def stack_samples(samples: collections.abc.Iterable[typing.Any]) -> typing.Any"),
      "The batch of `samples`, field by field: arrays and numbers as tensors, and the rest as "
      "lists.");
  module.def(
      "pad_samples",
      [](double value, bool lengths, std::int64_t multiple) {
        return data::pad_samples({.value = value, .lengths = lengths, .multiple = multiple});
      },
      nb::kw_only(), "value"_a = 0.0, "lengths"_a = false, "multiple"_a = 1,
      R"(A `stack_samples` that first pads each field with an axis to the longest in the batch.

Args:
    value: What follows the end of a shorter sequence.
    lengths: Gives a tuple of the padded tensor and the lengths in place of the tensor.
    multiple: Rounds the padded length up to a multiple of this.)");
}

}  // namespace

void bind_dataset(nb::module_& module) {
  bind_base(module);
  module.def("transform", transform, "dataset"_a, "function"_a,
             "`Dataset.transform` for any dataset.");
  module.def("transform_first", transform_first, "dataset"_a, "function"_a,
             "`Dataset.transform_first` for any dataset.");
  module.def("subset", subset, "dataset"_a, "indices"_a,
             "The samples at `indices`, in that order.");
  module.def("chain", chain, nb::sig("def chain(*datasets: object) -> Dataset"),
             "The samples of each dataset in turn.");
  module.def("random_split", random_split, "dataset"_a, "shares"_a, nb::kw_only(), "seed"_a = 0,
             "Deals every sample to one of several subsets, whose sizes are in proportion to "
             "`shares`. Each keeps the dataset's order.");
  bind_batching(module);
}

}  // namespace glueball::python
