#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "glueball/params/parameter.h"

namespace glueball {

class Path;

/// A parameter under one of its names.
struct NamedParameter {
  std::string name;
  Parameter parameter;
};

/// What `freeze` and `unfreeze` act on.
struct FreezeOptions {
  bool weights = true;
  /// State, such as running statistics.
  bool state = false;
};

/// Gives, for a name in a file, the name in the model.
using Renaming = std::function<std::string(const std::string&)>;

/// The renaming that puts `to` in the place of the leading components `from`, in the names that
/// have them. Either may be empty: `replace_prefix("model", "")` turns "model.fc.w" into "fc.w".
Renaming replace_prefix(std::string from, std::string to);

/// Whose dtype a parameter has after a load, where the file has one float and the model another.
enum class DTypeFrom : std::uint8_t {
  both,   ///< Neither gives way, so a difference raises.
  model,  ///< The file's values are converted.
  file,   ///< The parameter is cast.
};

/// Options of `load`.
struct LoadOptions {
  /// Leaves alone the parameters that the file lacks, instead of raising.
  bool allow_missing = false;
  /// Passes over the tensors that the store lacks, instead of raising.
  bool ignore_extra = false;
  /// Applied to each of the file's names before anything is matched.
  Renaming rename;
  DTypeFrom dtype_from = DTypeFrom::both;
};

/// What a load did, by name.
struct LoadReport {
  std::vector<std::string> loaded;
  /// In the store but not in the file.
  std::vector<std::string> missing;
  /// In the file but not in the store.
  std::vector<std::string> extra;
};

/// A handle on a tree of names over parameters, such as "encoder.0.weight". Copies are the same
/// tree, and see what is added later. Any thread may use one.
class ParameterStore {
 public:
  /// A new, empty tree.
  ParameterStore();
  // With no move operations, no handle is ever left without a tree.
  ParameterStore(const ParameterStore&) = default;
  ParameterStore& operator=(const ParameterStore&) = default;

  /// The top of the tree, where parameters are created.
  Path root() const;
  /// The place called `name`, which need not exist yet.
  Path operator/(std::string_view name) const;

  /// The parameter called `name`. An unknown name raises.
  Parameter operator[](std::string_view name) const;
  /// The parameter called `name`, if there is one.
  std::optional<Parameter> get(std::string_view name) const;
  /// Every name with its parameter: depth first, and in the order of creation at each level.
  std::vector<NamedParameter> items() const;
  /// Every name, in that order.
  std::vector<std::string> names() const;
  /// Every slot once, under the first of its names.
  std::vector<NamedParameter> slots() const;

  /// A new tree with the same slots under those names that `pattern` matches, or matches a place
  /// above. `*` and `?` match within a component and `**` any components. No match raises.
  ParameterStore select(std::string_view pattern) const;
  /// A new tree with the same names over copies of the slots. What is tied here is tied there.
  ParameterStore clone() const;
  /// Shares each parameter of `other` under its name there. If a name is taken by another
  /// parameter, it raises and adds none.
  void merge(const ParameterStore& other) const;
  /// Sets the parameters to the values of their names in `other`, by the rules of `load`.
  LoadReport copy_from(const ParameterStore& other, const LoadOptions& options = {}) const;

  /// Makes the tree of `other` appear under `name`, which must be free. Nothing is copied.
  void mount(std::string_view name, const ParameterStore& other) const;
  /// Takes `name`, and all that is under it, out of the tree. An unknown name raises.
  void remove(std::string_view name) const;
  /// Ties each parameter to the one of the same name in `other`, which must have them all. It
  /// checks everything first.
  void tie_to(const ParameterStore& other) const;

  /// Converts every float parameter to the float `dtype`.
  void cast(DType dtype) const;
  /// Stops training from changing the weights, the state or both.
  void freeze(const FreezeOptions& options = {}) const;
  /// Undoes `freeze`.
  void unfreeze(const FreezeOptions& options = {}) const;
  /// Sets what `backward` does with the gradient of each weight.
  void set_grad_req(GradReq request) const;
  /// Sets what a `Trainer` multiplies the learning rate by, for each parameter.
  void set_learning_rate_multiplier(double multiplier) const;
  /// Sets what a `Trainer` multiplies the weight decay by, for each parameter.
  void set_weight_decay_multiplier(double multiplier) const;

