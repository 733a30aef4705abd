#pragma once

#include <mutex>

#include "glueball/autograd/variable.h"
#include "glueball/engine/tape.h"

namespace glueball::autograd {

/// Where the tape starts for a variable, and where its gradient is left. A parameter keeps one
/// leaf while its value changes.
class Leaf final : public engine::TapeNode {
 public:
  explicit Leaf(GradReq request);

  /// The leaf that `node` is, or null.
  static Leaf* from(const Ref<engine::TapeNode>& node) { return dynamic_cast<Leaf*>(node.get()); }

  std::string_view name() const override { return "variable"; }
  void differentiate(engine::Backward& /*backward*/) const override {}
  void free() override {}

  /// Makes `value` the variable's present value, and returns the variable.
  static Tensor bind(const Ref<engine::TapeNode>& leaf, const Tensor& value);

  /// Changes what `receive` does, to writing or adding.
  void set_request(GradReq request) { request_ = request; }
  /// The gradient, which is undefined if there is none.
  Tensor gradient() const;
  /// Replaces the gradient, and returns the one before.
  Tensor exchange(Tensor gradient);
  /// Takes a backward pass's gradient as the request says.
  void receive(Tensor gradient);

 private:
  std::atomic<GradReq> request_;
  mutable std::mutex mutex_;
  Tensor gradient_;
};

}  // namespace glueball::autograd
