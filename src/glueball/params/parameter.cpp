#include "glueball/params/parameter.h"

#include <mutex>

#include "glueball/autograd/leaf.h"
#include "glueball/base/checks.h"
#include "glueball/base/fail.h"
#include "glueball/engine/pretence.h"
#include "glueball/engine/thread_state.h"
#include "glueball/hybrid/fallback.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/creation.h"
#include "glueball/params/first_value.h"
#include "glueball/params/observer.h"

namespace glueball {
namespace {

/// While one lives, operators run at once, and no tape, trace or observer learns of them.
struct Unwatched {
  hybrid::ForceEager eager;
  engine::Override<engine::Tracer*> tracer{engine::thread_state.tracer, nullptr};
  engine::Override<bool> recording{engine::thread_state.recording, false};
  engine::Override<ParameterObserver*> observer{parameter_observer, nullptr};
  engine::Override<bool> rehearsing{engine::rehearsing, false};
};

bool is_complete(const Dims& dims) {
  return std::find(dims.begin(), dims.end(), unknown_size) == dims.end();
}

std::string describe(const Dims& dims) {
  std::string text = to_string(dims);
  for (std::size_t at = 0; (at = text.find("-1", at)) != std::string::npos;) {
    text.replace(at, 2, "?");
  }
  return text;
}

/// `value` as a slot keeps it: off the tape, without gaps or repeats, and worth packing.
Tensor settled(const Tensor& value) {
  const engine::Layout& layout = engine::layout_of(value);
  const bool dense =
      layout.same_places(engine::Layout::dense(layout.dtype, layout.dims, layout.memory_order()));
  Tensor result(value.value());
  if (!dense || layout.weak) {
    result = contiguous(result);
  }
  result.value()->storage->keeps_packs.store(true, std::memory_order_relaxed);
  return result;
}

}  // namespace

struct Parameter::Slot {
  explicit Slot(ParameterOptions given)
      : init(std::exchange(given.init, nullptr)),
        options(std::move(given)),
        dtype(kept_as(options.dtype)),
        request(options.grad_req) {
    renew_leaf();
  }

  DType kept_as(DType asked) const { return options.full_precision ? compute_dtype(asked) : asked; }
  autograd::Leaf* leaf() const { return static_cast<autograd::Leaf*>(node.get()); }

  /// Tapes that were recorded before keep the old leaf, so their gradients no longer arrive.
  void renew_leaf() {
    if (options.kind == ParameterKind::state || !is_floating(dtype)) {
      request = GradReq::null;
    }
    const bool trainable = request != GradReq::null && !frozen;
    node = Ref<engine::TapeNode>(trainable ? new autograd::Leaf(request) : nullptr);
    bind_leaf();
  }

  /// From here on, snapshots of earlier values are constants to the tape.
  void bind_leaf() const {
    if (node) {
      autograd::Leaf::bind(node, value);
    }
  }

  void store(const Tensor& fresh) {
    const Tensor kept = settled(fresh);
    Initializer spent;  // It may hold on to its own block. Its destructor runs after the lock's.
    Tensor old;
    {
      const std::lock_guard lock(mutex);
      shape = kept.value()->layout.dims;
      old = std::exchange(value, kept);
      std::swap(init, spent);
      bind_leaf();
    }
    hybrid::note_replacement(kept, old);
  }

