#include "glueball/interop/onnx/export/translation.h"

#include <atomic>
#include <deque>
#include <map>

#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/interop/onnx/export/table.h"
#include "glueball/symbol/graph_builder.h"
#include "glueball/symbol/invoke.h"
#include "glueball/symbol/size_operations.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::onnx::exporting {
namespace {

using symbol::Extent;
using symbol::Extents;
using symbol::Source;

/// A step on constants is done now, unless its result would be larger than this and than they are.
constexpr std::int64_t most_folded_elements = 1024;

std::int64_t count_of(const Tensor& tensor) { return engine::layout_of(tensor).count(); }

bool all_constant(const Values& values) {
  return std::all_of(values.begin(), values.end(), [](const Value& x) { return x.is_constant; });
}

bool folds(const Values& operands, const Tensors& results) {
  std::int64_t limit = most_folded_elements;
  for (const Value& operand : operands) {
    limit = std::max(limit, count_of(operand.example));
  }
  return !operands.empty() && all_constant(operands) &&
         std::all_of(results.begin(), results.end(),
                     [&](const Tensor& result) { return count_of(result) <= limit; });
}

/// Whether the step matters only to the tape or to the order in memory.
bool changes_no_value(const Step& step) {
  const std::string_view name = step.op().name;
  return name == "detach" || name == "contiguous" || name == "impose_gradient" ||
         (name == "astype" && step[0].dtype == step.dtype());
}

Step make_step(const symbol::Primitive& primitive, Values operands, Tensors results) {
  Shape words(primitive.attributes().begin(), primitive.attributes().end());
  const std::size_t own_count = operands.size() - primitive.size_slots().size();
  std::vector<std::pair<int, Value>> dynamic_words;
  for (std::size_t i = own_count; i < operands.size(); ++i) {
    const int word = primitive.size_slots()[i - own_count].word;
    words[word] = operands[i].example.item<std::int64_t>();
    if (!operands[i].is_constant) {
      dynamic_words.emplace_back(word, operands[i]);
    }
  }
  operands.resize(own_count);
  return {Attributes(primitive.op(), std::move(words)), std::move(operands),
          std::move(dynamic_words), std::move(results)};
}

std::optional<Extents> extents_of(const Step& step, const Tensor& result) {
  const Dims plain = step.words().dims();
  std::vector<Extent> words;
  for (const std::int64_t word : plain) {
    words.push_back({.value = word});
  }
  for (const auto& [word, size] : step.dynamic_words) {
    words[word].identity = size.identity;
  }
  bool sizes_vary = !step.dynamic_words.empty();
  std::vector<Extents> inputs;
  for (const Value& input : step.inputs) {
    inputs.push_back(input.extents);
    for (int axis = 0; axis < input.rank(); ++axis) {
      sizes_vary = sizes_vary || !input.is_fixed(axis);
    }
  }
  if (step.op().traits.sizes_from_values && !all_constant(step.inputs)) {
    return std::nullopt;
  }
  if (!sizes_vary) {
    return Extents(result.rank());
  }
  const symbol::AttributeList attributes(step.op(), plain);
  auto extents = symbol::output_extents({step.op(), attributes, words, inputs, result.rank()});
  return extents && std::ssize(*extents) == result.rank() ? extents : std::nullopt;
}

Wire combine(Builder& b, SizeOp op, const Wire& x, const Wire& y) {
  // `Div` truncates, whereas `Mod` goes with rounding down.
  if (op == SizeOp::divide) {
    return b.add("Div", {b.add("Sub", {x, b.add("Mod", {x, y})}), y});
  }
  // In the order of `SizeOp`.
  constexpr std::array names = {"Add", "Sub", "Mul", "Div", "Mod", "Min", "Max"};
  return b.add(names[static_cast<int>(op)], {x, y});
}

void check(Builder& b, const symbol::SizeCheck& check, const Wire& x, const Wire& y) {
  // What breaks each `SizeRelation`, or for the first what keeps it.
  constexpr std::array names = {"Equal", "Equal", "GreaterOrEqual", "Greater"};
  const Wire outcome = b.add(names[static_cast<int>(check.relation())], {x, y});
  b.forbid(check.relation() == SizeRelation::equal ? b.add("Not", {outcome}) : outcome,
           "the graph holds only where " + check.condition());
}

/// One pass over one graph.
class Translator {
 public:
  Translator(Builder& b, const symbol::Graph& graph, const Sources& sources)
      : b_(b), graph_(graph), sources_(sources) {
    for (const symbol::Node& node : graph.nodes) {
      for (const Source& operand : node.operands) {
        uses_[operand] += node.operation->name() == symbol::SizeOf::op_name ? 0 : 1;
      }
    }
    for (const Source& output : graph.outputs) {
      ++uses_[output];
    }
  }

