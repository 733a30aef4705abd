#include "glueball/symbol/symbol_block.h"

#include <mutex>

#include "glueball/autograd/modes.h"
#include "glueball/base/fail.h"
#include "glueball/base/text.h"
#include "glueball/engine/value.h"
#include "glueball/nn/shortcut.h"
#include "glueball/symbol/cut.h"
#include "glueball/symbol/interpreter.h"
#include "glueball/symbol/nesting.h"
#include "glueball/symbol/shape_inference.h"
#include "glueball/symbol/variable_key.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::nn {
namespace {

using symbol::Definition;
using symbol::Variable;

/// What follows from the dtypes that the parameters and the inputs have at a call.
struct Typed {
  std::vector<DType> given;
  symbol::Typing typing;
  Tensors constants;
};

/// `dtypes` are those of the parameters, and then of any number of the inputs.
symbol::Typing typing_for(const Definition& definition, const std::vector<DType>& dtypes) {
  symbol::DTypes given;
  const std::size_t count = definition.parameters.size();
  for (std::size_t i = 0; i < dtypes.size(); ++i) {
    const Variable& variable = i < count ? definition.parameters[i] : definition.inputs[i - count];
    given.emplace(key_of(definition, variable), dtypes[i]);
  }
  return infer_types(definition, given);
}

std::vector<DType> dtypes_of(const std::vector<Parameter>& parameters) {
  std::vector<DType> dtypes(parameters.size());
  std::transform(parameters.begin(), parameters.end(), dtypes.begin(),
                 [](const Parameter& parameter) { return parameter.dtype(); });
  return dtypes;
}

symbol::Shapes shapes_of(const Definition& definition, const Tensors& inputs) {
  symbol::Shapes shapes;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    shapes.emplace(definition.inputs[i].name, engine::layout_of(inputs[i]).dims);
  }
  return shapes;
}

// Comparing `Size`s makes a trace of the block keep the condition.
bool fits(const Shape& shape, const Dims& stated) {
  return std::equal(
      shape.begin(), shape.end(), stated.begin(), stated.end(),
      [](Size size, std::int64_t wanted) { return wanted == unknown_size || size == wanted; });
}

/// Raises unless the axes of `inputs` that have one name have one size.
void check_named_axes(const Block& block, const std::vector<Variable>& variables,
                      const Tensors& inputs) {
  struct Axis {
    std::string_view name;
    std::string_view input;
    Size size;
  };
  SmallVector<Axis, 8> seen;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::vector<std::string>& names = variables[i].axis_names;
    for (int axis = 0; axis < std::ssize(names); ++axis) {
      if (names[axis].empty()) {
        continue;
      }
      const Axis next = {names[axis], variables[i].name, inputs[i].size(axis)};
      const Axis* first = std::find_if(seen.begin(), seen.end(),
                                       [&](const Axis& other) { return other.name == next.name; });
      if (first == seen.end()) {
        seen.push_back(next);
      } else if (first->size != next.size) {
        fail("{}: the axis '{}' has the size {} in the input '{}', but {} in '{}'", block.label(),
             next.name, first->size, first->input, next.size, next.input);
      }
    }
  }
}

/// `outputs` with those inputs, and with the dtypes that follow from theirs and from `shared`.
Symbol bound_symbol(const Symbol& outputs, const std::vector<Variable>& inputs,
                    const ParameterStore& shared) {
  const Definition definition = with_inputs(outputs.definition(), inputs);
  symbol::DTypes given;
  for (const Variable& variable : definition.parameters) {
    if (const std::optional<Parameter> parameter = shared.get(variable.name)) {
      given[key_of(definition, variable)] = parameter->dtype();
    }
  }
  for (const Variable& input : inputs) {
    if (input.dtype) {
      given[input.name] = *input.dtype;
    }
  }
  return Symbol(with_types(definition, infer_types(definition, given)));
}

}  // namespace