  /// Guarded by `mutex`.
  Initializer init;
  const ParameterOptions options;
  /// The slot that this one was tied to.
  std::shared_ptr<Slot> successor;
  /// Held while the initialiser runs, so that it runs once and readers need not wait for it.
  std::recursive_mutex initializing;
  std::atomic<double> learning_rate_multiplier = 1;
  std::atomic<double> weight_decay_multiplier = 1;
  /// Guards all that follows.
  std::mutex mutex;
  DType dtype;
  GradReq request;
  bool frozen = false;
  std::optional<Dims> shape;
  Tensor value;
  Ref<engine::TapeNode> node;
};

Parameter::Parameter(const Shape& shape, ParameterOptions options)
    : Parameter(unshaped(std::move(options))) {
  complete_shape(shape.dims());
}

Parameter Parameter::holding(const Tensor& value, ParameterOptions options) {
  options.dtype = value.dtype();
  Parameter parameter = unshaped(std::move(options));
  parameter.check_value(value);
  parameter.slot().store(value);
  return parameter;
}

Parameter Parameter::unshaped(ParameterOptions options) {
  if (options.name.empty()) {
    options.name = "parameter";
  }
  Parameter parameter;
  parameter.slot_ = std::make_shared<Slot>(std::move(options));
  return parameter;
}

Parameter Parameter::clone() const {
  Slot& own = slot();
  ParameterOptions options = own.options;
  options.init = initializer();
  Parameter copy = unshaped(std::move(options));
  copy.set_learning_rate_multiplier(own.learning_rate_multiplier);
  copy.set_weight_decay_multiplier(own.weight_decay_multiplier);
  Slot& fresh = copy.slot();
  const std::lock_guard lock(own.mutex);
  fresh.dtype = own.dtype;
  fresh.request = own.request;
  fresh.frozen = own.frozen;
  fresh.shape = own.shape;
  fresh.value = own.value;
  fresh.renew_leaf();
  return copy;
}

Parameter::Slot& Parameter::slot() const {
  if (!defined()) {
    fail("the parameter is undefined, as an absent bias is; check defined() first");
  }
  Slot* last = slot_.get();
  while (last->successor) {
    last = last->successor.get();
  }
  return *last;
}

const void* Parameter::id() const { return defined() ? &slot() : nullptr; }

const std::string& Parameter::name() const { return slot().options.name; }

ParameterKind Parameter::kind() const { return slot().options.kind; }

bool Parameter::full_precision() const { return slot().options.full_precision; }

DType Parameter::dtype() const {
  const std::lock_guard lock(slot().mutex);
  return slot().dtype;
}

std::optional<Dims> Parameter::shape() const {
  const std::lock_guard lock(slot().mutex);
  return slot().shape;
}

Initializer Parameter::initializer() const {
  const std::lock_guard lock(slot().mutex);
  return slot().init;
}

bool Parameter::initialized() const { return stored().defined(); }

bool Parameter::fits(const Dims& dims) const {
  const auto agree = [](std::int64_t a, std::int64_t b) {
    return a == b || a == unknown_size || b == unknown_size;
  };
  const std::optional<Dims> known = shape();
  return !known || std::equal(known->begin(), known->end(), dims.begin(), dims.end(), agree);
}

void Parameter::complete_shape(const Dims& dims) const {
  Slot& own = slot();
  const std::lock_guard only_initializer(own.initializing);
  if (!fits(dims)) {
    fail("{}: the parameter is {}, so it cannot have the shape {}", name(), to_string(*this),
         describe(dims));
  }
  if (initialized()) {
    return;
  }
  Dims merged = shape().value_or(dims);
  Dims smallest;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    merged[axis] = merged[axis] == unknown_size ? dims[axis] : merged[axis];
    smallest.push_back(merged[axis] == unknown_size ? 1 : merged[axis]);
  }
  check_shape(name(), smallest);
  const Initializer init = initializer();
  if (!is_complete(merged) || !init || initializers_suspended) {
    const std::lock_guard lock(own.mutex);
    own.shape = merged;
    return;
  }
  const Unwatched unwatched;
  const Tensor value = init(merged, dtype());
  if (value.dtype() != dtype() || value.shape().dims() != merged) {
    fail("{}: the initialiser was asked for {} {} but returned {} {}", name(), dtype(), merged,
         value.dtype(), value.shape());
  }
  const FirstValueFilter filter = first_value_filter;
  own.store(filter != nullptr ? filter(*this, value) : value);
}

Tensor Parameter::data() const {
  Slot& own = slot();
  if (parameter_observer != nullptr) {
    return parameter_observer->on_read(*this);
  }
  if (const std::lock_guard lock(own.mutex); own.value.defined()) {
    return Tensor(own.value.value(), {own.node});
  }
  fail<Error>("{}: the parameter, {}, has no value yet; {} load or set one", name(),
              to_string(*this),
              initializer() ? "call its block once, or" : "give it an initialiser, or");
}

Tensor Parameter::stored() const {
  const std::lock_guard lock(slot().mutex);
  return slot().value;
}

void Parameter::check_value(const Tensor& value) const {
  const engine::Layout& layout = engine::layout_of(value);
  if (layout.dtype != dtype()) {
    fail<TypeError>("{}: the parameter is {} but was given {}; convert that with astype", name(),
                    dtype(), layout.dtype);
  }
  if (!fits(layout.dims)) {
    fail("{}: the parameter is {} but was given the shape {}", name(), to_string(*this),
         layout.dims);
  }
}

void Parameter::set_data(const Tensor& value) const {
  check_value(value);
  if (parameter_observer != nullptr) {
    parameter_observer->on_update(*this, value);
  } else if (!engine::rehearsing) {
    slot().store(value);
  }
}

