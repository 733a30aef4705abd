#include "glueball/symbol/size_tracker.h"

#include <atomic>

#include "glueball/base/fail.h"
#include "glueball/engine/block_path.h"
#include "glueball/symbol/size_operations.h"

namespace glueball::symbol {
namespace {

constexpr std::int64_t ids_per_pass = std::int64_t{1} << 32;

/// A longer expression would explain nothing, and could double with each step.
constexpr std::size_t longest_text = 120;

/// In the order of `SizeOp`.
constexpr std::array<std::string_view, 7> spellings = {
    "{} + {}", "{} - {}", "{} * {}", "{} // {}", "{} % {}", "min({}, {})", "max({}, {})"};

std::array<std::int64_t, 5> key_of(auto kind, const Extent& a, const Extent& b) {
  return {static_cast<int>(kind), a.identity, a.value, b.identity, b.value};
}

std::string axis_text(int axis, std::string_view origin) {
  const std::string path = engine::block_path();
  return fmt::format("axis {} of {}{}{}", axis, origin, path.empty() ? "" : " in ", path);
}

}  // namespace

template <class Kind, class... Arguments>
std::shared_ptr<const Operation> SizeTracker::shared(const std::string& key,
                                                     const Arguments&... arguments) {
  auto& operation = operations_[key];
  if (!operation) {
    operation = std::make_shared<Kind>(arguments...);
  }
  return operation;
}

void SizeTracker::start_pass() {
  static std::atomic<std::int64_t> passes = 0;
  first_id_ = ++passes * ids_per_pass;
  terms_.clear();
  named_identities_.clear();
  results_.clear();
}

Shape SizeTracker::input_shape(const Tensor& input, const std::vector<std::string>& axis_names) {
  Shape shape = engine::layout_of(input).dims;
  for (int axis = 0; axis < std::ssize(axis_names); ++axis) {
    if (const std::string& name = axis_names[axis]; !name.empty()) {
      std::int64_t& identity = named_identities_[name];
      shape[axis] = axis_of(input, axis, name, identity);
      identity = find(shape[axis])->identity;
    }
  }
  return shape;
}

Shape SizeTracker::dynamic_shape(const Tensor& tensor, std::string_view origin) {
  Shape shape;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    shape.push_back(axis_of(tensor, axis, axis_text(axis, origin)));
  }
  return shape;
}

Shape SizeTracker::output_shape(const Tensor& output, const engine::Op& op,
                                const AttributeList& attributes, std::span<const Shape> inputs) {
  std::map<std::int64_t, Size> by_identity;
  const auto note = [&](Size size) {
    if (const Term* term = find(size)) {
      by_identity.emplace(term->identity, size);
    }
    return extent_of(size);
  };
  std::vector<Extents> input_extents;
  for (const Shape& input : inputs) {
    std::transform(input.begin(), input.end(), std::back_inserter(input_extents.emplace_back()),
                   note);
  }
  std::vector<Extent> words;
  for (const std::int64_t word : attributes.words()) {
    words.push_back(note(Size::symbolic(word, attributes.term(std::ssize(words)))));
  }
  Shape shape = engine::layout_of(output).dims;
  if (by_identity.empty()) {
    return shape;
  }
  const std::optional<Extents> extents =
      output_extents({op, attributes, words, input_extents, output.rank()});
  if (!extents || extents->size() != shape.size()) {
    return dynamic_shape(output, op.name);
  }
  for (int axis = 0; axis < output.rank(); ++axis) {
    const std::int64_t identity = (*extents)[axis].identity;
    // An attribute that may be negative can stand for another size, as -1 does in a reshape.
    if (const auto same = by_identity.find(identity);
        same != by_identity.end() && is_natural(same->second)) {
      shape[axis] = same->second;
    } else if (identity != Extent::fixed) {
      shape[axis] = axis_of(output, axis, axis_text(axis, op.name));
    }
  }
  return shape;
}

Size SizeTracker::element_of(const Tensor& scalar, std::int64_t value) {
  return Size::symbolic(value, add({.operation = shared<AsSize>(std::string(AsSize::op_name)),
                                    .tensor = scalar,
                                    .text = "a tensor's value",
                                    .is_natural = false}));
}

// A loop, because a term is as deep as the host's arithmetic was long.
Source SizeTracker::source_of(Size size) {
  if (!varies(size)) {
    return sink_.source_of(engine::weak_scalar(size.untraced()));
  }
  std::unordered_map<std::int64_t, Source>& sources = sink_.size_nodes().sources;
  const auto is_lacking = [&](Size part) { return varies(part) && !sources.contains(part.term()); };
  for (std::vector<Size> open = {size}; is_lacking(size);) {
    const Term& term = *find(open.back());
    if (is_lacking(term.a) || is_lacking(term.b)) {
      open.push_back(is_lacking(term.a) ? term.a : term.b);
      continue;
    }
    Node node{.operation = term.operation};
    if (term.tensor.defined()) {
      node.operands = {sink_.source_of(term.tensor)};
    } else {
      node.operands = {source_of(term.a), source_of(term.b)};
    }
    sources.emplace(open.back().term(), sink_.add_node(std::move(node)));
    open.pop_back();
  }
  return sources.at(size.term());
}

