#pragma once

#include <span>

#include "glueball/engine/layout.h"
#include "glueball/kernels/elementwise/program.h"

namespace glueball::engine {

using kernels::Opcode;
using kernels::Term;

/// Where an element-wise operator's `emit` writes its formula. The term that it returns is rounded
/// to the output's dtype, once.
class Expression {
 public:
  Expression(kernels::Program& program, std::span<const Term> terms,
             std::span<const Layout* const> layouts, DType dtype)
      : program_(program), terms_(terms), layouts_(layouts), dtype_(dtype) {}

  /// The dtype of the output.
  DType dtype() const { return dtype_; }
  /// The layouts of the inputs.
  std::span<const Layout* const> layouts() const { return layouts_; }

  /// Input `i` as it is stored.
  Term raw_input(int i) const { return terms_[i]; }
  /// Input `i` converted to `dtype`, and on to float32 if that is a 16-bit float.
  Term input(int i, DType dtype) { return cast(cast(terms_[i], dtype), compute_dtype(dtype)); }
  /// Input `i` converted in that way to the dtype of the output.
  Term input(int i) { return input(i, dtype_); }
  /// `value` in the dtype that the output is computed in.
  Term constant(double value) { return cast(program_.constant(value), compute_dtype(dtype_)); }
  /// `term` converted to `dtype`.
  Term cast(Term term, DType dtype) { return program_.cast(term, dtype); }
  /// One instruction.
  Term operator()(Opcode opcode, Term a, Term b = {}, Term c = {}) {
    return program_.apply(opcode, a, b, c);
  }

 private:
  kernels::Program& program_;
  std::span<const Term> terms_;
  std::span<const Layout* const> layouts_;
  DType dtype_;
};

}  // namespace glueball::engine
