#include <algorithm>
#include <cmath>

#include "glueball/kernels/elementwise/chain.h"
#include "glueball/kernels/elementwise/program.h"

namespace glueball::kernels {

/// Reads a program's instructions, in order, as the links of a chain.
class ChainMatcher {
 public:
  ChainMatcher(const Program& program, const Bindings& bindings, int head, Chain& chain)
      : program_(program),
        bindings_(bindings),
        chain_(chain),
        head_(program.inputs_[head].term),
        value_(head_) {}

  bool run() {
    while (position_ < program_.body_.size()) {
      if (!(match_rescale() || match_clip() || match_leak() || match_single())) {
        return false;
      }
    }
    return true;
  }

 private:
  using Instruction = Program::Instruction;
  using Kind = Link::Kind;

  /// The next instructions, if they have these opcodes and only the last one's result is an output.
  const Instruction* next(std::initializer_list<Opcode> opcodes) const {
    std::size_t position = position_;
    for (const Opcode opcode : opcodes) {
      if (position == program_.body_.size() || program_.body_[position].opcode != opcode ||
          (position > position_ && is_output(program_.body_[position - 1].result))) {
        return nullptr;
      }
      ++position;
    }
    return &program_.body_[position_];
  }

  bool is_output(int term) const { return program_.registers_[term].is_output; }

  /// The operand of a commutative instruction that is not the running value, or -1.
  int partner(const Instruction& instruction) const {
    const auto& [a, b, c] = instruction.operands;
    if (a == value_) {
      return b;
    }
    return b == value_ ? a : -1;
  }

  /// The input that `term` is, if it repeats a dense array. The head may not be in memory.
  const Program::Input* dense_input(int term) const {
    for (const Program::Input& input : program_.inputs_) {
      if (input.term == term && term != head_ && input.access.is_identity(input.access.period())) {
        return &input;
      }
    }
    return nullptr;
  }

  const float* memory_of(const Program::Input* input) const {
    return reinterpret_cast<const float*>(bindings_.inputs[input - program_.inputs_.data()]);
  }

  const float* elements(int term) const {
    const Program::Input* input = dense_input(term);
    return input != nullptr && input->identity ? memory_of(input) : nullptr;
  }

  bool take_number(int term, Link::Operand& operand) const {
    if (term < 0 || !program_.registers_[term].uniform) {
      return false;
    }
    operand.number = program_.value_of(bindings_, term);
    return true;
  }

  bool take_array(int term, Link::Operand& operand) {
    const Program::Input* input = dense_input(term);
    if (input == nullptr || (chain_.channels != 0 && chain_.channels != input->access.period())) {
      return false;
    }
    chain_.channels = input->access.period();
    operand.array = memory_of(input);
    return true;
  }

  bool take_operand(int term, Link::Operand& operand) {
    return take_number(term, operand) || take_array(term, operand);
  }

  /// Takes `link` for the next `instructions` instructions.
  bool accept(const Link& link, std::size_t instructions) {
    chain_.links.push_back(link);
    position_ += instructions;
    value_ = program_.body_[position_ - 1].result;
    for (std::size_t i = 0; i < program_.outputs_.size(); ++i) {
      if (program_.outputs_[i] == value_) {
        chain_.links.push_back({.target = reinterpret_cast<float*>(bindings_.outputs[i])});
      }
    }
    return true;
  }

  bool match_rescale() {
    const Instruction* code = next({Opcode::subtract, Opcode::multiply_add});
    Link link = {Kind::rescale};
    return code != nullptr && code[0].operands[0] == value_ &&
           code[1].operands[0] == code[0].result &&
           take_array(code[0].operands[1], link.operands[0]) &&
           take_array(code[1].operands[1], link.operands[1]) &&
           take_array(code[1].operands[2], link.operands[2]) && accept(link, 2);
  }

  bool match_clip() {
    const Instruction* code = next({Opcode::maximum, Opcode::minimum});
    Link link = {Kind::clip};
    if (code == nullptr || code[1].operands[0] != code[0].result ||
        !take_number(partner(code[0]), link.operands[0]) ||
        !take_number(code[1].operands[1], link.operands[1])) {
      return false;
    }
    const float low = link.operands[0].number;
    const float high = link.operands[1].number;
    return low < high && high != 0 && !(low == 0 && std::signbit(low)) && accept(link, 2);
  }

  bool match_leak() {
    const Instruction* code = next({Opcode::multiply, Opcode::less, Opcode::select});
    if (code == nullptr) {
      return false;
    }
    const auto& [condition, chosen, otherwise] = code[2].operands;
    Link link = {Kind::leak};
    Link::Operand threshold;
    return condition == code[1].result && chosen == value_ && otherwise == code[0].result &&
           code[1].operands[1] == value_ && take_number(code[1].operands[0], threshold) &&
           threshold.number == 0 && take_operand(partner(code[0]), link.operands[0]) &&
           accept(link, 3);
  }

  bool match_single() {
    const Instruction& code = program_.body_[position_];
    if (code.opcode == Opcode::relu) {
      return code.operands[0] == value_ && accept({Kind::relu}, 1);
    }
    const float* others = elements(partner(code));
    if (code.opcode == Opcode::keep_positive) {
      return code.operands[0] == value_ && others != nullptr &&
             accept({.kind = Kind::keep_positive, .elements = others}, 1);
    }
    if (others != nullptr) {
      return code.opcode == Opcode::add &&
             accept({.kind = Kind::add_elements, .elements = others}, 1);
    }
    Link link = {code.opcode == Opcode::add ? Kind::add : Kind::multiply};
    return (code.opcode == Opcode::add || code.opcode == Opcode::multiply) &&
           take_operand(partner(code), link.operands[0]) && accept(link, 1);
  }

  const Program& program_;
  const Bindings& bindings_;
  Chain& chain_;
  int head_;
  /// The term of the running value.
  int value_;
  std::size_t position_ = 0;
};

bool Program::as_chain(const Bindings& bindings, int head, Chain& chain) const {
  return inputs_[head].identity && !registers_[inputs_[head].term].uniform &&
         ChainMatcher(*this, bindings, head, chain).run();
}

}  // namespace glueball::kernels
