#pragma once

#include <memory>
#include <optional>

#include "bindings/casters.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/size_checks.h"

// The GIL is released around a whole call into the library, and never from inside one: a thread
// that waited for it while holding one of the library's locks could deadlock with its owner.
namespace glueball::python {

/// Lets other Python threads run until the end of the scope, unless `release` is false.
class ReleaseGil {
 public:
  explicit ReleaseGil(bool release = true) : state_(release ? PyEval_SaveThread() : nullptr) {}
  ReleaseGil(const ReleaseGil&) = delete;
  ReleaseGil& operator=(const ReleaseGil&) = delete;
  ~ReleaseGil() {
    if (state_ != nullptr) {
      acquire();
    }
  }

 private:
  void acquire() noexcept;

  PyThreadState* state_;
};

/// Holds the GIL until the end of the scope. A daemon thread is parked here while the interpreter
/// exits, and once that is gone, this raises.
class AcquireGil {
 public:
  AcquireGil();
  AcquireGil(const AcquireGil&) = delete;
  AcquireGil& operator=(const AcquireGil&) = delete;
  ~AcquireGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

/// `function(*args, **kwargs)`, for the user's code. A daemon thread can end inside it.
nb::object call(nb::handle function, const nb::tuple& args, nb::handle kwargs = {});

/// A guess, from a call's arguments, at whether it lasts long enough to release the GIL for.
class Work {
 public:
  template <class... Args>
  explicit Work(const Args&... arguments) {
    (add(arguments), ...);
  }

  /// Counts one more argument. Tensors and shapes count as if they broadcast together.
  void add(const Tensor& tensor);
  void add(const Operand& operand) { add(operand.tensor()); }
  void add(const Tensors& tensors);
  void add(const Shape& shape) { cover(untraced_dims(shape)); }
  void add(Size size) { cover({size.untraced()}); }
  template <class T>
  void add(const T& /*option*/) {}

  /// About how many elements the call touches.
  double elements() const;
  /// Whether that takes much longer than handing the GIL over does.
  bool is_large() const;

 private:
  void cover(const Dims& dims);

  Dims extents_from_last_;
  bool may_run_graph_ = false;
};

/// Whether the arithmetic behind `tensor` is still deferred.
bool is_pending(const Tensor& tensor);

/// Runs whatever is deferred behind `tensor`, without the GIL, and returns its first element. That
/// stays valid while the caller's own handle does.
const std::byte* read(const Tensor& tensor);

/// A hybrid region for a thread that holds the GIL. Its graph runs without it.
class RegionUnderGil {
 public:
  explicit RegionUnderGil(bool enabled = true);
  RegionUnderGil(const RegionUnderGil&) = delete;
  RegionUnderGil& operator=(const RegionUnderGil&) = delete;
  ~RegionUnderGil();

 private:
  bool outermost_;
  std::optional<hybrid::Region> region_;
};

/// A Python object that C++ may copy and destroy without the GIL. Using it takes the GIL.
using SharedObject = std::shared_ptr<PyObject>;

/// A new reference to `object`.
SharedObject share(nb::handle object);

/// `function`, as a callable that releases the GIL when its arguments are large.
template <class Result, class... Args>
auto releasing_gil(Result (*function)(Args...)) {
  return [function](Args... arguments) {
    const ReleaseGil released(Work(arguments...).is_large());
    return function(std::forward<Args>(arguments)...);
  };
}

}  // namespace glueball::python
