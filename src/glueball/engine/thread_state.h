#pragma once

#include <span>
#include <string_view>
#include <utility>

#include "glueball/engine/value.h"

namespace glueball::engine {

class ControlFlowTracer;
struct Op;

/// One operator's arithmetic, checked and ready to run or to defer. Its inputs are in the layouts
/// that its kernel asked for, and its outputs have layouts but no storage.
struct Task {
  const Op& op;
  Words attributes;
  std::span<Value* const> inputs;
  std::span<const Ref<Value>> outputs;
};

/// Takes arithmetic to run later. A hybrid region installs one.
class Recorder {
 public:
  /// Notes `task`, and gives its outputs storages that are pending on this recorder.
  virtual void defer(const Task& task) = 0;
  /// Runs what was deferred if `storage` is still pending. Any thread may call it, at any time.
  virtual void fulfil(const Storage& storage, const Cut& cut) = 0;

 protected:
  ~Recorder() = default;
};

/// Watches what a program does with tensors, as the program wrote it. A trace installs one.
class Tracer {
 public:
  /// An operator was applied. Each output is a new `Value`, whose address can stand for it.
  virtual void on_apply(const Op& op, Words attributes, std::span<const Tensor* const> inputs,
                        std::span<const Tensor> outputs) = 0;
  /// The host is about to read `tensor`. Throwing refuses the read.
  virtual void on_read(const Tensor& tensor, SourceLine caller) = 0;
  /// Something that no graph can hold, such as a custom gradient, is about to be used.
  virtual void on_untraceable(std::string_view what) = 0;
  /// `tensor` is an inner value that users may ask for by `name`, such as a child block's output.
  virtual void on_internal(std::string_view /*name*/, const Tensor& /*tensor*/) {}

  /// The shape of `tensor`, with the sizes that may differ in another call symbolic.
  virtual Shape shape_of(const Tensor& tensor) { return layout_of(tensor).dims; }
  /// `scalar`, a new weak int64, holds the symbolic `size`.
  virtual void on_size_operand(Size /*size*/, const Tensor& /*scalar*/) {}
  /// The size that stands for the integer `scalar`, which now holds `value`.
  virtual Size size_from(const Tensor& /*scalar*/, std::int64_t value) { return value; }

  /// What `cond`, `while_loop` and `scan` hand their bodies to, or null.
  virtual ControlFlowTracer* control_flow() { return nullptr; }

 protected:
  ~Tracer() = default;
};

/// A running block's name within its parent, so that reports can say where something happened.
struct Scope {
  std::string_view name;
  const Scope* outer;
};

/// What `apply` does on this thread.
struct ThreadState {
  Recorder* recorder = nullptr;
  Tracer* tracer = nullptr;
  const Scope* scope = nullptr;
  /// Whether operators write the tape.
  bool recording = false;
  /// Whether layers behave as in training.
  bool training = false;
};

inline constinit thread_local ThreadState thread_state;

/// Sets a variable, such as a field of `thread_state`, until the end of the scope.
template <class T>
class Override {
 public:
  Override(T& variable, std::type_identity_t<T> value)
      : variable_(variable), saved_(std::exchange(variable, std::move(value))) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { variable_ = saved_; }

 private:
  T& variable_;
  T saved_;
};

}  // namespace glueball::engine
