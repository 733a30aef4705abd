#include "glueball/symbol/symbol_block.h"

#include "glueball/autograd/modes.h"
#include "glueball/base/fail.h"
#include "glueball/symbol/interpreter.h"
#include "glueball/symbol/nesting.h"

namespace glueball::nn {
namespace {

/// Raises, in the name that `who` gives, unless `tensor` is what `variable` declares.
void check_fixed(FunctionRef<std::string()> who, const Symbol::Variable& variable,
                 const Tensor& tensor) {
  if (tensor.dtype() != variable.dtype) {
    fail<TypeError>("{} '{}' was traced as {}, but is {}; convert it, or trace the original again",
                    who(), variable.name, variable.dtype, tensor.dtype());
  }
  if (tensor.shape() != variable.shape) {
    fail("{} '{}' was traced with the shape {}, but has {}; trace the original with that shape",
         who(), variable.name, variable.shape, tensor.shape());
  }
}

}  // namespace

SymbolBlock::SymbolBlock(const Symbol& symbol, const ParameterStore& parameters) : symbol_(symbol) {
  const symbol::Definition& definition = symbol.definition();
  for (const Symbol::Variable& variable : definition.parameters) {
    parameters_.push_back(parameters[variable.name]);
  }
  check_parameters();
  for (const auto& [name, parameter] : parameters.items()) {
    params().share(name, parameter);
  }
  predict_ = std::make_shared<const symbol::Interpreter>(definition.predict);
  if (definition.train == definition.predict) {
    train_ = predict_;
  } else if (definition.train) {
    train_ = std::make_shared<const symbol::Interpreter>(definition.train);
  }
}

std::string SymbolBlock::settings() const {
  std::string text;
  for (const Symbol::Variable& input : symbol_.inputs()) {
    text +=
        fmt::format("{}{}: {} {}", text.empty() ? "" : ", ", input.name, input.dtype, input.shape);
  }
  return text;
}

Tree SymbolBlock::forward_tree(const Arguments& arguments) {
  const Tensors inputs = bind_inputs(arguments);
  check_parameters();  // They may have been cast since the last call.
  const symbol::Interpreter* interpreter = (autograd::is_training() ? train_ : predict_).get();
  if (interpreter == nullptr) {
    fail<Error>(
        "{}: it was traced with predict_only, so it has no train mode; for gradients, record with "
        "train_mode off",
        label());
  }
  return interpreter->run({inputs, parameters_, symbol_.definition().constants});
}

Tensors SymbolBlock::bind_inputs(const Arguments& arguments) const {
  const std::vector<Tree::Field>& declared = symbol_.definition().arguments;
  const auto last_required = std::find_if(declared.rbegin(), declared.rend(),
                                          [](const auto& field) { return !field.value.is_none(); });
  const std::vector<Tree> given =
      arguments.bind("SymbolBlock", symbol_.argument_names(), last_required - declared.rbegin());
  Tensors inputs;
  for (std::size_t i = 0; i < declared.size(); ++i) {
    if (const auto problem = symbol::match(declared[i].value, given[i], declared[i].key, inputs)) {
      fail<TypeError>("{}: {}", label(), *problem);
    }
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    check_fixed([&] { return label() + ": the input"; }, symbol_.inputs()[i], inputs[i]);
  }
  return inputs;
}

void SymbolBlock::check_parameters() const {
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    if (const Tensor value = parameters_[i].stored(); value.defined()) {
      check_fixed([&] { return label() + ": the parameter"; }, symbol_.parameters()[i], value);
    }
  }
}

}  // namespace glueball::nn
