#include "bindings/model/user_data.h"

#include <atomic>

#include "bindings/from_host.h"
#include "bindings/model/trees.h"
#include "bindings/parking.h"
#include "glueball/base/fail.h"
#include "glueball/data/prefetcher.h"
#include "glueball/data/samples.h"

namespace glueball::python {
namespace {

constinit std::atomic<bool> is_exiting = false;
constinit thread_local bool is_worker = false;

/// Makes a worker one Python thread for all its life, so that a `threading.local` keeps its values.
class WorkerState {
 public:
  WorkerState() : gil_(PyGILState_Ensure()), state_(PyEval_SaveThread()) { is_worker = true; }
  WorkerState(const WorkerState&) = delete;
  WorkerState& operator=(const WorkerState&) = delete;
  ~WorkerState() {
    if (!is_exiting) {
      parking_at_exit([&] { PyEval_RestoreThread(state_); });
      PyGILState_Release(gil_);
    }
  }

 private:
  PyGILState_STATE gil_;
  PyThreadState* state_;
};

/// A Python exception on its way through a loader.
class PythonFailure final : public nb::python_error, public data::SampleFailure {
 public:
  explicit PythonFailure(nb::python_error&& error) : nb::python_error(std::move(error)) {}

  void add_note(const std::string& note) override {
    const AcquireGil gil;
    // This is `add_note`, which came with Python 3.11.
    nb::list notes(nb::getattr(value(), "__notes__", nb::list()));
    notes.append(note);
    if (PyObject_SetAttrString(value().ptr(), "__notes__", notes.ptr()) != 0) {
      PyErr_Clear();  // A frozen exception is still better than an error about its note.
    }
  }

  std::optional<std::string> damage() const override {
    const AcquireGil gil;
    const nb::object format_error = nb::module_::import_("glueball.errors").attr("FormatError");
    if (!matches(PyExc_OSError) && !matches(format_error)) {
      return std::nullopt;
    }
    const nb::bytes text(nb::str(value()).attr("encode")("utf-8", "backslashreplace"));
    return std::string(text.c_str(), text.size());
  }
};

/// `function()` under the GIL.
template <class Function>
auto in_python(Function function) {
  if (PyGILState_GetThisThreadState() == nullptr) {
    thread_local const WorkerState state;
  }
  const AcquireGil gil;
  try {
    return function();
  } catch (nb::python_error& error) {
    if (!error.matches(PyExc_StopIteration)) {
      throw PythonFailure(std::move(error));
    }
    // It would end the caller's loop as if the epoch were over.
    error.restore();
    nb::chain_error(PyExc_RuntimeError, "a dataset's code raised StopIteration");
    throw PythonFailure(nb::python_error());
  }
}

class PythonDataset : public data::Dataset {
 public:
  explicit PythonDataset(nb::handle object) : object_(object) {}

  std::int64_t size() const override {
    return in_python([&] {
      const std::int64_t size = parking_at_exit([&] { return PyObject_Length(object_.ptr()); });
      return size < 0 ? throw nb::python_error() : size;
    });
  }
  Tree get(std::int64_t index) const override {
    return in_python(
        [&] { return to_sample(call(object_.attr("__getitem__"), nb::make_tuple(index))); });
  }

