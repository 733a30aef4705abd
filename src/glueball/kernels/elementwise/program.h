#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "glueball/base/dtype.h"
#include "glueball/base/small_vector.h"
#include "glueball/kernels/elementwise/access.h"
#include "glueball/kernels/elementwise/loops.h"
#include "glueball/kernels/epilogue.h"

namespace glueball::kernels {

/// A value that a program has for each element.
struct Term {
  std::int16_t id = -1;
  DType dtype = DType::boolean;

  explicit operator bool() const { return id >= 0; }
};

/// The memory for one run of a program, in the order in which the program declared it.
struct Bindings {
  const std::byte* const* inputs;
  std::byte* const* outputs;
};

/// Straight-line element-wise code over a flat range, with strided inputs and dense outputs.
///
/// It runs a tile at a time, each instruction as one loop over the tile, so that intermediates stay
/// in L1. One operator is a program as well, which is why fusing cannot change a bit.
class Program {
 public:
  /// The most terms that a program may have. Their registers then always fit the scratch space.
  static constexpr int max_terms = 480;

  /// An empty program over `count` elements. Build it, call `finish`, and then run it.
  explicit Program(std::int64_t count) : count_(count) {}

  /// Declares the next input.
  Term input(DType dtype, Access access);
  /// `value` in every element, as a float64.
  Term constant(double value);
  /// Appends an instruction whose operands have a dtype that `opcode` has a loop for.
  Term apply(Opcode opcode, Term a, Term b = {}, Term c = {});
  /// `term` converted to `dtype`.
  Term cast(Term term, DType dtype);
  /// Declares the next output.
  void output(Term term);
  /// Assigns registers and chooses the tile.
  void finish();

  /// The number of terms so far.
  int size() const { return static_cast<int>(registers_.size()); }
  /// The number of elements.
  std::int64_t count() const { return count_; }

  /// Whether `output` may be given the very memory of `input`.
  bool may_overwrite(int input, int output) const;

  /// Appends to `chain` what the program does to the input `head`, and says whether that is all of
  /// it. Most programs are no chain.
  bool as_chain(const Bindings& bindings, int head, Chain& chain) const;

  /// Computes all elements, in parallel if there are many. It allocates nothing.
  void run(const Bindings& bindings) const;
  /// Computes the elements of `patch` on this thread.
  void run(const Bindings& bindings, const Patch& patch) const;

 private:
  friend class ChainMatcher;
  friend class Evaluator;

  static constexpr std::int64_t scratch_bytes = 64 << 10;
  static_assert(max_terms * granule * sizeof(double) <= scratch_bytes);

  /// Where a term lives in the scratch space. A uniform term has only one granule there.
  struct Register {
    std::int32_t offset = 0;
    std::int16_t first_write = -1;
    std::int16_t last_read = -1;
    std::uint8_t element_size = 0;
    bool uniform = false;
    bool is_output = false;
  };
  struct Input {
    Access access;
    std::int16_t term;
    bool identity;
  };
  struct Constant {
    double value;
    std::int16_t term;
  };
  struct Instruction {
    Loop loop;
    std::int16_t result;
    std::array<std::int16_t, 3> operands;
    /// Only for an instruction that works on float32 and is no cast.
    std::optional<Opcode> opcode;
  };

  Term new_term(DType dtype, bool uniform);
  Term append(Loop loop, DType dtype, const std::array<Term, 3>& operands, bool uniform);
  int assign_registers();
  std::int64_t choose_tile(std::int64_t bytes_per_element) const;
  /// The value of a uniform float32 term.
  float value_of(const Bindings& bindings, int term) const;

  std::int64_t count_;
  std::int64_t tile_ = granule;
  SmallVector<Register, 12> registers_;
  SmallVector<Input, 3> inputs_;
  SmallVector<Constant, 2> constants_;
  SmallVector<Instruction, 2> prologue_;  // Computes the uniform terms, once.
  SmallVector<Instruction, 6> body_;
  SmallVector<std::int16_t, 4> outputs_;
};

}  // namespace glueball::kernels
