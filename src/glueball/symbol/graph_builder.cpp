#include "glueball/symbol/graph_builder.h"

#include "glueball/autograd/variable.h"
#include "glueball/base/fail.h"
#include "glueball/engine/block_path.h"
#include "glueball/ops/registry.h"
#include "glueball/symbol/nesting.h"

namespace glueball::symbol {
namespace {

using engine::Override;
using engine::thread_state;

std::string running_block() { return block_called(engine::block_path()); }

std::string bytes_of(engine::Words words) {
  return {reinterpret_cast<const char*>(words.data()), words.size_bytes()};
}

// A graph returns plain values as they were, so a size among them must stay what it was.
void fix_integers(const Tree& tree) {
  if (tree.kind() == Tree::Kind::integer) {
    [[maybe_unused]] const std::int64_t fixed = tree.integer();
  } else if (tree.kind() >= Tree::Kind::list) {
    std::for_each(tree.items().begin(), tree.items().end(), fix_integers);
  }
}

}  // namespace

std::string block_called(const std::string& path) { return path.empty() ? "the block" : path; }

Graph GraphBuilder::build(const Tensors& inputs, const std::vector<Variable>& variables,
                          FunctionRef<Tree(const Tensors&)> function) {
  start_pass();
  Tensors stand_ins;
  for (const Tensor& input : inputs) {
    const Source source = {Source::Kind::input, static_cast<int>(stand_ins.size())};
    const Tensor& value = stand_ins.emplace_back(stand_in(input, source, /*differentiable=*/true));
    known_.at(value.value().get()).shape =
        sizes_.input_shape(value, variables[source.index].axis_names);
  }

  const Override<engine::Tracer*> tracing(thread_state.tracer, this);
  const Override<ParameterObserver*> observing(parameter_observer, this);
  const Override<SizeObserver*> following(size_observer, &sizes_);
  const Override outermost(thread_state.scope, nullptr);
  const Tree result = function(stand_ins);

  fix_integers(result);
  Graph graph{.result = nesting_of(result)};
  for (const Tensor& output : result.flatten()) {
    check_captured(output);
    graph.outputs.push_back(source_of(output));
  }
  graph.nodes = std::move(frame_.nodes);
  graph.internals = std::move(frame_.internals);
  return graph;
}

// Of earlier passes, only the values that something else still holds can turn up again.
void GraphBuilder::start_pass() {
  ++pass_;
  frame_ = {};
  sizes_.start_pass();
  for (auto& [value, known] : known_) {
    known.tensor = Tensor(known.tensor.value());  // Lets go of the tape, and of what that saved.
  }
  std::erase_if(known_, [](const auto& entry) { return entry.first->references.unique(); });
}

void GraphBuilder::on_apply(const engine::Op& op, engine::Words attributes,
                            std::span<const Tensor* const> inputs,
                            std::span<const Tensor> outputs) {
  Node node{.output_count = static_cast<int>(outputs.size()), .paused = !thread_state.recording};
  const bool on_tape = std::any_of(outputs.begin(), outputs.end(),
                                   [](const Tensor& output) { return bool(output.edge().node); });
  bool operands_vary = false;
  std::vector<Shape> shapes;
  for (const Tensor* input : inputs) {
    if (on_tape) {
      check_captured(*input);
    }
    node.operands.push_back(source_of(*input));
    shapes.push_back(shape_of(*input));
    operands_vary = operands_vary || varies(*input);
  }
  const AttributeList list(op, attributes);
  node.operation = primitive(op, list, node.operands);
  operands_vary = operands_vary || node.operands.size() > inputs.size();

  // A host operator may read state, as a draw does, unless its operands are what it reads.
  const bool reads_state = op.kind == engine::OpKind::host && !op.traits.sizes_from_values;
  Source source = add_node(std::move(node));
  for (const Tensor& output : outputs) {
    remember(output, source, operands_vary || reads_state).shape =
        op.traits.sizes_from_values && operands_vary
            ? sizes_.dynamic_shape(output, op.name)
            : sizes_.output_shape(output, op, list, shapes);
    ++source.output;
  }
}

void GraphBuilder::on_read(const Tensor& tensor, SourceLine caller) {
  if (varies(tensor)) {
    fail<Error>(
        "trace: {} reads a value{} that depends on inputs, parameters or random draws, and a graph "
        "cannot hold what the host does with it; compute with tensors instead, as with where(), "
        "or branch and loop with cond, while_loop or scan",
        running_block(),
        caller.file == nullptr ? "" : fmt::format(" at {}:{}", caller.file, caller.line));
  }
}

void GraphBuilder::on_untraceable(std::string_view what) {
  fail<Error>("trace: {} uses {}, which a graph cannot hold", running_block(), what);
}

void GraphBuilder::on_internal(std::string_view name, const Tensor& tensor) {
  const auto found = known_.find(tensor.value().get());
  if (found == known_.end() || found->second.pass != pass_ || body_ != nullptr) {
    return;
  }
  std::string unique(name);
  int& repeats = frame_.name_repeats[unique];
  while (!frame_.names.insert(unique).second) {
    unique = fmt::format("{}_{}", name, ++repeats);
  }
  frame_.internals.push_back({std::move(unique), found->second.source});
}

Shape GraphBuilder::shape_of(const Tensor& tensor) {
  const auto found = known_.find(tensor.value().get());
  const bool is_known = found != known_.end() && found->second.pass == pass_;
  return is_known ? found->second.shape : Shape(engine::layout_of(tensor).dims);
}

void GraphBuilder::on_size_operand(Size size, const Tensor& scalar) {
  if (sizes_.varies(size)) {
    remember(scalar, sizes_.source_of(size), /*varies=*/true).size = size;
  }
}

Size GraphBuilder::size_from(const Tensor& scalar, std::int64_t value) {
  if (!varies(scalar)) {
    return value;
  }
  const Known& known = known_.at(scalar.value().get());
  return known.size && known.pass == pass_ ? *known.size : sizes_.element_of(scalar, value);
}

Tensor GraphBuilder::on_read(const Parameter& parameter) {
  const int index = index_of(parameter);
  Tensor& value = frame_.parameter_values[index];
  if (!value.defined()) {
    const Override unobserved(parameter_observer, nullptr);
    value = stand_in(parameter.data(), {Source::Kind::parameter, index},
                     parameter.kind() == ParameterKind::weight);
  }
  return value;
}

void GraphBuilder::on_update(const Parameter& parameter, const Tensor& value) {
  const int index = index_of(parameter);
  const Source source = add_node(
      {.operation = update_, .operands = {source_of(value), {Source::Kind::parameter, index}}});
  frame_.parameter_values[index] =
      stand_in(value, source, parameter.kind() == ParameterKind::weight);
}

bool GraphBuilder::varies(const Tensor& tensor) const {
  const auto found = known_.find(tensor.value().get());
  return found != known_.end() && found->second.varies;
}

// A graph would hold such a tensor as a constant, and so lose the gradient that flows through it.
void GraphBuilder::check_captured(const Tensor& tensor) const {
  if (tensor.edge().node && !varies(tensor)) {
    fail<Error>(
        "trace: {} uses a tensor that is on the tape but is no input or parameter, so a graph "
        "would lose its gradient; read a parameter's data in forward, pass the tensor as an "
        "argument, or detach it",
        running_block());
  }
}

// One tensor may be two inputs, a parameter's value and a captured constant all at once. A new
// `Value` over the same memory tells the roles apart.
Tensor GraphBuilder::stand_in(const Tensor& tensor, Source source, bool differentiable) {
  const engine::Value& original = *tensor.value();
  Ref value(new engine::Value(original.layout));
  value->layout.weak = false;
  value->storage = original.storage;
  value->offset = original.offset;
  Tensor result(std::move(value));
  if (differentiable && is_floating(result.dtype())) {
    attach_grad(result);
  }
  remember(result, source, /*varies=*/true);
  return result;
}

Tensor GraphBuilder::stand_in(const Tensor& tensor, Source source, Shape shape,
                              std::string_view origin) {
  Tensor result = stand_in(tensor, source, /*differentiable=*/true);
  const Shape open = sizes_.dynamic_shape(result, origin);
  std::transform(shape.begin(), shape.end(), open.begin(), shape.begin(), [](Size known, Size own) {
    return known.untraced() == unknown_size ? own : known;
  });
  known_.at(result.value().get()).shape = std::move(shape);
  return result;
}

GraphBuilder::Known& GraphBuilder::remember(const Tensor& tensor, Source source, bool varies) {
  return known_[tensor.value().get()] = {tensor, source, varies, pass_,
                                         tensor.value()->layout.dims};
}

Source GraphBuilder::source_of(const Tensor& tensor) {
  const auto found = known_.find(tensor.value().get());
  if (found == known_.end() || (found->second.pass != pass_ && !found->second.varies)) {
    const Source source = add_constant(tensor);
    remember(Tensor(tensor.value()), source, /*varies=*/false);
    return source;
  }
  const Known& known = found->second;
  if (known.pass == ended_body) {
    fail<Error>(
        "trace: {} uses a tensor or its size outside the branch or the loop that made it; return "
        "it from there instead",
        running_block());
  }
  if (known.pass != pass_) {
    fail<Error>(
        "trace: {} uses a tensor that it kept from an earlier call, which a graph cannot do; pass "
        "it as an argument, or keep it in a state parameter",
        running_block());
  }
  // `attach_grad` cuts a tensor from its history without applying any operator.
  if (known.tensor.edge().node && tensor.edge().node != known.tensor.edge().node) {
    const engine::Op& detach = *find_op("detach");
    Node node{.operands = {known.source}};
    node.operation = primitive(detach, AttributeList(detach, {}), node.operands);
    return add_node(std::move(node));
  }
  return known.source;
}

// Constants are told apart by content, because each call of the function makes its own anew.
Source GraphBuilder::add_constant(const Tensor& tensor) {
  const engine::Layout& layout = engine::layout_of(tensor);
  engine::WordBuffer words = {static_cast<int>(layout.dtype), layout.weak, layout.rank()};
  words.append(layout.dims.begin(), layout.dims.end());
  const Buffer elements(layout.bytes());
  tensor.copy_to(elements.data(), layout.dtype);
  const auto [entry, is_new] = constant_indices_.emplace(
      bytes_of(words).append(elements.data<char>(), layout.bytes()), constants_.size());
  if (is_new) {
    constants_.emplace_back(tensor.value());
  }
  return {Source::Kind::constant, entry->second};
}

Source GraphBuilder::add_node(Node node) {
  node.scope = engine::block_path();
  frame_.nodes.push_back(std::move(node));
  return {Source::Kind::node, static_cast<int>(frame_.nodes.size() - 1)};
}

int GraphBuilder::index_of(const Parameter& parameter) {
  const auto [entry, is_new] = parameter_indices_.emplace(parameter.id(), parameters_.size());
  if (is_new) {
    parameters_.push_back(parameter);
  }
  return entry->second;
}

std::shared_ptr<const Operation> GraphBuilder::primitive(const engine::Op& op,
                                                         const AttributeList& attributes,
                                                         std::vector<Source>& operands) {
  // Which term a size has, and its value in the example, are no part of the operation.
  engine::WordBuffer words(attributes.words().begin(), attributes.words().end());
  for (int word = 0; word < std::ssize(attributes.words()); ++word) {
    if (const Size size = Size::symbolic(words[word], attributes.term(word)); sizes_.varies(size)) {
      operands.push_back(sizes_.source_of(size));
      words[word] = 0;
      words.push_back(word);
      words.push_back(1);
    }
  }
  auto& operation = primitives_[std::string(op.name) + '(' + bytes_of(words)];
  if (!operation) {
    operation = std::make_shared<Primitive>(op, words);
  }
  return operation;
}

}  // namespace glueball::symbol