/// What calls share. `typed` changes when a cast or an input brings other dtypes.
struct SymbolBlock::Program {
  explicit Program(const Definition& definition) : predict(definition.predict) {
    if (definition.train && definition.train != definition.predict) {
      train.emplace(definition.train);
    }
  }

  std::shared_ptr<const Typed> typed_for(const Definition& definition, std::vector<DType> given) {
    const std::lock_guard lock(mutex);
    if (!typed || typed->given != given) {
      Typed next{.typing = typing_for(definition, given)};
      next.given = std::move(given);
      for (const Tensor& constant : definition.constants) {
        next.constants.push_back(converted_constant(constant, next.typing.dtypes));
      }
      typed = std::make_shared<const Typed>(std::move(next));
    }
    return typed;
  }

  const symbol::Interpreter predict;
  std::optional<symbol::Interpreter> train;
  Shortcut shortcut;
  std::atomic<bool> parameters_complete = false;
  std::mutex mutex;
  std::shared_ptr<const Typed> typed;
};

SymbolBlock::SymbolBlock(const Symbol& outputs, const std::vector<Variable>& inputs,
                         const ParameterStore& shared)
    : symbol_(bound_symbol(outputs, inputs, shared)) {
  set_up(shared);
}

SymbolBlock::SymbolBlock(const Symbol& symbol, const ParameterStore& parameters) : symbol_(symbol) {
  collect_params().merge(parameters);
  set_up(parameters);
}

void SymbolBlock::set_up(const ParameterStore& shared) {
  if (const std::vector<std::string> reasons = symbol_.list_unsupported(); !reasons.empty()) {
    fail("the graph uses what Glueball does not support: {}. Cut it before those with outputs",
         comma_list(reasons));
  }
  const Definition& definition = symbol_.definition();
  program_ = std::make_shared<Program>(definition);
  for (const Variable& variable : definition.parameters) {
    const std::optional<Parameter> existing = shared.get(variable.name);
    if (existing && variable.shape && definition.fully_typed && !existing->fits(*variable.shape)) {
      fail("{}: the parameter is {}, but the graph needs the shape {}", variable.name,
           to_string(*existing), *variable.shape);
    }
    parameters_.push_back(existing ? *existing : make_parameter(variable));
    params().share(variable.name, parameters_.back());
  }
  if (std::any_of(definition.inputs.begin(), definition.inputs.end(),
                  [](const Variable& input) { return input.example.has_value(); })) {
    complete_parameters({});
  }
}

SymbolBlock SymbolBlock::cut(const std::vector<std::string>& outputs) const {
  const Symbol part = symbol_.select(outputs);
  return SymbolBlock(part, parameters_of(part.definition(), collect_params()));
}

std::vector<Variable> SymbolBlock::inputs() const {
  const Definition& definition = symbol_.definition();
  return with_types(definition, typing_for(definition, dtypes_of(parameters_))).inputs;
}

std::string SymbolBlock::settings() const {
  std::string text;
  for (const Variable& input : inputs()) {
    text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", input.name, to_string(input));
  }
  return text;
}

Tree SymbolBlock::forward_tree(const Arguments& arguments) {
  const Definition& definition = symbol_.definition();
  const bool is_training = autograd::is_training();
  if (is_training && !definition.train) {
    fail<Error>(
        "{}: it was traced with predict_only, or cut at a value that only predictions have, so it "
        "has no train mode; for gradients, record with train_mode off",
        label());
  }
  const Tensors inputs = bind_inputs(arguments);
  const bool may_cut_short = hybridized() && Shortcut::is_open();
  if (may_cut_short) {
    if (const std::optional<Tensors> outputs = program_->shortcut.run(inputs, parameters_)) {
      return definition.predict->result.unflatten(*outputs);
    }
  }
  std::vector<DType> given = dtypes_of(parameters_);
  for (std::size_t i = 0; !definition.fully_typed && i < inputs.size(); ++i) {
    given.push_back(inputs[i].dtype());
  }
  const std::shared_ptr<const Typed> typed = program_->typed_for(definition, std::move(given));
  check_inputs(inputs, typed->typing.inputs);
  if (!program_->parameters_complete) {
    complete_parameters(shapes_of(definition, inputs));
  }
  try {
    const symbol::Bindings bindings{inputs, parameters_, typed->constants, typed->typing.dtypes};
    const auto& interpreter = is_training && program_->train ? *program_->train : program_->predict;
    Tree result = interpreter.run(bindings);
    if (may_cut_short) {
      program_->shortcut.note(inputs, parameters_, [&](std::span<const Tensor> stand_ins) {
        symbol::Bindings pretended = bindings;
        pretended.inputs = stand_ins;
        return interpreter.run_flat(pretended);
      });
    }
    return result;
  } catch (const ValueError&) {
    // The operations' rules can name the weight that does not fit, which an operator cannot.
    if (!definition.fully_typed) {
      complete_parameters(shapes_of(definition, inputs), /*always=*/true);
    }
    throw;
  }
}

