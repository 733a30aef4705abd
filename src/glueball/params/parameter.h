#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "glueball/autograd/variable.h"
#include "glueball/engine/tensor.h"
#include "glueball/params/initializer.h"

namespace glueball {

/// In a parameter's shape, a size that its first input, or a file, will give.
inline constexpr std::int64_t unknown_size = -1;

/// What changes a parameter.
enum class ParameterKind : std::uint8_t {
  weight,  ///< An optimizer does, from its gradient.
  state,   ///< Only `update_state` does, as with running statistics. It never has a gradient.
};

/// Options of a new `Parameter`.
struct ParameterOptions {
  /// Runs as soon as the shape is known. With none, the value must be set or loaded.
  Initializer init;
  DType dtype = DType::float32;
  ParameterKind kind = ParameterKind::weight;
  /// State and integers have no gradient, whatever this says.
  GradReq grad_req = GradReq::write;
  /// Makes it float32 wherever a 16-bit float is asked for, as sums of many terms need.
  bool full_precision = false;
  /// What errors call it. A `Path` fills it in.
  std::string name;
};

/// A handle on a slot whose value changes. Copies reach the same slot, and any thread may use them.
/// The tensor that `data` returns is a snapshot, so a layer keeps the parameter and not the tensor.
class Parameter {
 public:
  /// No parameter, as for an absent bias. Using it raises.
  Parameter() = default;
  /// A new slot. If `shape` has an `unknown_size`, the value waits for `complete_shape` or a load.
  explicit Parameter(const Shape& shape, ParameterOptions options = {});
  /// A new slot that holds `value`, and so has its shape and its dtype.
  static Parameter holding(const Tensor& value, ParameterOptions options = {});
  /// A new slot of which not even the rank is known.
  static Parameter unshaped(ParameterOptions options = {});

  /// A new slot with this one's value and settings, and no gradient.
  Parameter clone() const;

  /// Whether this handle has a slot.
  bool defined() const { return slot_ != nullptr; }
  /// The same for all the handles on one slot, and for no others.
  const void* id() const;
  bool operator==(const Parameter& other) const { return id() == other.id(); }

  /// The name that it was created under.
  const std::string& name() const;
  /// Whether it is a weight or state.
  ParameterKind kind() const;
  /// Whether a cast to a 16-bit float leaves it float32.
  bool full_precision() const;
  /// The dtype of the value.
  DType dtype() const;
  /// The shape, with `unknown_size` where it is not known yet. Empty if the rank is not.
  std::optional<Dims> shape() const;
  /// What will make the value. It is empty once there is one.
  Initializer initializer() const;
  /// Whether it has a value.
  bool initialized() const;
  /// Whether `dims` agrees with the shape wherever both are known.
  bool fits(const Dims& dims) const;
  /// Fills unknown sizes from `dims`, which must fit, and runs the initialiser if none is left.
  void complete_shape(const Dims& dims) const;

  /// The value, through which gradients reach this parameter. Raises if there is none.
  Tensor data() const;
  /// The value, off the tape and unseen by a trace. It is undefined if there is none.
  Tensor stored() const;
  /// Replaces the value with one of the same dtype, whose shape fits. It runs no deferred work.
  void set_data(const Tensor& value) const;
  /// How a layer replaces its state: `set_data`, unless the parameter is frozen.
  void update_state(const Tensor& value) const;
  /// Converts a float parameter to the float `dtype`, and drops its gradient. Others are left.
  void cast(DType dtype) const;

  /// The gradient that `backward` left. It is undefined if there is none.
  Tensor grad() const;
  /// Replaces the gradient, as clipping does. An undefined one clears it.
  void set_grad(const Tensor& gradient) const;
  /// What `backward` does with the gradient while the parameter is not frozen.
  GradReq grad_req() const;
  /// Changes that for later recordings. It has no effect on state and integers.
  void set_grad_req(GradReq request) const;
  /// Whether training leaves it alone: a weight gets no gradient, and state is not updated.
  bool frozen() const;
  /// Freezes or unfreezes it.
  void set_frozen(bool frozen) const;
  /// What a `Trainer` multiplies the learning rate by for this parameter. It starts as 1.
  double learning_rate_multiplier() const;
  void set_learning_rate_multiplier(double multiplier) const;
  /// What a `Trainer` multiplies the weight decay by for this parameter. It starts as 1.
  double weight_decay_multiplier() const;
  void set_weight_decay_multiplier(double multiplier) const;

  /// Raises unless `other` could stand for this parameter: same kind and dtype, and shapes that
  /// fit.
  void check_can_tie(const Parameter& other) const;
  /// Gives up this slot: all its handles and names reach that of `other` from here on. No other
  /// thread may be using it meanwhile.
  void tie_to(const Parameter& other) const;

 private:
  struct Slot;

  Slot& slot() const;
  void check_value(const Tensor& value) const;

  std::shared_ptr<Slot> slot_;
};

/// The dtype and the shape, as in "float32 (10, ?)".
std::string to_string(const Parameter& parameter);

}  // namespace glueball
