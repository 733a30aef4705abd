#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "glueball/nn/tree.h"
#include "glueball/params/store.h"

namespace glueball::nn {

class Block;

/// Runs before `forward`, and may change the arguments.
using ForwardPreHook = std::function<void(Block&, Arguments&)>;
/// Runs after `forward`, and may change the result.
using ForwardHook = std::function<void(Block&, const Arguments&, Tree& result)>;

/// Takes a hook off its block. Dropping the handle leaves the hook on.
class HookHandle {
 public:
  /// It is harmless to call this twice, from the hook itself, or once the block is gone.
  void remove() const { remove_(); }

 private:
  friend class Block;

  explicit HookHandle(std::function<void()> remove) : remove_(std::move(remove)) {}

  std::function<void()> remove_;
};

/// A layer or a model: parameters, child blocks and a `forward`. Threads may call one block at
/// once, from its first call on, but not while its children or its settings change.
///
///     struct Net : nn::Block {
///       nn::Dense& hidden = add<nn::Dense>("hidden", 256);
///       nn::Dense& head = add<nn::Dense>("head", 10, {.use_bias = false});
///       Tensor forward(const Tensor& x) override { return head(relu(hidden(x))); }
///     };
class Block {
 public:
  /// A block under its name in its parent.
  struct Child {
    std::string name;
    std::shared_ptr<Block> block;
  };

  /// A block whose parameters are in a store of its own.
  Block() : Block(std::nullopt) {}
  /// A block whose parameters, with those of its children, are at `params` if that is given.
  explicit Block(const std::optional<Path>& params);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  /// Lets a new block be handed to its parent by value.
  Block(Block&&) = default;
  virtual ~Block() = default;

  /// Runs the block on one tensor, for one tensor.
  Tensor operator()(const Tensor& x);
  /// Runs the block on several arguments: `block(query, memory, true)`.
  template <std::convertible_to<Tree>... Rest>
  Tree operator()(const Tree& first, const Tree& second, const Rest&... rest) {
    return call({.positional = {first, second, rest...}});
  }
  /// Runs the block, with its hooks, on anything and for anything.
  Tree call(Arguments arguments);

  /// Makes calls of this block and of its children run in a hybrid region. No result changes.
  void hybridize(bool active = true);
  /// Whether a call opens a hybrid region.
  bool hybridized() const { return hybridized_; }
  /// Calls the block once, hybridized, and describes the plans that ran.
  std::string explain(const Tensor& x) { return explain({.positional = {x}}); }
  std::string explain(const Arguments& arguments);

  /// The parameters of the block and of its children, as a tree that sees later additions too.
  ParameterStore collect_params() const { return params_.store(); }
  /// Where the block creates its own parameters: `params().create("scale", {n})`.
  const Path& params() const { return params_; }
  /// Ties each parameter to the one of the same name in `other`.
  void share_parameters(const ParameterStore& other) const { collect_params().tie_to(other); }
  /// Converts the float parameters to the float `dtype`.
  void cast(DType dtype) const { collect_params().cast(dtype); }
  /// Writes the parameters to a safetensors file.
  void save_parameters(const std::string& path) const { collect_params().save(path); }
  /// Sets the parameters from a safetensors file: all of them, or none.
  LoadReport load_parameters(const std::string& path, const LoadOptions& options = {}) const {
    return collect_params().load(path, options);
  }

  /// Makes `child` a part of this block. Its parameters appear under `name`, which must be free.
  template <std::derived_from<Block> Layer>
  Layer& add(std::string_view name, const std::shared_ptr<Layer>& child) {
    add_child(name, child);
    return *child;
  }
  /// Builds a `Layer` from `arguments`, and adds it.
  template <std::derived_from<Block> Layer, class... Args>
    requires std::constructible_from<Layer, Args...>
  Layer& add(std::string_view name, Args&&... arguments) {
    return add(name, std::make_shared<Layer>(std::forward<Args>(arguments)...));
  }
  /// The same with options in braces, whose type C++ cannot deduce, after up to two arguments.
  template <std::derived_from<Block> Layer>
  Layer& add(std::string_view name, const typename Layer::Options& options) {
    return add(name, std::make_shared<Layer>(options));
  }
  template <std::derived_from<Block> Layer, class A>
  Layer& add(std::string_view name, const A& a, const typename Layer::Options& options) {
    return add(name, std::make_shared<Layer>(a, options));
  }
  template <std::derived_from<Block> Layer, class A, class B>
  Layer& add(std::string_view name, const A& a, const B& b,
             const typename Layer::Options& options) {
    return add(name, std::make_shared<Layer>(a, b, options));
  }
  /// Takes the child called `name`, and its parameters, out of this block.
  void remove(std::string_view name);
  /// The children, in the order that they were added.
  const std::vector<Child>& children() const { return children_; }

  /// Has `hook` run before each `forward`, after those registered earlier.
  HookHandle register_forward_pre_hook(ForwardPreHook hook);
  /// Has `hook` run after each `forward`, after those registered earlier.
  HookHandle register_forward_hook(ForwardHook hook);

  /// The name of the class, without its namespace.
  virtual std::string type_name() const;
  /// What `to_string` shows between the parentheses.
  virtual std::string settings() const { return {}; }
  /// What errors call the block while it runs, as in "body.0 (Dense)".
  std::string label() const;

 protected:
  /// What a block from one tensor to one tensor computes. Override this or `forward_tree`.
  virtual Tensor forward(const Tensor& x);
  /// What any other block computes. By default it passes its one argument, `x`, to `forward`.
  virtual Tree forward_tree(const Arguments& arguments);

 private:
  struct Hooks;

  void add_child(std::string_view name, const std::shared_ptr<Block>& child);
  std::string name_in_caller() const;

  Path params_;
  std::vector<Child> children_;
  std::shared_ptr<Hooks> hooks_;
  bool hybridized_ = false;
};

/// The block and its children, one on each line.
std::string to_string(const Block& block);

}  // namespace glueball::nn