void Parameter::update_state(const Tensor& value) const {
  if (kind() != ParameterKind::state) {
    fail<TypeError>("{}: update_state is for state, and this is a weight; use set_data", name());
  }
  // A trace keeps the update of frozen state, which may be unfrozen by the time it is replayed.
  if (frozen() && parameter_observer == nullptr) {
    check_value(value);
  } else {
    set_data(value);
  }
}

void Parameter::cast(DType dtype) const {
  if (!is_floating(dtype)) {
    fail<TypeError>("cast: parameters are cast from one float to another, not to {}", dtype);
  }
  Slot& own = slot();
  const Unwatched unwatched;
  // Deferred arithmetic can call back into a host language, so it must not run under the lock.
  if (const Tensor value = stored(); value.defined()) {
    engine::read(value);
  }
  const std::scoped_lock lock(own.initializing, own.mutex);
  if (!is_floating(own.dtype) || own.dtype == own.kept_as(dtype)) {
    return;
  }
  if (own.value.defined()) {
    own.value = settled(astype(own.value, own.kept_as(dtype)));
  }
  own.dtype = own.kept_as(dtype);
  own.renew_leaf();
}

Tensor Parameter::grad() const {
  Slot& own = slot();
  const std::lock_guard lock(own.mutex);
  return own.node ? own.leaf()->gradient() : Tensor();
}

void Parameter::set_grad(const Tensor& gradient) const {
  if (gradient.defined()) {
    check_value(gradient);
  }
  Slot& own = slot();
  const std::lock_guard lock(own.mutex);
  if (own.node) {
    own.leaf()->exchange(Tensor(gradient.value()));
  } else if (gradient.defined()) {
    fail<Error>("{}: the parameter is frozen or is never trained, so it takes no gradient", name());
  }
}

GradReq Parameter::grad_req() const {
  const std::lock_guard lock(slot().mutex);
  return slot().request;
}

void Parameter::set_grad_req(GradReq request) const {
  Slot& own = slot();
  const std::lock_guard lock(own.mutex);
  own.request = request;
  if (own.node && request != GradReq::null) {
    own.leaf()->set_request(request);
  } else {
    own.renew_leaf();
  }
}

bool Parameter::frozen() const {
  const std::lock_guard lock(slot().mutex);
  return slot().frozen;
}

void Parameter::set_frozen(bool frozen) const {
  Slot& own = slot();
  const std::lock_guard lock(own.mutex);
  if (std::exchange(own.frozen, frozen) != frozen) {
    own.renew_leaf();
  }
}

double Parameter::learning_rate_multiplier() const { return slot().learning_rate_multiplier; }

void Parameter::set_learning_rate_multiplier(double multiplier) const {
  check_not_negative(name(), "the multiplier of the learning rate", multiplier);
  slot().learning_rate_multiplier = multiplier;
}

double Parameter::weight_decay_multiplier() const { return slot().weight_decay_multiplier; }

void Parameter::set_weight_decay_multiplier(double multiplier) const {
  check_not_negative(name(), "the multiplier of the weight decay", multiplier);
  slot().weight_decay_multiplier = multiplier;
}

void Parameter::check_can_tie(const Parameter& other) const {
  const auto noun = [](const Parameter& parameter) {
    return parameter.kind() == ParameterKind::weight ? "a weight" : "state";
  };
  if (kind() != other.kind()) {
    fail<TypeError>("{}: it is {}, and cannot be shared as {}", other.name(), noun(other),
                    noun(*this));
  }
  if (dtype() != other.dtype()) {
    fail<TypeError>("{}: it is {}, and cannot be shared as {}; ask for the same dtype",
                    other.name(), other.dtype(), dtype());
  }
  if (const std::optional<Dims> dims = shape(); dims && !other.fits(*dims)) {
    fail("{}: it is {}, and cannot be shared with the shape {}", other.name(), to_string(other),
         describe(*dims));
  }
}

void Parameter::tie_to(const Parameter& other) const {
  check_can_tie(other);
  if (*this == other) {
    return;
  }
  if (const std::optional<Dims> dims = shape()) {
    other.complete_shape(*dims);
  }
  Slot& own = slot();
  own.value = Tensor();
  own.node = {};
  own.init = nullptr;
  own.successor = other.slot_;
}

std::string to_string(const Parameter& parameter) {
  const std::optional<Dims> shape = parameter.shape();
  return fmt::format("{} {}", parameter.dtype(), shape ? describe(*shape) : "of unknown shape");
}

}  // namespace glueball
