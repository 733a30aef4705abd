#include "glueball/params/store.h"

#include <map>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "glueball/base/fail.h"
#include "glueball/base/printable.h"
#include "glueball/params/pattern.h"

namespace glueball {
namespace {

// Trees share nodes freely, so one lock guards them all. No operator or initialiser runs under it.
std::mutex structure;

std::string join(std::string_view outer, std::string_view inner) {
  return fmt::format("{}{}{}", outer, outer.empty() || inner.empty() ? "" : ".", inner);
}

void check_name(std::string_view name) {
  constexpr int max_depth = 256;  // Names come from files too, and trees are walked by recursion.
  if (name.empty() || name.front() == '.' || name.back() == '.' ||
      name.find("..") != std::string_view::npos ||
      std::count(name.begin(), name.end(), '.') >= max_depth) {
    fail("'{}' cannot name a parameter: use up to {} non-empty parts joined by dots", name,
         max_depth);
  }
}

/// A name, cut before its last component.
struct SplitName {
  explicit SplitName(std::string_view name) {
    check_name(name);
    const std::size_t dot = name.rfind('.');
    parent = dot == std::string_view::npos ? "" : name.substr(0, dot);
    last = name.substr(dot + 1);
  }

  std::string_view parent;
  std::string_view last;
};

void set_frozen(const ParameterStore& store, const FreezeOptions& options, bool frozen) {
  for (const auto& [name, parameter] : store.slots()) {
    if (parameter.kind() == ParameterKind::weight ? options.weights : options.state) {
      parameter.set_frozen(frozen);
    }
  }
}

/// `existing`, once it is known to be what a new parameter of `shape` and `options` would be.
Parameter reused(const Parameter& existing, const Shape& shape, ParameterOptions options) {
  options.init = nullptr;
  Parameter(shape, std::move(options)).tie_to(existing);
  return existing;
}

/// The end of an error that says what was not found in `store`.
std::string among_the_names(const ParameterStore& store) {
  const std::vector<std::string> all = store.names();
  return all.empty()
             ? "; the store is empty"
             : fmt::format(" among the {} from {} to {}", all.size(), all.front(), all.back());
}

[[noreturn]] void fail_taken(std::string_view name) {
  fail<KeyError>(
      "{}: the name is taken; choose another, or share the parameter with entry(...).or_create "
      "or path.reuse()",
      name);
}

}  // namespace

struct ParameterStore::Node {
  using Children = std::map<std::string, std::shared_ptr<Node>, std::less<>>;
  enum class IfAbsent : std::uint8_t { give_null, create };

  static std::shared_ptr<Node> descend(std::shared_ptr<Node> node, std::string_view name,
                                       IfAbsent if_absent) {
    while (!name.empty()) {
      const std::string_view component = name.substr(0, name.find('.'));
      name.remove_prefix(std::min(name.size(), component.size() + 1));
      if (const auto child = node->children.find(component); child != node->children.end()) {
        node = child->second;
      } else if (if_absent == IfAbsent::create) {
        node = node->add(component, std::make_shared<Node>());
      } else {
        return nullptr;
      }
    }
    return node;
  }

  std::shared_ptr<Node> add(std::string_view component, const std::shared_ptr<Node>& child) {
    order.emplace_back(children.emplace(component, child).first);
    return child;
  }

  bool reaches(const Node* target) const {
    return this == target || std::any_of(children.begin(), children.end(), [&](const auto& child) {
             return child.second->reaches(target);
           });
  }

  void collect(const std::string& name, std::vector<NamedParameter>& items) const {
    if (parameter.defined()) {
      items.push_back({name, parameter});
    }
    for (const auto& child : order) {
      child->second->collect(join(name, child->first), items);
    }
  }

