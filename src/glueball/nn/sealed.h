#pragma once

#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <mutex>
#include <optional>
#include <typeindex>
#include <vector>

#include "glueball/nn/block.h"
#include "glueball/nn/shortcut.h"

// A class of the library is sealed if, in predict mode, its `forward` takes one tensor to one and
// depends only on that, on its parameters and children, and on settings that never change. A
// subclass is another class. A tree of sealed blocks without hooks has no user's code to run, so
// nobody can tell whether its `forward` ran.

namespace glueball::nn {

/// Declares classes from outside this folder sealed. Call it before any block runs.
bool seal(std::initializer_list<std::type_index> classes);

/// Whether the class of `block` itself is sealed, whatever its children and hooks are.
bool has_sealed_class(const Block& block);

/// Must follow any change to any block's children or hooks. A block does not know its parents, so
/// all of them look at their trees again.
void note_changed_tree();

/// The shortcut of one block, for as long as its whole tree is sealed.
class SealedShortcut {
 public:
  /// What `block` gives for `x`, or an undefined tensor if there is no plan for that.
  Tensor run(const Block& block, const Tensor& x);
  /// Notes that `forward` of `block` has just run on `x`. `is_sealed` judges the whole tree.
  void note(const Block& block, const Tensor& x, FunctionRef<bool()> is_sealed,
            FunctionRef<Tensor(const Tensor&)> forward);
  /// Lets go of the parameters if any tree has changed, as they may be a removed child's.
  void drop_if_stale();

 private:
  static constexpr std::int64_t unjudged = -1;

  bool is_current(const Block& block) const;
  void forget();

  std::mutex mutex_;
  /// What the tree was when it was judged. A move can bring it to a block of another class.
  std::atomic<std::int64_t> generation_ = unjudged;
  const std::type_info* class_ = nullptr;
  std::vector<Parameter> parameters_;
  std::vector<const void*> slots_;
  /// Empty unless the tree is sealed.
  std::optional<Shortcut> shortcut_;
};

}  // namespace glueball::nn