void SymbolBlock::complete_parameters(const symbol::Shapes& input_shapes, bool always) const {
  const auto has_value = [](const Parameter& parameter) { return parameter.initialized(); };
  if (!always && std::all_of(parameters_.begin(), parameters_.end(), has_value)) {
    program_->parameters_complete = true;
    return;
  }
  const Definition& definition = symbol_.definition();
  symbol::Shapes shapes = input_shapes;
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    if (const std::optional<Dims> shape = parameters_[i].shape()) {
      shapes.emplace(key_of(definition, definition.parameters[i]), *shape);
    }
  }
  const auto outlines =
      infer_shapes(definition, shapes, typing_for(definition, dtypes_of(parameters_)));
  for (int i = 0; i < std::ssize(parameters_); ++i) {
    if (const auto found = outlines.find({symbol::Source::Kind::parameter, i});
        found != outlines.end()) {
      parameters_[i].complete_shape(found->second.shape);
    }
  }
}

Tensors SymbolBlock::bind_inputs(const Arguments& arguments) const {
  const std::vector<Tree::Field>& declared = symbol_.definition().arguments;
  const auto is_tensor_pair = [](const Tree::Field& field, const Tree& tree) {
    return field.value.kind() == Tree::Kind::tensor && tree.kind() == Tree::Kind::tensor;
  };
  // The usual call needs no names.
  if (arguments.keywords.empty() &&
      std::ranges::equal(declared, arguments.positional, is_tensor_pair)) {
    return {arguments.positional.begin(), arguments.positional.end()};
  }
  const auto last_required = std::find_if(declared.rbegin(), declared.rend(),
                                          [](const auto& field) { return !field.value.is_none(); });
  const std::vector<Tree> given =
      arguments.bind("SymbolBlock", symbol_.signature(), last_required - declared.rbegin());
  Tensors inputs;
  for (std::size_t i = 0; i < declared.size(); ++i) {
    if (const auto problem = symbol::match(declared[i].value, given[i], declared[i].key, inputs)) {
      fail<TypeError>("{}: {}", label(), *problem);
    }
  }
  return inputs;
}

void SymbolBlock::check_inputs(const Tensors& inputs,
                               const std::vector<std::optional<DType>>& dtypes) const {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Variable& variable = symbol_.inputs()[i];
    const engine::Layout& layout = engine::layout_of(inputs[i]);
    if (layout.dtype != dtypes[i]) {
      fail<TypeError>("{}: the input '{}' must be {}, but is {}; convert it, or cast the model",
                      label(), variable.name, *dtypes[i], layout.dtype);
    }
    if (variable.shape && !fits(inputs[i].shape(), *variable.shape)) {
      fail(
          "{}: the input '{}' must have the shape {}, but has {}; for other sizes, export the "
          "original with those axes dynamic",
          label(), variable.name, symbol::shape_text(*variable.shape, variable.axis_names),
          layout.dims);
    }
  }
  check_named_axes(*this, symbol_.inputs(), inputs);
}

}  // namespace glueball::nn
