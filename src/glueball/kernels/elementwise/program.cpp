#include "glueball/kernels/elementwise/program.h"

#include <numeric>

#include "glueball/base/fail.h"

namespace glueball::kernels {
namespace {

bool gives_bool(Opcode opcode) {
  return (opcode >= Opcode::equal && opcode <= Opcode::less_equal) ||
         (opcode >= Opcode::isnan && opcode <= Opcode::signbit);
}

}  // namespace

Term Program::new_term(DType dtype, bool uniform) {
  if (registers_.size() == max_terms) {
    fail<Error>("internal error: an element-wise program has over {} terms", max_terms);
  }
  registers_.push_back({.element_size = static_cast<std::uint8_t>(size_of(dtype)),  //
                        .uniform = uniform});
  return {static_cast<std::int16_t>(registers_.size() - 1), dtype};
}

Term Program::append(Loop loop, DType dtype, const std::array<Term, 3>& operands, bool uniform) {
  const Term result = new_term(dtype, uniform);
  Instruction instruction{loop, result.id, {}, {}};
  const auto position = static_cast<std::int16_t>(body_.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    // Repeating the first operand spares the evaluator a count.
    instruction.operands[i] = operands[i] ? operands[i].id : operands[0].id;
    registers_[instruction.operands[i]].last_read = position;
  }
  if (uniform) {
    prologue_.push_back(instruction);
  } else {
    registers_[result.id].first_write = position;
    body_.push_back(instruction);
  }
  return result;
}

Term Program::input(DType dtype, Access access) {
  const Term term = new_term(dtype, access.period() == 1);
  const bool identity = access.is_identity(count_);
  inputs_.push_back({std::move(access), term.id, identity});
  return term;
}

Term Program::constant(double value) {
  const Term term = new_term(DType::float64, true);
  constants_.push_back({value, term.id});
  return term;
}

Term Program::apply(Opcode opcode, Term a, Term b, Term c) {
  const DType dtype = opcode == Opcode::select ? b.dtype : a.dtype;
  const Loop loop = find_loop(opcode, dtype);
  if (loop == nullptr) {
    fail<Error>("internal error: opcode {} has no loop for {}", static_cast<int>(opcode), dtype);
  }
  const auto uniform = [&](Term term) { return !term || registers_[term.id].uniform; };
  const bool all_uniform = uniform(a) && uniform(b) && uniform(c);
  const Term result =
      append(loop, gives_bool(opcode) ? DType::boolean : dtype, {a, b, c}, all_uniform);
  if (dtype == DType::float32 && !all_uniform) {
    body_.back().opcode = opcode;
  }
  return result;
}

Term Program::cast(Term term, DType dtype) {
  if (term.dtype == dtype) {
    return term;
  }
  return append(find_cast(term.dtype, dtype), dtype, {term}, registers_[term.id].uniform);
}

void Program::output(Term term) {
  // An output is written by an instruction of its own, straight into its memory.
  if (registers_[term.id].first_write < 0 || registers_[term.id].is_output) {
    term = append(find_cast(term.dtype, term.dtype), term.dtype, {term}, false);
  }
  registers_[term.id].is_output = true;
  outputs_.push_back(term.id);
}

// Leaves a register's number in each `offset`, and returns how many there are. Inputs keep theirs,
// so that a repeating pattern is gathered only once.
int Program::assign_registers() {
  int used = 0;
  for (const Input& input : inputs_) {
    if (!registers_[input.term].uniform) {
      registers_[input.term].offset = used++;
    }
  }
  SmallVector<std::int32_t, 16> spare;
  for (int position = 0; position < std::ssize(body_); ++position) {
    Register& result = registers_[body_[position].result];
    if (spare.empty()) {
      result.offset = used++;
    } else {
      result.offset = spare.back();
      spare.pop_back();
    }
    for (const std::int16_t term : body_[position].operands) {
      const Register& operand = registers_[term];
      if (operand.first_write >= 0 && operand.last_read == position && !operand.is_output &&
          std::find(spare.begin(), spare.end(), operand.offset) == spare.end()) {
        spare.push_back(operand.offset);
      }
    }
  }
  return used;
}

std::int64_t Program::choose_tile(std::int64_t bytes_per_element) const {
  // Most of a 32 KiB L1, but short enough that the prefetcher runs ahead during the arithmetic.
  constexpr std::int64_t l1_budget = 24 << 10;
  constexpr std::int64_t longest_tile = 512;
  const std::int64_t longest = std::clamp(l1_budget / bytes_per_element, granule, longest_tile);
  // A whole number of periods makes a broadcast operand the same in every tile.
  std::int64_t unit = granule;
  for (const Input& input : inputs_) {
    if (!input.identity && input.access.period() <= longest) {
      const std::int64_t common = std::lcm(unit, input.access.period());
      unit = common <= longest ? common : unit;
    }
  }
  return longest / unit * unit;
}

void Program::finish() {
  std::int64_t widest = 1;
  std::int64_t uniform_terms = 0;
  for (const Register& term : registers_) {
    uniform_terms += term.uniform ? 1 : 0;
    widest = term.uniform ? widest : std::max<std::int64_t>(widest, term.element_size);
  }
  const int used = assign_registers();
  constexpr std::int64_t uniform_bytes = granule * sizeof(double);
  if (count_ > granule) {
    const std::int64_t room = (scratch_bytes - uniform_terms * uniform_bytes) / (used * widest);
    tile_ = std::min(choose_tile(used * widest), room / granule * granule);
  }
  std::int64_t next_uniform = used * widest * tile_;
  for (Register& term : registers_) {
    const std::int64_t offset = term.uniform ? next_uniform : term.offset * widest * tile_;
    next_uniform += term.uniform ? uniform_bytes : 0;
    term.offset = static_cast<std::int32_t>(offset);
  }
}

bool Program::may_overwrite(int input, int output) const {
  const Register& old = registers_[inputs_[input].term];
  const Register& fresh = registers_[outputs_[output]];
  return inputs_[input].identity && old.element_size == fresh.element_size &&
         old.last_read <= fresh.first_write;
}

}  // namespace glueball::kernels
