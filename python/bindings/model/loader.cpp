#include "bindings/model/parts.h"
#include "bindings/model/trees.h"
#include "bindings/model/user_data.h"
#include "glueball/base/fail.h"
#include "glueball/engine/thread_state.h"

namespace glueball::python {
namespace {

using data::DataLoader;

/// Python's iterator over one epoch.
class Batches {
 public:
  explicit Batches(nb::pointer_and_handle<DataLoader> loader)
      : loop_(std::make_unique<Loop>(Loop{.loader = nb::borrow(loader.h)})) {
    const ReleaseGil released;
    loop_->pass = loader.p->start();
  }
  Batches(Batches&&) noexcept = default;
  Batches& operator=(Batches&&) = delete;

  ~Batches() { close(); }

  /// Stops the workers, and only then lets go of what they call.
  void close() {
    if (loop_ == nullptr || is_running_) {
      return;
    }
    // The collector may run in a worker, which cannot wait for its own end.
    if (is_loader_worker()) {
      Py_AddPendingCall(end, loop_.release());
    } else {
      end(loop_.release());
    }
  }

  /// The loader's object, or null once closed.
  PyObject* loader() const { return loop_ == nullptr ? nullptr : loop_->loader.ptr(); }

  nb::object next() {
    if (is_running_ || loop_ == nullptr) {
      fail<Error>("DataLoader: this iterator is already making a batch, or is being collected");
    }
    const engine::Override running(is_running_, true);
    std::optional<Tree> batch;
    while (!fetch(batch)) {
      if (PyErr_CheckSignals() != 0) {
        throw nb::python_error();
      }
    }
    if (!batch) {
      throw nb::stop_iteration();
    }
    return from_tree(*batch);
  }

 private:
  struct Loop {
    /// It owns the Python objects that the workers call.
    nb::object loader;
    std::optional<data::Pass> pass;
  };

  static int end(void* pointer) {
    const nb::error_scope pending_error;
    const std::unique_ptr<Loop> loop(static_cast<Loop*>(pointer));
    const ReleaseGil released;
    loop->pass.reset();
    return 0;
  }

  /// Gives up after a moment, so that Ctrl-C is heard while a worker is slow.
  bool fetch(std::optional<Tree>& batch) {
    const ReleaseGil released;
    if (!loop_->pass->wait(std::chrono::milliseconds(50))) {
      return false;
    }
    batch = loop_->pass->next();
    return true;
  }

  std::unique_ptr<Loop> loop_;
  bool is_running_ = false;
};

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (nb::inst_ready(self)) {
    Py_VISIT(nb::inst_ptr<Batches>(self)->loader());
  }
  return 0;
}

// The collector finalizes all of a cycle before it clears any of it, so no worker outlives a
// dataset.
void finalize(PyObject* self) {
  if (nb::inst_ready(self)) {
    nb::inst_ptr<Batches>(self)->close();
  }
}

const PyType_Slot collector_slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverse)},
                                       {Py_tp_finalize, reinterpret_cast<void*>(finalize)},
                                       {0, nullptr}};

constexpr auto loader_doc = R"(The batches of a dataset. Each loop over it is one epoch.

The batches depend on the seed and the epoch, and never on the workers.

Args:
    dataset: Any object with `__len__` and `__getitem__`.
    batch_size: The samples in a batch, over all ranks together.
    shuffle: Takes the samples in a new order each epoch.
    seed: Decides the order, and the draws of random transforms. All ranks must give the same.
    last_batch: Samples that do not fill a batch: "keep", "discard", or "rollover" to the next epoch.
    workers: Threads that make batches ahead.
    prefetch: The most batches that are made ahead. The default is two for each worker.
    rank: Which of the `ranks` runs of each batch this loader gives. A run may be empty.
    ranks: The number of processes that share the batches.
    skip_bad_samples: Leaves out a sample that raises `FormatError` or `OSError`.
    batchify: A function of a list of samples, or a tuple or a dict with one for each field.
    sampler: The indices in their order, or a function that gives them for an epoch.
    batch_sampler: The same, already cut into batches.)";

