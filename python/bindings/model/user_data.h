#pragma once

#include "bindings/model/classes.h"
#include "glueball/data/loader.h"

// A user's datasets and functions, as C++ can call them from any thread.
//
// C++ only borrows these objects. Their owner is the `__dict__` of the Python object that was made
// from them, where the collector sees them, so a dataset may well hold its own loader.
namespace glueball::python {

/// Collects the objects that C++ borrows.
class Borrower {
 public:
  /// A dataset of ours, or any object with `__len__` and `__getitem__`.
  data::SharedDataset dataset(std::string_view who, nb::handle object);
  /// A function of a sample. With `spreads`, a tuple's items are its arguments.
  data::SampleTransform transform(std::string_view who, nb::handle function, bool spreads);
  /// `None`, a function of a list of samples, or a tuple or a dict of those.
  data::Batchify batchify(nb::handle object);
  /// `None`, a function of the epoch, or something to iterate over in each.
  data::Sampler sampler(nb::handle object);
  data::BatchSampler batch_sampler(nb::handle object);

  /// Makes `owner` keep all that was borrowed so far.
  void hand_to(nb::handle owner) const;

 private:
  template <class Result>
  std::function<Result(std::int64_t)> order(std::string_view who, nb::handle object,
                                            Result (*convert)(nb::handle));

  nb::list objects_;
};

/// `to_tree`, except that a named tuple is a tuple and any dict is a dict.
Tree to_sample(nb::handle object);
/// The same for each item.
std::vector<Tree> to_samples(nb::handle objects);

/// The integers in a tensor, an array or any iterable.
std::vector<std::int64_t> to_indices(nb::handle object);

/// Whether this thread is a loader's worker that has called Python.
bool is_loader_worker();

/// Keeps the workers out of Python from now on, as one that came later would be killed inside it.
void retire_loader_workers();

}  // namespace glueball::python
