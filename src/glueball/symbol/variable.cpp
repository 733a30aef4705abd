#include "glueball/symbol/variable.h"

#include "glueball/base/fail.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::symbol {

Variable variable_for(std::string name, const Parameter& parameter) {
  return {.name = std::move(name),
          .dtype = parameter.dtype(),
          .shape = parameter.shape(),
          .settings = {.kind = parameter.kind(),
                       .full_precision = parameter.full_precision(),
                       .learning_rate_multiplier = parameter.learning_rate_multiplier(),
                       .weight_decay_multiplier = parameter.weight_decay_multiplier()}};
}

Parameter make_parameter(const Variable& variable, const Tensor& value) {
  if (!value.defined() && !variable.dtype) {
    fail<TypeError>(
        "{}: neither the graph nor the dtypes of the inputs decide this parameter's dtype; share a "
        "parameter of that name, or make it an input",
        variable.name);
  }
  const ParameterSettings& settings = variable.settings;
  const ParameterOptions options = {.init = value.defined() ? Initializer() : settings.init,
                                    .dtype = value.defined() ? value.dtype() : *variable.dtype,
                                    .kind = settings.kind,
                                    .full_precision = settings.full_precision,
                                    .name = variable.name};
  Parameter parameter =
      value.defined() ? Parameter::holding(value, options) : Parameter::unshaped(options);
  if (!value.defined() && variable.shape) {
    parameter.complete_shape(*variable.shape);
  }
  parameter.set_learning_rate_multiplier(settings.learning_rate_multiplier);
  parameter.set_weight_decay_multiplier(settings.weight_decay_multiplier);
  return parameter;
}

bool is_complete(const std::optional<Dims>& shape) {
  return shape && std::find(shape->begin(), shape->end(), unknown_size) == shape->end();
}

std::string shape_text(const Dims& shape, const std::vector<std::string>& axis_names) {
  std::string text = "(";
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    text += axis == 0 ? "" : ", ";
    if (shape[axis] != unknown_size) {
      text += std::to_string(shape[axis]);
    } else {
      text += axis < axis_names.size() && !axis_names[axis].empty() ? axis_names[axis] : "?";
    }
  }
  return text + (shape.size() == 1 ? ",)" : ")");
}

std::string to_string(const Variable& variable) {
  return fmt::format("{} {}", variable.dtype ? to_string(*variable.dtype) : "any dtype,",
                     variable.shape ? shape_text(*variable.shape, variable.axis_names) : "(...)");
}

}  // namespace glueball::symbol