void bind_constructor(nb::class_<DataLoader, io::Resumable>& type) {
  type.def(
      "__init__",
      [](nb::pointer_and_handle<DataLoader> self, nb::handle dataset, std::int64_t batch_size,
         bool shuffle, std::uint64_t seed, const std::string& last_batch, int workers,
         std::optional<int> prefetch, int rank, int ranks, bool skip_bad_samples,
         nb::handle batchify, nb::handle sampler, nb::handle batch_sampler) {
        const int policy = choice("last_batch", last_batch, {"keep", "discard", "rollover"});
        Borrower borrower;
        // First, as the property `dataset` finds it there.
        const data::SharedDataset samples = borrower.dataset("DataLoader", dataset);
        new (self.p) DataLoader(samples, {.batch_size = batch_size,
                                          .shuffle = shuffle,
                                          .seed = seed,
                                          .last_batch = static_cast<data::LastBatch>(policy),
                                          .workers = workers,
                                          .prefetch = prefetch,
                                          .rank = rank,
                                          .ranks = ranks,
                                          .skip_bad_samples = skip_bad_samples,
                                          .batchify = borrower.batchify(batchify),
                                          .sampler = borrower.sampler(sampler),
                                          .batch_sampler = borrower.batch_sampler(batch_sampler)});
        borrower.hand_to(self.h);
      },
      "dataset"_a, "batch_size"_a = 1, nb::kw_only(), "shuffle"_a = false, "seed"_a = 0,
      "last_batch"_a = "keep", "workers"_a = 0, "prefetch"_a = nb::none(), "rank"_a = 0,
      "ranks"_a = 1, "skip_bad_samples"_a = false, "batchify"_a = nb::none(),
      "sampler"_a = nb::none(), "batch_sampler"_a = nb::none());
}

}  // namespace

void bind_loader(nb::module_& module) {
  nb::class_<Batches>(module, "_Batches", "One loop over a loader. Dropping it stops its workers.",
                      nb::type_slots(collector_slots))
      .def(
          "__iter__", [](nb::handle self) { return self; },
          nb::sig("def __iter__(self) -> _Batches"))
      .def("__next__", &Batches::next, nb::sig("def __next__(self) -> typing.Any"));

  nb::class_<DataLoader, io::Resumable> type(module, "DataLoader", loader_doc, nb::dynamic_attr(),
                                             nb::is_weak_referenceable());
  bind_constructor(type);
  type.def("__len__", &DataLoader::size, "The number of batches in the whole of the current epoch.")
      .def("__iter__", [](nb::pointer_and_handle<DataLoader> self) { return Batches(self); })
      .def_prop_ro(
          "dataset",
          [](nb::pointer_and_handle<DataLoader> self) -> nb::object {
            return self.h.attr("__borrowed__")[0];
          },
          nb::for_getter(nb::sig("def dataset(self) -> typing.Any")),
          "The dataset that it was given.")
      .def_prop_ro(
          "batch_size", [](const DataLoader& self) { return self.options().batch_size; },
          "The samples in a batch, over all ranks together.")
      .def_prop_ro("epoch", &DataLoader::epoch,
                   "The current epoch, from 0. It goes up when a loop finds that no batch is left.")
      .def_prop_ro(
          "batch", [](const DataLoader& self) { return self.position().batch; },
          "How many batches of the current epoch have been handed out.")
      .def(
          "seek",
          [](DataLoader& self, std::int64_t epoch, std::int64_t batch) {
            self.seek({.epoch = epoch, .batch = batch});
          },
          "epoch"_a, "batch"_a = 0, "Makes the next loop start after that many batches of `epoch`.")
      .def_prop_ro(
          "skipped",
          [](const DataLoader& self) {
            nb::typed<nb::dict, int, nb::str> messages;
            for (const auto& [index, message] : self.skipped()) {
              // A message may quote a file's name, which need not be UTF-8.
              messages[nb::int_(index)] = nb::bytes(message.data(), message.size())
                                              .attr("decode")("utf-8", "backslashreplace");
            }
            return messages;
          },
          "The samples skipped so far, by index, each with its error's message.")
      .def_prop_ro("failed_sample", &DataLoader::failed_sample,
                   "The index of the sample whose exception ended the latest loop, or None.");

  nb::module_::import_("atexit").attr("register")(nb::cpp_function(retire_loader_workers));
}

}  // namespace glueball::python
