#pragma once

#include <cstdint>
#include <functional>

#include "glueball/engine/tensor.h"

namespace glueball {

/// Makes a parameter's first value, of the shape and the dtype that it is given. One that draws
/// random numbers should take them from `random::initializer_generator()`, as those in `init` do.
using Initializer = std::function<Tensor(const Shape&, DType)>;

namespace init {

/// Every element is `value`.
class Constant {
 public:
  explicit Constant(double value) : value_(value) {}
  Tensor operator()(const Shape& shape, DType dtype) const;
  double value() const { return value_; }

 private:
  double value_;
};

/// Elements spread evenly between `-scale` and `scale`.
class Uniform {
 public:
  explicit Uniform(double scale = 0.07);
  Tensor operator()(const Shape& shape, DType dtype) const;
  double scale() const { return scale_; }

 private:
  double scale_;
};

/// Normally distributed elements, with a mean of 0.
class Normal {
 public:
  explicit Normal(double stddev = 0.01);
  Tensor operator()(const Shape& shape, DType dtype) const;
  double stddev() const { return stddev_; }

 private:
  double stddev_;
};

/// How an initialiser that fixes only the variance spreads its elements.
enum class Distribution : std::uint8_t { uniform, normal };

/// Options of `Xavier`.
struct XavierOptions {
  Distribution distribution = Distribution::uniform;
  /// Multiplies every element.
  double gain = 1;
};

/// A variance of `2 / (fan_in + fan_out)` for a weight of (out, in, taps...), after Glorot and
/// Bengio (2010). Layers use it unless told otherwise.
class Xavier {
 public:
  explicit Xavier(const XavierOptions& options = {}) : options_(options) {}
  Tensor operator()(const Shape& shape, DType dtype) const;
  const XavierOptions& options() const { return options_; }

 private:
  XavierOptions options_;
};

/// Whether `Kaiming` keeps the variance of the outputs or of the gradients.
enum class Fan : std::uint8_t { in, out };

/// Options of `Kaiming`.
struct KaimingOptions {
  Distribution distribution = Distribution::normal;
  Fan fan = Fan::in;
  /// The slope for negative inputs of the leaky ReLU that follows.
  double slope = 0;
};

/// A variance of `2 / ((1 + slope * slope) * fan)`, after He and others (2015).
class Kaiming {
 public:
  explicit Kaiming(const KaimingOptions& options = {}) : options_(options) {}
  Tensor operator()(const Shape& shape, DType dtype) const;
  const KaimingOptions& options() const { return options_; }

 private:
  KaimingOptions options_;
};

/// A random weight of (out, ...) whose rows, or columns if those are fewer, are orthogonal and have
/// the length `gain`, after Saxe and others (2014). The axes after the first count as one.
class Orthogonal {
 public:
  explicit Orthogonal(double gain = 1);
  Tensor operator()(const Shape& shape, DType dtype) const;
  double gain() const { return gain_; }

 private:
  double gain_;
};

/// A transposed convolution's weight of (in, out / groups, taps...) that upsamples each channel by
/// linear interpolation. For a stride `s`, use `2 * s - s % 2` taps.
class Bilinear {
 public:
  Tensor operator()(const Shape& shape, DType dtype) const;
};

}  // namespace init
}  // namespace glueball