  Values run() {
    for (int index = 0; index < std::ssize(graph_.nodes); ++index) {
      const std::string& scope = graph_.nodes[index].scope;
      const engine::Override naming(b_.scope, scope.empty() ? b_.scope : scope);
      Values& outputs = made_.emplace_back(write_node(index));
      for (int i = 0; i < std::ssize(outputs); ++i) {
        outputs[i].uses = std::max(outputs[i].uses, uses_[{Source::Kind::node, index, i}]);
      }
    }
    Values outputs = values_of(graph_.outputs);
    for (Value& output : outputs) {
      output.origin = nullptr;
    }
    return outputs;
  }

 private:
  Values values_of(const std::vector<Source>& list) const {
    Values values;
    for (const Source& source : list) {
      if (source.kind == Source::Kind::node) {
        values.push_back(made_[source.index][source.output]);
      } else if (source.kind == Source::Kind::input) {
        values.push_back(sources_.inputs[source.index]);
      } else {
        const bool is_weight = source.kind == Source::Kind::parameter;
        values.push_back((is_weight ? sources_.parameters : sources_.constants)[source.index]);
      }
    }
    return values;
  }

  Tensors run_example(int index, const Values& operands) const {
    std::vector<const Tensor*> examples;
    for (const Value& operand : operands) {
      examples.push_back(&operand.example);
    }
    const std::vector<const Parameter*> no_slots(operands.size());
    const engine::Results results =
        symbol::invoke(graph_, index, {examples, no_slots, graph_.nodes[index].output_count});
    return {results.begin(), results.end()};
  }

  Values write_node(int index) {
    const symbol::Node& node = graph_.nodes[index];
    const symbol::Operation* operation = node.operation.get();
    const Values operands = values_of(node.operands);
    if (const auto* size_check = dynamic_cast<const symbol::SizeCheck*>(operation)) {
      check(b_, *size_check, operands[0], operands[1]);
      return {};
    }
    if (operation->purpose() == symbol::Operation::Purpose::update) {
      b_.refuse(fmt::format("the update of the parameter '{}' in predict mode", operands[1].name));
      return {operands[0]};
    }
    const Tensors results = run_example(index, operands);
    if (const symbol::Flow* flow = symbol::flow_of(node)) {
      return translate_flow(b_, *flow, operands, results);
    }
    if (folds(operands, results)) {
      Values constants;
      for (const Tensor& result : results) {
        constants.push_back(constant_value(b_, result));
      }
      return constants;
    }
    if (const auto* primitive = dynamic_cast<const symbol::Primitive*>(operation)) {
      return write_step(steps_.emplace_back(make_step(*primitive, operands, results)));
    }
    return {write_size(*operation, operands, results[0])};
  }

  Value write_size(const symbol::Operation& operation, const Values& x, const Tensor& result) {
    if (const auto* arithmetic = dynamic_cast<const symbol::SizeArithmetic*>(&operation)) {
      return make_value(combine(b_, arithmetic->op(), x[0], x[1]), result);
    }
    if (const auto* read = dynamic_cast<const symbol::SizeOf*>(&operation)) {
      if (x[0].is_fixed(read->axis())) {
        return constant_value(b_, result);
      }
      Value size = make_value(size_of(b_, x[0], read->axis()), result);
      size.identity = x[0].extents[read->axis()].identity;
      return size;
    }
    const Wire element = x[0].rank() == 0 ? Wire(x[0]) : b_.add("Squeeze", {x[0]});
    return make_value(b_.cast(element, DType::int64), result);
  }