 private:
  nb::handle object_;
};

/// Whether `object` is a C++ dataset whose methods no subclass has replaced.
bool is_native(nb::handle object) {
  const auto inherits = [&](const char* name) {
    return nb::getattr(object.type(), name).is(nb::getattr(nb::type<data::Dataset>(), name));
  };
  return nb::isinstance<data::Dataset>(object) && inherits("__getitem__") && inherits("__len__");
}

void check_callable(std::string_view who, nb::handle function) {
  if (PyCallable_Check(function.ptr()) == 0) {
    fail<TypeError>("{}: needs a function, not {}", who, class_name(function));
  }
}

Tree with_plain_containers(Tree tree, int depth) {
  constexpr int max_depth = 64;
  if (depth > max_depth) {
    fail("a sample is nested more than {} deep, or holds itself", max_depth);
  }
  if (tree.kind() == Tree::Kind::opaque) {
    const nb::handle object(static_cast<PyObject*>(tree.object()));
    if (PyTuple_Check(object.ptr())) {
      tree = to_tree(nb::handle(reinterpret_cast<PyObject*>(&PyTuple_Type))(object));
    } else if (PyDict_Check(object.ptr())) {
      tree = to_tree(nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(object));
    }
  }
  if (!data::has_fields(tree)) {
    return tree;
  }
  std::vector<Tree> items;
  for (const Tree& item : tree.items()) {
    items.push_back(with_plain_containers(item, depth + 1));
  }
  return data::with_items(tree, std::move(items));
}

std::vector<std::vector<std::int64_t>> to_batches(nb::handle object) {
  std::vector<std::vector<std::int64_t>> batches;
  for (const nb::handle batch : object) {
    batches.push_back(to_indices(batch));
  }
  return batches;
}

}  // namespace

data::SharedDataset Borrower::dataset(std::string_view who, nb::handle object) {
  if (!nb::hasattr(object.type(), "__len__") || !nb::hasattr(object.type(), "__getitem__")) {
    fail<TypeError>("{}: a dataset needs __len__ and __getitem__, and {} does not have both", who,
                    class_name(object));
  }
  objects_.append(object);
  if (const Tensor* tensor = tensor_in(object)) {
    return std::make_shared<data::ArrayDataset>(*tensor);
  }
  if (!is_native(object)) {
    return std::make_shared<PythonDataset>(object);
  }
  check_constructed(object);
  return {data::SharedDataset(), &nb::cast<const data::Dataset&>(object)};
}

data::SampleTransform Borrower::transform(std::string_view who, nb::handle function, bool spreads) {
  check_callable(who, function);
  objects_.append(function);
  if (nb::isinstance<data::Transform>(function)) {
    return nb::cast<data::Transform>(function);
  }
  return [function, spreads](const Tree& sample) {
    return in_python([&] {
      const nb::object object = from_tree(sample);
      const bool is_spread = spreads && sample.kind() == Tree::Kind::tuple;
      return to_sample(call(function, is_spread ? nb::tuple(object) : nb::make_tuple(object)));
    });
  };
}

data::Batchify Borrower::batchify(nb::handle object) {
  if (object.is_none()) {
    return nullptr;
  }
  if (nb::isinstance<data::Batchify>(object)) {
    return nb::cast<data::Batchify>(object);
  }
  if (nb::isinstance<nb::tuple>(object)) {
    std::vector<data::Batchify> functions;
    for (const nb::handle item : object) {
      functions.push_back(batchify(item));
    }
    return data::by_position(std::move(functions));
  }
  if (nb::isinstance<nb::dict>(object)) {
    std::map<std::string, data::Batchify> functions;
    for (const auto [key, item] : nb::borrow<nb::dict>(object)) {
      functions[nb::str(key).c_str()] = batchify(item);
    }
    return data::by_key(std::move(functions));
  }
  check_callable("DataLoader's batchify", object);
  objects_.append(object);
  return [object](const std::vector<Tree>& samples) {
    return in_python(
        [&] { return to_tree(call(object, nb::make_tuple(from_tree(Tree::list(samples))))); });
  };
}

template <class Result>
std::function<Result(std::int64_t)> Borrower::order(std::string_view who, nb::handle object,
                                                    Result (*convert)(nb::handle)) {
  if (object.is_none()) {
    return nullptr;
  }
  const bool is_function = PyCallable_Check(object.ptr()) != 0;
  const bool is_iterable = nb::hasattr(object, "__iter__") || PySequence_Check(object.ptr()) != 0;
  if (!is_function && (!is_iterable || PyIter_Check(object.ptr()) != 0)) {
    fail<TypeError>(
        "DataLoader: {} must be a function of the epoch, or something to iterate over again in "
        "each, not {}",
        who, class_name(object));
  }
  objects_.append(object);
  return [=](std::int64_t epoch) {
    return in_python([&] {
      return convert(is_function ? call(object, nb::make_tuple(epoch)) : nb::borrow(object));
    });
  };
}

data::Sampler Borrower::sampler(nb::handle object) { return order("sampler", object, to_indices); }

data::BatchSampler Borrower::batch_sampler(nb::handle object) {
  return order("batch_sampler", object, to_batches);
}

void Borrower::hand_to(nb::handle owner) const {
  owner.attr("__dict__")["__borrowed__"] = nb::tuple(objects_);
}

Tree to_sample(nb::handle object) { return with_plain_containers(to_tree(object), 0); }

std::vector<Tree> to_samples(nb::handle objects) {
  std::vector<Tree> samples;
  for (const nb::handle object : objects) {
    samples.push_back(to_sample(object));
  }
  return samples;
}

std::vector<std::int64_t> to_indices(nb::handle object) {
  if (tensor_in(object) != nullptr || is_numpy(object, "ndarray")) {
    const Tensor tensor = to_tensor("indices", object);
    if (tensor.rank() != 1 || !is_integer(tensor.dtype())) {
      fail<TypeError>("indices must be integers along one axis, not {}", to_string(Tree(tensor)));
    }
    read(tensor);
    return tensor.to_vector<std::int64_t>();
  }
  std::vector<std::int64_t> indices;
  for (const nb::handle item : object) {
    Size index;
    if (PyBool_Check(item.ptr()) || !load(item, index)) {
      fail<TypeError>("indices must be integers, not {}", class_name(item));
    }
    indices.push_back(index);
  }
  return indices;
}

bool is_loader_worker() { return is_worker; }

void retire_loader_workers() {
  is_exiting = true;
  const ReleaseGil released;
  data::retire_workers();
}

}  // namespace glueball::python
