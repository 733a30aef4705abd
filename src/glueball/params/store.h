#pragma once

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

/// Options of `load`.
struct LoadOptions {
  /// Leaves alone the parameters that the file lacks, instead of raising.
  bool allow_missing = false;
  /// Passes over the tensors that the store lacks, instead of raising.
  bool ignore_extra = false;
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

  /// Writes a safetensors file, atomically, with one tensor for each slot and all of its names.
  void save(const std::string& path) const;
  /// Sets the parameters from a safetensors file, filling unknown sizes. It changes all or nothing,
  /// and matching no name at all always raises.
  LoadReport load(const std::string& path, const LoadOptions& options = {}) const;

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
  /// The parameter called `name`, if there is one.
  std::optional<Parameter> get(std::string_view name) const;
  /// The place for a parameter called `name`, whether or not there is one.
  Entry entry(std::string_view name) const;
  /// Gives `parameter` the further name `name`, which must be free or be its own already.
  void share(std::string_view name, const Parameter& parameter) const;

  /// The tree below this place, with names that start from here.
  ParameterStore store() const;
  /// `ParameterStore::cast` below this place. Like the next two, it raises if nothing is there.
  void cast(DType dtype) const;
  /// `ParameterStore::freeze` below this place.
  void freeze(const FreezeOptions& options = {}) const;
  /// `ParameterStore::unfreeze` below this place.
  void unfreeze(const FreezeOptions& options = {}) const;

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
