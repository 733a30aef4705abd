#include "glueball/nn/block.h"

#include <algorithm>
#include <mutex>

#include "glueball/base/fail.h"
#include "glueball/base/printable.h"
#include "glueball/base/type_name.h"
#include "glueball/engine/block_path.h"
#include "glueball/engine/thread_state.h"
#include "glueball/hybrid/region.h"
#include "glueball/nn/advice.h"
#include "glueball/nn/sealed.h"

namespace glueball::nn {
namespace {

/// The innermost block that this thread is running.
constinit thread_local const Block* running = nullptr;

/// Hooks of one kind. A call runs a copy of the list, so a hook may add or remove any.
template <class Hook>
class HookList {
 public:
  std::vector<std::shared_ptr<Hook>> snapshot() const {
    if (!was_used_.load(std::memory_order_acquire)) {
      return {};
    }
    const std::lock_guard lock(shared_->mutex);
    return shared_->hooks;
  }

  /// Returns the function that removes `hook`.
  std::function<void()> add(Hook hook) {
    if (!hook) {
      fail("cannot register an empty function as a hook");
    }
    const std::lock_guard lock(shared_->mutex);
    was_used_.store(true, std::memory_order_release);
    shared_->hooks.push_back(std::make_shared<Hook>(std::move(hook)));
    note_changed_tree();
    return [list = std::weak_ptr(shared_), added = std::weak_ptr(shared_->hooks.back())] {
      const std::shared_ptr<Hook> target = added.lock();
      if (const std::shared_ptr<Shared> shared = list.lock()) {
        const std::lock_guard removing(shared->mutex);
        std::erase(shared->hooks, target);
        note_changed_tree();
      }
    };
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::vector<std::shared_ptr<Hook>> hooks;
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  // Spares the lock to the many blocks that never have a hook.
  std::atomic<bool> was_used_ = false;
};

auto find_child(const std::vector<Block::Child>& children, std::string_view name) {
  return std::find_if(children.begin(), children.end(),
                      [&](const Block::Child& child) { return child.name == name; });
}

bool is_one_tensor(const Arguments& arguments) {
  return arguments.positional.size() == 1 && arguments.keywords.empty() &&
         arguments.positional[0].kind() == Tree::Kind::tensor;
}

/// The dotted name of `target` among the descendants of `parent`, or nothing.
std::string path_to(const Block& target, const Block& parent) {
  for (const Block::Child& child : parent.children()) {
    if (child.block.get() == &target) {
      return child.name;
    }
    if (const std::string rest = path_to(target, *child.block); !rest.empty()) {
      return child.name + '.' + rest;
    }
  }
  return {};
}

/// Tells the tracer what the running block returned, under the names that MXNet would use.
void name_outputs(const Tree& result) {
  const std::string name = engine::block_path() + "_output";
  const Tensors outputs = result.flatten();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    engine::thread_state.tracer->on_internal(outputs.size() == 1 ? name : name + std::to_string(i),
                                             outputs[i]);
  }
}

std::string describe(const Block& block, const std::string& indent) {
  std::string text = printable(block.type_name() + "(" + block.settings());
  for (const Block::Child& child : block.children()) {
    text += fmt::format("\n{}  {}: {}", indent, printable(child.name),
                        describe(*child.block, indent + "  "));
  }
  return text + (block.children().empty() ? "" : "\n" + indent) + ")";
}

}  // namespace

struct Block::Hooks {
  static bool is_sealed(const Block& block) {
    const auto sealed_child = [](const Child& child) { return is_sealed(*child.block); };
    return has_sealed_class(block) && block.hooks_ && block.hooks_->before.snapshot().empty() &&
           block.hooks_->after.snapshot().empty() &&
           std::ranges::all_of(block.children_, sealed_child);
  }

