#pragma once

#include <cstdint>

#include "glueball/engine/layout.h"
#include "glueball/engine/tensor.h"

namespace glueball::engine {

/// A set of an operator's first 32 inputs and its outputs, which a gradient needs the values of.
struct Saves {
  std::uint32_t inputs = 0;
  std::uint32_t outputs = 0;

  static constexpr Saves input(int i) { return {.inputs = 1U << i}; }
  static constexpr Saves output(int i = 0) { return {.outputs = 1U << i}; }
  static constexpr Saves all_inputs() { return {.inputs = ~0U}; }
  constexpr Saves operator|(Saves other) const {
    return {inputs | other.inputs, outputs | other.outputs};
  }
};

/// One step of a backward pass, as an operator's `gradient` sees it.
class Backward {
 public:
  /// `needed` marks the inputs whose gradients are wanted.
  Backward(const Ref<TapeNode>& node, SmallVector<Tensor, 2> grads, SmallVector<bool, 8> needed);

  /// The gradient with respect to output `i`; zeros if nothing depended on it.
  const Tensor& grad(int i = 0) const { return grads_[i]; }
  /// An input that `saves` declared. It may be a weak scalar.
  Tensor input(int i) const;
  /// An output that `saves` declared.
  Tensor output(int i = 0) const;
  /// Layouts are always there, saved or not.
  Layout input_layout(int i) const;
  Layout output_layout(int i = 0) const;
  int input_count() const { return static_cast<int>(needed_.size()); }

  /// Whether the gradient with respect to input `i` is wanted.
  bool needs(int i) const { return needed_[i]; }
  /// Gives that gradient; leaving it out means zero. The caller sums it over the axes along which
  /// the input was broadcast, and casts it to the input's dtype.
  void set(int i, Tensor gradient) { results_[i] = std::move(gradient); }
  /// What `set` was given.
  Tensor& result(int i) { return results_[i]; }

 private:
  const Ref<TapeNode>& node_;
  SmallVector<Tensor, 2> grads_;
  SmallVector<bool, 8> needed_;
  SmallVector<Tensor, 4> results_;
};

}  // namespace glueball::engine
