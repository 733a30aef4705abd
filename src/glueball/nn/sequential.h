#pragma once

#include "glueball/nn/block.h"

namespace glueball::nn {

/// Passes its arguments to its first child, and each child's result to the next. The children are
/// named 0, 1 and so on: `Sequential net{Dense(256), ReLU(), Dense(10)};`.
class Sequential : public Block {
 public:
  Sequential() = default;
  /// No layers yet. The parameters of those appended appear at `params`.
  explicit Sequential(const Path& params) : Block(params) {}
  /// Appends each of `layers`.
  template <std::derived_from<Block>... Layers>
  explicit Sequential(Layers&&... layers) {
    (append(std::forward<Layers>(layers)), ...);
  }

  /// Adds a new layer at the end, and returns it.
  template <std::derived_from<Block> Layer>
  Layer& append(Layer&& layer) {
    return append(std::make_shared<Layer>(std::forward<Layer>(layer)));
  }
  /// Adds at the end a layer that others may hold too, and returns it.
  template <std::derived_from<Block> Layer>
  Layer& append(const std::shared_ptr<Layer>& layer) {
    return add(next_name(), layer);
  }

  /// The number of layers.
  std::size_t size() const { return children().size(); }
  /// The layer at `index`, which counts from the end if it is negative.
  Block& operator[](std::int64_t index) const;

 protected:
  Tree forward_tree(const Arguments& arguments) override;

 private:
  std::string next_name() const;
};

/// Passes its arguments to each of its children, and joins their results along an axis:
/// `Concatenate both(1, Conv2D(8, 1), Identity());`.
class Concatenate : public Sequential {
 public:
  /// Appends each of `branches`.
  template <std::derived_from<Block>... Branches>
  explicit Concatenate(int axis = -1, Branches&&... branches) : axis_(axis) {
    (append(std::forward<Branches>(branches)), ...);
  }
  std::string settings() const override { return "axis=" + std::to_string(axis_); }

 protected:
  Tree forward_tree(const Arguments& arguments) override;

 private:
  int axis_;
};

/// Returns its one argument, as for the shortcut in a `Concatenate`.
class Identity : public Block {
 protected:
  Tree forward_tree(const Arguments& arguments) override;
};

/// A function with no parameters as a layer: `Lambda([](const Tensor& x) { return 2 * x; })`.
class Lambda : public Block {
 public:
  explicit Lambda(std::function<Tensor(const Tensor&)> function);

 protected:
  Tensor forward(const Tensor& x) override { return function_(x); }

 private:
  std::function<Tensor(const Tensor&)> function_;
};

}  // namespace glueball::nn