  HookList<ForwardPreHook> before;
  HookList<ForwardHook> after;
  /// Takes the place of `forward` while no block in the tree has a hook, or any user's code.
  SealedShortcut shortcut;
};

Block::Block(const std::optional<Path>& params)
    : params_(params ? *params : ParameterStore().root()), hooks_(std::make_shared<Hooks>()) {}

Tensor Block::operator()(const Tensor& x) {
  Arguments arguments;
  arguments.positional.emplace_back(x);  // A list in braces would be copied.
  const Tree result = call(std::move(arguments));
  if (result.kind() != Tree::Kind::tensor) {
    fail<TypeError>("{}: it returned {}, not one tensor; use call() to get that", type_name(),
                    to_string(result));
  }
  return result.tensor();
}

Tree Block::call(Arguments arguments) {
  if (!hooks_) {
    fail<Error>("{}: the block was moved away, as into a parent; call it there", type_name());
  }
  hooks_->shortcut.drop_if_stale();
  // Within another region, running at the call would cut a graph that could have fused.
  const bool opens_region = hybridized_ && engine::thread_state.recorder == nullptr;
  const hybrid::Region region(hybridized_);
  const bool may_cut_short = opens_region && is_one_tensor(arguments) && Shortcut::is_open();
  if (may_cut_short) {
    if (Tensor y = hooks_->shortcut.run(*this, arguments.positional[0].tensor()); y.defined()) {
      return y;
    }
  }
  const std::string name = name_in_caller();
  const engine::Scope scope{.name = name, .outer = engine::thread_state.scope};
  const engine::Override in_scope(engine::thread_state.scope, name.empty() ? scope.outer : &scope);
  const engine::Override as_running(running, this);

  for (const auto& hook : hooks_->before.snapshot()) {
    hybrid::Replay::refuse();  // Another thread added the hook after the tree was judged.
    (*hook)(*this, arguments);
  }
  Tree result = forward_tree(arguments);
  for (const auto& hook : hooks_->after.snapshot()) {
    hybrid::Replay::refuse();
    (*hook)(*this, arguments, result);
  }
  if (engine::thread_state.tracer != nullptr && !name.empty()) {
    name_outputs(result);
  }
  if (may_cut_short && is_one_tensor(arguments)) {
    hooks_->shortcut.note(
        *this, arguments.positional[0].tensor(), [&] { return Hooks::is_sealed(*this); },
        [&](const Tensor& x) { return forward_tree({.positional = {x}}).tensor(); });
  }
  return result;
}

// A block can be the child of several, so its name depends on who calls it.
std::string Block::name_in_caller() const {
  if (running != nullptr) {
    for (const Child& child : running->children_) {
      if (child.block.get() == this) {
        return child.name;
      }
    }
    // Only a trace pays for the search, to name the layers of a container that is looped over.
    if (engine::thread_state.tracer != nullptr) {
      return path_to(*this, *running);
    }
  }
  return {};
}

Tensor Block::forward(const Tensor& /*x*/) {
  fail<Error>("{}: it overrides neither forward nor forward_tree", label());
}

Tree Block::forward_tree(const Arguments& arguments) {
  // Only the unusual call pays for the name that `bind` would put in an error.
  const bool plain = arguments.positional.size() == 1 && arguments.keywords.empty();
  const std::vector<Tree> bound = plain ? std::vector<Tree>() : arguments.bind(label(), {"x"});
  const Tree& x = plain ? arguments.positional[0] : bound[0];
  if (x.kind() != Tree::Kind::tensor) {
    fail<TypeError>("{}: it takes a tensor, but was given {}; {}", label(), to_string(x),
                    how_to_get_a_tensor);
  }
  return forward(x.tensor());
}

std::string Block::label() const {
  const std::string path = engine::block_path();
  return path.empty() ? type_name() : fmt::format("{} ({})", path, type_name());
}

void Block::hybridize(bool active) {
  hybridized_ = active;
  for (const Child& child : children_) {
    child.block->hybridize(active);
  }
}

std::string Block::explain(const Arguments& arguments) {
  Tree result;
  return glueball::explain([&] { result = call(arguments); });
}

void Block::add_child(std::string_view name, const std::shared_ptr<Block>& child) {
  if (!child || name.find('.') != std::string_view::npos) {
    fail("{}: cannot add '{}': a child is a block, under a name without dots", type_name(), name);
  }
  if (find_child(children_, name) != children_.end()) {
    fail<KeyError>("{}: it has a child called '{}' already; choose another name", type_name(),
                   name);
  }
  if (params_.reuses()) {
    child->share_parameters((params_ / name).store());
  } else {
    collect_params().mount(name, child->collect_params());
  }
  children_.push_back({std::string(name), child});
  note_changed_tree();
}

void Block::remove(std::string_view name) {
  const auto child = find_child(children_, name);
  if (child == children_.end()) {
    fail<KeyError>("{}: it has no child called '{}'", type_name(), name);
  }
  // Reused parameters belong to the block that created them.
  if (!params_.reuses()) {
    collect_params().remove(name);
  }
  children_.erase(child);
  note_changed_tree();
}

HookHandle Block::register_forward_pre_hook(ForwardPreHook hook) {
  return HookHandle(hooks_->before.add(std::move(hook)));
}

HookHandle Block::register_forward_hook(ForwardHook hook) {
  return HookHandle(hooks_->after.add(std::move(hook)));
}

std::string Block::type_name() const { return class_name(typeid(*this)); }

std::string to_string(const Block& block) { return describe(block, ""); }

}  // namespace glueball::nn
