#pragma once

#include <cstdint>

#include "glueball/base/small_vector.h"
#include "glueball/kernels/elementwise/loops.h"

namespace glueball::kernels {

/// Float32 arithmetic among whole arrays and numbers, such as an optimizer's update, run a few
/// vectors at a time with the latest result in registers.
///
/// A pass for each instruction leaves the divider idle while memory is read, and memory idle while
/// it divides. Here all the instructions are in flight together. Each is rounded as its loop is.
class Sweep {
 public:
  /// The elements that it takes at a time on the widest target: a multiple of those on any other.
  static constexpr std::int64_t stride = 128;
  /// The most instructions. It bounds the moves, so that a sweep allocates nothing.
  static constexpr int max_instructions = 40;

  /// How much of a value is in memory.
  enum class Extent : std::uint8_t {
    number,   // One for all elements.
    array,    // Every element.
    scratch,  // The `stride` elements that are being worked on.
    none,     // It is the latest result.
  };

  /// One of a program's terms.
  struct Value {
    int term = -1;
    Extent extent = Extent::none;
    float* data = nullptr;
    /// A number that the elements in memory are still to be multiplied by, or null.
    const float* factor = nullptr;
  };

  /// What happens to the latest result `x`, given the operand `y`.
  enum class Action : std::uint8_t {
    load,           // x = y
    store,          // y = x
    add,            // x = x + y
    subtract,       // x = x - y
    subtract_from,  // x = y - x
    multiply,       // x = x * y
    divide,         // x = x / y
    divide_into,    // x = y / x
    sqrt,           // x = sqrt(x)
  };

  /// An action with its operand.
  struct Move {
    Action action;
    Extent extent;
    /// Set for the first move on an array.
    bool prefetches;
    float* data;
    const float* factor;
  };

  /// Appends `result = a opcode b`, or returns false if there is no move for that. A result that
  /// only the next instruction reads may have no extent.
  bool append(Opcode opcode, const Value& result, Value a, Value b);

  /// Drops the stores to scratch space that no move reads. Call it after the last `append`.
  void finish();

  /// Computes `count` elements from `first` on. `count` is a multiple of `stride`.
  void run(std::int64_t first, std::int64_t count) const;

 private:
  void add_move(Action action, const Value& operand);
  bool defer_product(const Value& result, const Value& elements, const Value& factor);

  SmallVector<Move, 3 * max_instructions> moves_;
  int latest_ = -1;
  /// A product that the move which reads it will form, so that the latest result keeps its place.
  Value deferred_;
};

}  // namespace glueball::kernels