  /// Writes a safetensors file, atomically, with one tensor for each slot and all of its names. A
  /// path that ends in ".npz" gets NumPy's format, with an array for each name.
  void save(const std::string& path) const;
  /// Writes the same safetensors file to `stream`.
  void save(std::ostream& stream) const;
  /// Sets the parameters from a safetensors or .npz file, filling unknown sizes. It changes all or
  /// nothing, and matching no name at all always raises.
  LoadReport load(const std::string& path, const LoadOptions& options = {}) const;
  /// The same from the safetensors file that is the rest of `stream`.
  LoadReport load(std::istream& stream, const LoadOptions& options = {}) const;

  /// Whether both are handles on one tree.
  bool operator==(const ParameterStore&) const = default;

 private:
  friend class Path;
  struct Node;

  explicit ParameterStore(std::shared_ptr<Node> node) : node_(std::move(node)) {}
  /// The tree under `name`, which is made if need be.
  ParameterStore subtree(std::string_view name) const;
  /// The tree under `name`, which must hold a parameter.
  ParameterStore existing_subtree(std::string_view name) const;
  /// Puts `parameter` under `name` if that is free, and returns what is there afterwards.
  Parameter insert(std::string_view name, const Parameter& parameter) const;

  std::shared_ptr<Node> node_;
};

/// One line for each name, with its dtype and shape.
std::string to_string(const ParameterStore& store);

/// A place in a `ParameterStore`. It stands for whole components: "layer1" has no "layer10" in it.
class Path {
 public:
  class Entry;

  /// The place called `name` below this one.
  Path operator/(std::string_view name) const;
  /// The same place, where `create`, and so a layer, takes the parameters that exist already.
  Path reuse() const;
  /// Whether this path, or one above it, came from `reuse`.
  bool reuses() const { return reuses_; }
  /// The components from the top of the store, joined by dots.
  const std::string& name() const { return name_; }

  /// A new parameter called `name`, which must be free. After `reuse` it must be taken instead, by
  /// a parameter of that shape and dtype, which is returned.
  Parameter create(std::string_view name, const Shape& shape, ParameterOptions options = {}) const;
  /// `create` for state that starts as `value`: it is saved, loaded and cast, but never trained.
  Parameter constant(std::string_view name, const Tensor& value) const;
  /// The parameter called `name`, if there is one.
  std::optional<Parameter> get(std::string_view name) const;
  /// The place for a parameter called `name`, whether or not there is one.
  Entry entry(std::string_view name) const;
  /// Gives `parameter` the further name `name`, which must be free or be its own already.
  void share(std::string_view name, const Parameter& parameter) const;

  /// The tree below this place, with names that start from here.
  ParameterStore store() const;
  /// `ParameterStore::cast` below this place. Like those that follow, it raises if nothing is
  /// there.
  void cast(DType dtype) const;
  /// `ParameterStore::freeze` below this place.
  void freeze(const FreezeOptions& options = {}) const;
  /// `ParameterStore::unfreeze` below this place.
  void unfreeze(const FreezeOptions& options = {}) const;
  /// `ParameterStore::set_grad_req` below this place.
  void set_grad_req(GradReq request) const;
  /// `ParameterStore::set_learning_rate_multiplier` below this place.
  void set_learning_rate_multiplier(double multiplier) const;
  /// `ParameterStore::set_weight_decay_multiplier` below this place.
  void set_weight_decay_multiplier(double multiplier) const;

 private:
  friend class ParameterStore;

  explicit Path(const ParameterStore& top) : top_(top) {}

  ParameterStore top_;
  std::string name_;
  bool reuses_ = false;
};

/// A name that may or may not have a parameter.
class Path::Entry {
 public:
  /// The parameter that is there, which must have that shape and dtype, or else a new one.
  Parameter or_create(const Shape& shape, ParameterOptions options = {}) const;

 private:
  friend class Path;

  explicit Entry(Path place) : place_(std::move(place)) {}

  Path place_;
};

}  // namespace glueball