std::int64_t SizeTracker::on_combine(SizeOp op, Size a, Size b) {
  if (!varies(a) && !varies(b)) {
    return 0;
  }
  if (const std::optional<Size> result = simplified(op, a, b)) {
    return result->term();
  }
  std::int64_t& first = results_[key_of(op, extent_of(a), extent_of(b))];
  if (const Term* same = find(Size::symbolic(0, first));
      same != nullptr && same->a.term() == a.term() && same->b.term() == b.term()) {
    return first;
  }
  const bool is_infix = op < SizeOp::minimum;
  std::string text = fmt::format(fmt::runtime(spellings[static_cast<int>(op)]),
                                 text_of(a, is_infix), text_of(b, is_infix));
  const std::int64_t id =
      add({.operation = shared<SizeArithmetic>(
               std::string(SizeArithmetic::op_names[static_cast<int>(op)]), op),
           .a = a,
           .b = b,
           .text = text.size() <= longest_text ? std::move(text) : "a computed size",
           .is_natural = op == SizeOp::maximum
                             ? is_natural(a) || is_natural(b)
                             : op != SizeOp::subtract && is_natural(a) && is_natural(b),
           .identity = first});
  first = first == 0 ? id : first;
  return id;
}

void SizeTracker::on_assume(SizeRelation relation, Size a, Size b) {
  if (is_certain(relation, a, b) ||
      !sink_.size_nodes().checks.insert(key_of(relation, extent_of(a), extent_of(b))).second) {
    return;
  }
  const std::string condition =
      fmt::format("{} {} {}", text_of(a, false), SizeCheck::signs[static_cast<int>(relation)],
                  text_of(b, false));
  const std::string key = fmt::format("check {} {}", static_cast<int>(relation), condition);
  sink_.add_node({.operation = shared<SizeCheck>(key, relation, condition),
                  .operands = {source_of(a), source_of(b)},
                  .output_count = 0});
}

const SizeTracker::Term* SizeTracker::find(Size size) const {
  const std::int64_t index = size.term() - first_id_;
  return index >= 0 && index < std::ssize(terms_) ? &terms_[index] : nullptr;
}

std::int64_t SizeTracker::add(Term term) {
  const std::int64_t id = first_id_ + std::ssize(terms_);
  term.identity = term.identity == 0 ? id : term.identity;
  terms_.push_back(std::move(term));
  return id;
}

Size SizeTracker::axis_of(const Tensor& tensor, int axis, std::string text, std::int64_t identity) {
  return Size::symbolic(engine::layout_of(tensor).dims[axis],
                        add({.operation = shared<SizeOf>(fmt::format("axis {}", axis), axis),
                             .tensor = tensor,
                             .text = std::move(text),
                             .identity = identity}));
}

Extent SizeTracker::extent_of(Size size) const {
  const Term* term = find(size);
  return {.identity = term != nullptr ? term->identity : Extent::fixed, .value = size.untraced()};
}

bool SizeTracker::is_natural(Size size) const {
  const Term* term = find(size);
  return term != nullptr ? term->is_natural : size.untraced() >= 0;
}

// Whether the relation, which holds now, does in every call.
bool SizeTracker::is_certain(SizeRelation relation, Size a, Size b) const {
  if (extent_of(a).identity == extent_of(b).identity) {
    return true;
  }
  const auto lies_below = [&](Size bound, Size size) {
    const std::int64_t limit = relation == SizeRelation::less_equal ? 1 : 0;
    return !varies(bound) && bound.untraced() < limit && is_natural(size);
  };
  return lies_below(a, b) || (relation == SizeRelation::not_equal && lies_below(b, a));
}

// The result, where it is an operand or a constant.
std::optional<Size> SizeTracker::simplified(SizeOp op, Size a, Size b) const {
  const auto is = [&](Size size, int number) { return !varies(size) && size.untraced() == number; };
  const bool same = extent_of(a).identity == extent_of(b).identity;
  if ((op == SizeOp::add && is(a, 0)) || (op == SizeOp::multiply && is(a, 1))) {
    return b;
  }
  if ((op == SizeOp::subtract && same) || (op == SizeOp::multiply && (is(a, 0) || is(b, 0)))) {
    return Size(0);
  }
  const bool keeps_first = ((op == SizeOp::add || op == SizeOp::subtract) && is(b, 0)) ||
                           ((op == SizeOp::multiply || op == SizeOp::divide) && is(b, 1)) ||
                           ((op == SizeOp::minimum || op == SizeOp::maximum) && same);
  return keeps_first ? std::optional(a) : std::nullopt;
}

std::string SizeTracker::text_of(Size size, bool as_factor) const {
  const Term* term = find(size);
  if (term == nullptr) {
    return to_string(size);
  }
  const bool has_parts = term->text.find(' ') != std::string::npos;
  return as_factor && has_parts ? '(' + term->text + ')' : term->text;
}

}  // namespace glueball::symbol
