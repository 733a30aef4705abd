#pragma once

#include <array>
#include <cstddef>

#include "glueball/kernels/elementwise/loops.h"

namespace glueball::kernels {

/// Every loop of one target. An entry that nothing fills stays null.
class LoopTable {
 public:
  /// The entry for `opcode` on operands of `dtype`.
  Loop& loop(Opcode opcode, DType dtype) { return loops_[index(opcode)][index(dtype)]; }

  /// The entry that converts `from` to `to`.
  Loop& cast(DType from, DType to) { return casts_[index(from)][index(to)]; }

 private:
  using Row = std::array<Loop, all_dtypes.size()>;
  static constexpr std::size_t opcodes = static_cast<std::size_t>(Opcode::sigmoid) + 1;

  template <class Enum>
  static std::size_t index(Enum value) {
    return static_cast<std::size_t>(value);
  }

  std::array<Row, opcodes> loops_{};
  std::array<Row, all_dtypes.size()> casts_{};
};

/// Fills in the loops on bools and integers, and the few on floats that have no vector form. They
/// are exact, so all targets share them.
void add_scalar_loops(LoopTable& table);

/// Fills in every cast between different dtypes but those between float32 and the 16-bit floats.
void add_scalar_casts(LoopTable& table);

}  // namespace glueball::kernels