  Parameter parameter;
  /// An imported graph may have all of its parameters on one level, so a search must be quick.
  Children children;
  /// The children as they were added.
  std::vector<Children::iterator> order;
};

ParameterStore::ParameterStore() : node_(std::make_shared<Node>()) {}

Path ParameterStore::root() const { return Path(*this); }

Path ParameterStore::operator/(std::string_view name) const { return root() / name; }

Parameter ParameterStore::operator[](std::string_view name) const {
  if (const std::optional<Parameter> found = get(name)) {
    return *found;
  }
  fail<KeyError>("{}: there is no such parameter{}", name, among_the_names(*this));
}

std::optional<Parameter> ParameterStore::get(std::string_view name) const {
  const std::lock_guard lock(structure);
  const auto node = Node::descend(node_, name, Node::IfAbsent::give_null);
  if (!node || !node->parameter.defined() || name.ends_with('.')) {
    return std::nullopt;
  }
  return node->parameter;
}

std::vector<NamedParameter> ParameterStore::items() const {
  const std::lock_guard lock(structure);
  std::vector<NamedParameter> result;
  node_->collect("", result);
  return result;
}

std::vector<std::string> ParameterStore::names() const {
  std::vector<std::string> result;
  for (NamedParameter& item : items()) {
    result.push_back(std::move(item.name));
  }
  return result;
}

std::vector<NamedParameter> ParameterStore::slots() const {
  std::vector<NamedParameter> result;
  std::unordered_set<const void*> seen;
  for (NamedParameter& item : items()) {
    if (seen.insert(item.parameter.id()).second) {
      result.push_back(std::move(item));
    }
  }
  return result;
}

ParameterStore ParameterStore::select(std::string_view pattern) const {
  const ParameterStore selection;
  for (const auto& [name, parameter] : items()) {
    if (selects(pattern, name)) {
      selection.insert(name, parameter);
    }
  }
  if (selection.items().empty()) {
    fail<KeyError>(
        "select: '{}' matches no parameter{}. Patterns go by whole components, with ** for any "
        "number of them, as in '**.weight'",
        pattern, among_the_names(*this));
  }
  return selection;
}

ParameterStore ParameterStore::clone() const {
  const ParameterStore result;
  std::unordered_map<const void*, Parameter> copies;
  for (const auto& [name, parameter] : items()) {
    result.insert(name, copies.try_emplace(parameter.id(), parameter.clone()).first->second);
  }
  return result;
}

void ParameterStore::merge(const ParameterStore& other) const {
  const std::vector<NamedParameter> additions = other.items();
  const std::lock_guard lock(structure);
  for (const auto& [name, parameter] : additions) {
    const auto node = Node::descend(node_, name, Node::IfAbsent::give_null);
    if (node && node->parameter.defined() && node->parameter != parameter) {
      fail<KeyError>(
          "{}: each store has its own parameter of that name; nothing was merged. Mount one store "
          "under a name, or tie them first",
          name);
    }
  }
  for (const auto& [name, parameter] : additions) {
    if (Parameter& place = Node::descend(node_, name, Node::IfAbsent::create)->parameter;
        !place.defined()) {
      place = parameter;
    }
  }
}

void ParameterStore::mount(std::string_view name, const ParameterStore& other) const {
  const SplitName split(name);
  const std::lock_guard lock(structure);
  const auto parent = Node::descend(node_, split.parent, Node::IfAbsent::create);
  if (other.node_->reaches(parent.get())) {
    fail("{}: a store or a block cannot be a part of itself", name);
  }
  if (const auto child = parent->children.find(split.last); child == parent->children.end()) {
    parent->add(split.last, other.node_);
  } else if (child->second != other.node_) {
    fail_taken(name);
  }
}

void ParameterStore::remove(std::string_view name) const {
  const SplitName split(name);
  std::shared_ptr<Node>
      removed;  // It outlives the lock: an initialiser's destructor may be anything.
  const std::lock_guard lock(structure);
  const auto parent = Node::descend(node_, split.parent, Node::IfAbsent::give_null);
  if (!parent || !parent->children.contains(split.last)) {
    fail<KeyError>("{}: there is nothing of that name to remove", name);
  }
  const auto child = parent->children.find(split.last);
  removed = child->second;
  std::erase(parent->order, child);
  parent->children.erase(child);
}

void ParameterStore::tie_to(const ParameterStore& other) const {
  const std::vector<NamedParameter> own = items();
  std::unordered_map<const void*, const std::string*> first_names;
  for (const auto& [name, parameter] : own) {
    parameter.check_can_tie(other[name]);
    const std::string& first = *first_names.emplace(parameter.id(), &name).first->second;
    if (other[first] != other[name]) {
      fail("{} and {} are one parameter, so they cannot be tied to two", first, name);
    }
  }
  for (const auto& [name, parameter] : own) {
    parameter.tie_to(other[name]);
  }
}

void ParameterStore::cast(DType dtype) const {
  for (const NamedParameter& slot : slots()) {
    slot.parameter.cast(dtype);
  }
}

void ParameterStore::freeze(const FreezeOptions& options) const {
  set_frozen(*this, options, true);
}

void ParameterStore::unfreeze(const FreezeOptions& options) const {
  set_frozen(*this, options, false);
}

void ParameterStore::set_grad_req(GradReq request) const {
  for (const NamedParameter& slot : slots()) {
    slot.parameter.set_grad_req(request);
  }
}

void ParameterStore::set_learning_rate_multiplier(double multiplier) const {
  for (const NamedParameter& slot : slots()) {
    slot.parameter.set_learning_rate_multiplier(multiplier);
  }
}

void ParameterStore::set_weight_decay_multiplier(double multiplier) const {
  for (const NamedParameter& slot : slots()) {
    slot.parameter.set_weight_decay_multiplier(multiplier);
  }
}

ParameterStore ParameterStore::subtree(std::string_view name) const {
  const std::lock_guard lock(structure);
  return ParameterStore(Node::descend(node_, name, Node::IfAbsent::create));
}

ParameterStore ParameterStore::existing_subtree(std::string_view name) const {
  std::unique_lock lock(structure);
  const ParameterStore found(Node::descend(node_, name, Node::IfAbsent::give_null));
  lock.unlock();
  if (!found.node_ || found.items().empty()) {
    fail<KeyError>("there is no parameter under '{}'; names() lists those of the store", name);
  }
  return found;
}

Parameter ParameterStore::insert(std::string_view name, const Parameter& parameter) const {
  const std::lock_guard lock(structure);
  Parameter& place = Node::descend(node_, name, Node::IfAbsent::create)->parameter;
  if (!place.defined()) {
    place = parameter;
  }
  return place;
}

std::string to_string(const ParameterStore& store) {
  std::string text;
  for (const auto& [name, parameter] : store.items()) {
    text += fmt::format("{}: {}\n", printable(name), to_string(parameter));
  }
  return text;
}

Path Path::operator/(std::string_view name) const {
  check_name(name);
  Path below = *this;
  below.name_ = join(name_, name);
  return below;
}

Path Path::reuse() const {
  Path same = *this;
  same.reuses_ = true;
  return same;
}

Parameter Path::create(std::string_view name, const Shape& shape, ParameterOptions options) const {
  options.name = (*this / name).name_;
  const std::optional<Parameter> existing = get(name);
  if (reuses_) {
    if (!existing) {
      fail<KeyError>("{}: there is no such parameter to reuse; create it without reuse() first",
                     options.name);
    }
    return reused(*existing, shape, std::move(options));
  }
  if (existing) {
    fail_taken(options.name);
  }
  Parameter parameter(shape, std::move(options));
  share(name, parameter);
  return parameter;
}

Parameter Path::constant(std::string_view name, const Tensor& value) const {
  return create(name, value.shape(),
                {.init = [first = Tensor(value.value())](const Shape&, DType) { return first; },
                 .dtype = value.dtype(),
                 .kind = ParameterKind::state});
}

std::optional<Parameter> Path::get(std::string_view name) const {
  return top_.get(join(name_, name));
}

Path::Entry Path::entry(std::string_view name) const { return Entry(*this / name); }

void Path::share(std::string_view name, const Parameter& parameter) const {
  const Path place = *this / name;
  if (!parameter.defined()) {
    fail("{}: cannot share an undefined parameter", place.name_);
  }
  if (top_.insert(place.name_, parameter) != parameter) {
    fail_taken(place.name_);
  }
}

ParameterStore Path::store() const { return top_.subtree(name_); }

void Path::cast(DType dtype) const { top_.existing_subtree(name_).cast(dtype); }

void Path::freeze(const FreezeOptions& options) const {
  top_.existing_subtree(name_).freeze(options);
}

void Path::unfreeze(const FreezeOptions& options) const {
  top_.existing_subtree(name_).unfreeze(options);
}

void Path::set_grad_req(GradReq request) const {
  top_.existing_subtree(name_).set_grad_req(request);
}

void Path::set_learning_rate_multiplier(double multiplier) const {
  top_.existing_subtree(name_).set_learning_rate_multiplier(multiplier);
}

void Path::set_weight_decay_multiplier(double multiplier) const {
  top_.existing_subtree(name_).set_weight_decay_multiplier(multiplier);
}

Parameter Path::Entry::or_create(const Shape& shape, ParameterOptions options) const {
  options.name = place_.name_;
  std::optional<Parameter> found = place_.top_.get(place_.name_);
  if (!found) {
    // Another thread may get there first, and then its parameter is the one to check.
    found = place_.top_.insert(place_.name_, Parameter(shape, options));
  }
  return reused(*found, shape, std::move(options));
}

}  // namespace glueball
