#pragma once

#include <optional>

#include "glueball/base/function_ref.h"
#include "glueball/engine/tensor.h"

// Branches and loops that a trace keeps. Outside a trace they are a plain `if`, `while` and `for`.
// Their functions may use any tensor, size or block around them, but should hand values on only
// through their results, because a trace calls each on one example and not once a round.

namespace glueball {

/// One side of a `cond`.
using Branch = FunctionRef<Tensors()>;

/// `predicate ? if_true() : if_false()`, where `predicate` is one bool. The results of the two must
/// agree in number, dtypes and ranks, which only a trace can check, as only it calls both.
Tensors cond(const Tensor& predicate, Branch if_true, Branch if_false,
             SourceLine caller = SourceLine::current());

/// The same for branches that return one tensor.
template <std::invocable IfTrue, std::invocable IfFalse>
  requires std::same_as<std::invoke_result_t<IfTrue>, Tensor>
Tensor cond(const Tensor& predicate, IfTrue if_true, IfFalse if_false,
            SourceLine caller = SourceLine::current()) {
  const auto first = [&] { return Tensors{if_true()}; };
  const auto second = [&] { return Tensors{if_false()}; };
  return cond(predicate, Branch(first), Branch(second), caller)[0];
}

/// Whether a `while_loop` goes on from `state`, as one bool.
using LoopCondition = FunctionRef<Tensor(const Tensors& state)>;
/// The state after one more round of a `while_loop`.
using LoopBody = FunctionRef<Tensors(const Tensors& state)>;

/// Options of `while_loop`.
struct WhileOptions {
  /// The loop ends after this many rounds, without asking the condition again.
  std::optional<Size> max_iterations;
};

/// `while (condition(state)) state = body(state)`, and then the state. Its tensors keep their
/// number, dtypes and ranks, but may change their sizes.
Tensors while_loop(LoopCondition condition, LoopBody body, Tensors state,
                   const WhileOptions& options = {}, SourceLine caller = SourceLine::current());

/// What one step of a `scan` gives, and what the whole does.
struct Scanned {
  Tensors state;
  Tensors outputs;
};

/// One step of a `scan`. `items` has a slice of each sequence.
using ScanBody = FunctionRef<Scanned(const Tensors& state, const Tensors& items)>;

/// Options of `scan`.
struct ScanOptions {
  /// The axis that the steps are on, in the sequences and in the outputs.
  int axis = 0;
  /// Goes from the last step to the first. The outputs keep the order of the sequences.
  bool reverse = false;
};

/// Carries `state` through the slices of `sequences`, which are equally long. It returns the last
/// state, and each output stacked over the steps. The state is held to the rules of `while_loop`.
/// With no steps, `body` runs once on zeros, to no effect, to give the empty outputs their shapes.
Scanned scan(ScanBody body, Tensors state, const Tensors& sequences,
             const ScanOptions& options = {});

}  // namespace glueball
