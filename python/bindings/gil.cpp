#include "bindings/gil.h"

#include "bindings/parking.h"
#include "glueball/base/error.h"
#include "glueball/engine/thread_state.h"
#include "glueball/engine/value.h"

namespace glueball::python {
namespace {

// The cheapest operator takes a microsecond or two on this many elements.
constexpr double large_work = 8192;

}  // namespace

void ReleaseGil::acquire() noexcept {
  parking_at_exit([&] { PyEval_RestoreThread(state_); });
}

AcquireGil::AcquireGil() {
  if (!nb::is_alive()) {
    throw Error("cannot call Python: the interpreter has exited");
  }
  state_ = parking_at_exit(PyGILState_Ensure);
}

nb::object call(nb::handle function, const nb::tuple& args, nb::handle kwargs) {
  PyObject* result =
      parking_at_exit([&] { return PyObject_Call(function.ptr(), args.ptr(), kwargs.ptr()); });
  if (result == nullptr) {
    throw nb::python_error();
  }
  return nb::steal(result);
}

void Work::add(const Tensor& tensor) {
  if (tensor.defined()) {
    const engine::Layout& layout = tensor.value()->layout;
    cover(layout.dims);
    // Indices and masks are read at the call.
    may_run_graph_ = may_run_graph_ || (!is_floating(layout.dtype) && is_pending(tensor));
  }
}

void Work::add(const Tensors& tensors) {
  for (const Tensor& tensor : tensors) {
    add(tensor);
  }
}

void Work::cover(const Dims& dims) {
  for (std::size_t i = 0; i < dims.size(); ++i) {
    if (i == extents_from_last_.size()) {
      extents_from_last_.push_back(1);
    }
    extents_from_last_[i] = std::max(extents_from_last_[i], dims[dims.size() - 1 - i]);
  }
}

double Work::elements() const {
  double count = 1;
  for (const std::int64_t extent : extents_from_last_) {
    count *= static_cast<double>(extent);
  }
  return count;
}

bool Work::is_large() const { return may_run_graph_ || elements() >= large_work; }

bool is_pending(const Tensor& tensor) {
  return tensor.defined() && tensor.value()->storage->pending != nullptr;
}

const std::byte* read(const Tensor& tensor) {
  const ReleaseGil released(is_pending(tensor));
  return engine::read(tensor);
}

RegionUnderGil::RegionUnderGil(bool enabled)
    : outermost_(enabled && engine::thread_state.recorder == nullptr),
      region_(std::in_place, enabled) {}

RegionUnderGil::~RegionUnderGil() {
  // A region that was never left ends with its thread, which by then has no GIL to release.
  const ReleaseGil released(outermost_ && Py_IsInitialized() != 0 && PyGILState_Check() != 0);
  region_.reset();
}

SharedObject share(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* pointer) {
            if (nb::is_alive()) {
              const AcquireGil gil;
              Py_DECREF(pointer);
            }
          }};
}

}  // namespace glueball::python