  Values write_step(const Step& step) {
    if (changes_no_value(step)) {
      Value same = step[0];
      same.example = step.results[0];
      return {same};
    }
    const Row* row = find_row(step.op().name);
    const Wires wires = (row != nullptr ? row->write : refused("has no translation"))(b_, step);
    Values outputs;
    for (const Tensor& result : step.results) {
      outputs.push_back(make_value(b_.cast(wires.at(outputs.size()), result.dtype()), result,
                                   extents_of(step, result)));
    }
    outputs[0].origin = &step;
    return outputs;
  }

  Builder& b_;
  const symbol::Graph& graph_;
  const Sources& sources_;
  std::map<Source, int> uses_;
  std::vector<Values> made_;
  std::deque<Step> steps_;
};

/// An input for a trace, whose dynamic axes are those of `value`.
symbol::Variable variable_for(const Value& value) {
  symbol::Variable variable;
  for (int axis = 0; axis < value.rank(); ++axis) {
    variable.axis_names.push_back(
        value.is_fixed(axis) ? "" : fmt::format("axis {} of {}", axis, value.name));
  }
  return variable;
}

}  // namespace

Values translate(Builder& b, const symbol::Graph& graph, const Sources& sources) {
  return Translator(b, graph, sources).run();
}

Wires decompose(Builder& b, const Step& step,
                FunctionRef<Tensors(const Tensors&, const Attributes&)> function) {
  Sources sources{.inputs = step.inputs};
  for (const auto& [word, size] : step.dynamic_words) {
    sources.inputs.push_back(size);
  }
  Tensors examples;
  std::vector<symbol::Variable> variables;
  for (const Value& input : sources.inputs) {
    examples.push_back(input.example);
    variables.push_back(variable_for(input));
  }
  symbol::GraphBuilder tracer;
  const symbol::Graph graph = tracer.build(examples, variables, [&](Tensors x) {
    Shape words = step.words();
    for (std::size_t i = 0; i < step.dynamic_words.size(); ++i) {
      words[step.dynamic_words[i].first] = as_size(x[step.inputs.size() + i]);
    }
    x.resize(step.inputs.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
      x[i] = step[i].is_constant ? step[i].example : x[i];
    }
    const Tensors results = function(x, Attributes(step.op(), std::move(words)));
    return Tree::list({results.begin(), results.end()});
  });
  for (const Tensor& constant : tracer.constants()) {
    sources.constants.push_back(constant_value(b, constant));
  }
  for (Value& input : sources.inputs) {
    if (const engine::Layout& layout = engine::layout_of(input.example); layout.weak) {
      input.example = Tensor::from_bytes(engine::read(input.example), layout.dims, layout.dtype);
    }
  }
  const Values outputs = translate(b, graph, sources);
  return {outputs.begin(), outputs.end()};
}

Value make_value(Wire wire, const Tensor& example, const std::optional<Extents>& extents) {
  // No file shows an identity, so they need not repeat from one export to the next.
  static std::atomic<std::int64_t> identities = 0;
  Value value{std::move(wire), example,
              extents.value_or(Extents(example.rank(), {.identity = Extent::unrelated}))};
  for (int axis = 0; axis < value.rank(); ++axis) {
    Extent& extent = value.extents[axis];
    extent.identity = extent.identity == Extent::unrelated ? ++identities : extent.identity;
    extent.value = engine::layout_of(example).dims[axis];
  }
  return value;
}

ValueInfoProto describe(const std::string& name, const Value& value) {
  std::vector<DimensionProto> shape(value.rank());
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (value.is_fixed(axis)) {
      shape[axis].value = value.extents[axis].value;
    }
  }
  return {.name = name, .elem_type = code_of(value.dtype), .shape = std::move(shape)};
}

}  // namespace glueball::onnx::exporting
