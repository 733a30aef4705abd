#include "glueball/interop/mxnet/variables.h"

#include <cmath>

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/row.h"
#include "glueball/io/json.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/indexing.h"

namespace glueball::mxnet {
namespace {

/// What MXNet's initialisers do with a variable of this name, if they take it for a weight.
Initializer by_name(std::string_view name) {
  const auto ends_with = [&](std::initializer_list<std::string_view> suffixes) {
    return std::any_of(suffixes.begin(), suffixes.end(),
                       [&](std::string_view suffix) { return name.ends_with(suffix); });
  };
  if (ends_with({"bias", "beta", "moving_mean", "running_mean", "moving_avg"})) {
    return init::Constant(0);
  }
  if (ends_with({"gamma", "moving_var", "running_var"})) {
    return init::Constant(1);
  }
  return name.ends_with("weight") ? weight_input("weight").settings.init : Initializer();
}

/// MXNet's `Xavier`: a spread of `sqrt(magnitude / fan)`, for the fan "in", "out" or "avg".
Initializer scaled_by_fan(bool is_uniform, const std::string& fan, double magnitude) {
  return [=](const Shape& shape, DType dtype) {
    const Dims dims = shape.dims();
    if (dims.size() < 2 || product(dims) == 0) {
      return init::Uniform()(shape, dtype);
    }
    const double fan_in = static_cast<double>(product(dims)) / static_cast<double>(dims[0]);
    const double fan_out = static_cast<double>(product(dims)) / static_cast<double>(dims[1]);
    const double factor = fan == "avg" ? (fan_in + fan_out) / 2 : (fan == "in" ? fan_in : fan_out);
    const double spread = std::sqrt(magnitude / factor);
    return is_uniform ? init::Uniform(spread)(shape, dtype) : init::Normal(spread)(shape, dtype);
  };
}

/// Zeros, except for the second of an LSTM's four gates.
Initializer forget_bias(double value) {
  return [=](const Shape& shape, DType dtype) {
    Tensor bias = zeros(shape, dtype);
    assign(bias, Slice(bias.size(0) / 4, bias.size(0) / 4 * 2), value);
    return bias;
  };
}

/// One of MXNet's initialisers, or none.
Initializer stock_initializer(std::string_view name, const io::Json& arguments) {
  const auto number = [&](std::string_view key, double fallback) {
    return arguments.find(key) != nullptr ? arguments.at(key).number() : fallback;
  };
  const auto text = [&](std::string_view key, const std::string& fallback) {
    return arguments.find(key) != nullptr ? arguments.at(key).string() : fallback;
  };
  if (name == "zero" || name == "zeros" || name == "constant") {
    return init::Constant(number("value", 0));
  }
  if (name == "one" || name == "ones") {
    return init::Constant(1);
  }
  if (name == "uniform") {
    return init::Uniform(number("scale", 0.07));
  }
  if (name == "normal") {
    return init::Normal(number("sigma", 0.01));
  }
  if (name == "xavier") {
    return scaled_by_fan(text("rnd_type", "uniform") == "uniform", text("factor_type", "avg"),
                         number("magnitude", 3));
  }
  if (name == "msraprelu") {
    const double slope = number("slope", 0.25);
    return scaled_by_fan(false, text("factor_type", "avg"), 2 / (1 + slope * slope));
  }
  if (name == "orthogonal") {
    return init::Orthogonal(number("scale", 1.414));
  }
  if (name == "lstmbias") {
    return forget_bias(number("forget_bias", 1));
  }
  return name == "bilinear" ? init::Bilinear() : Initializer();
}

/// What an `__init__` of "zeros" or of `["normal", {"sigma": 0.1}]` means, or none.
Initializer stated_initializer(const std::string& text) {
  if (!text.starts_with('[')) {
    return stock_initializer(text, io::Json::Object());
  }
  try {
    const io::Json::Array parts = io::Json::parse(text).array();
    return parts.size() == 2 ? stock_initializer(parts[0].string(), parts[1]) : Initializer();
  } catch (const ValueError&) {
    return {};  // Python writes NaN and whole arrays here, and saved weights need no initialiser.
  }
}

std::optional<DType> stated_dtype(Attributes& attributes) {
  const std::int64_t code = attributes.integer("__dtype__", -1);
  attributes.check(code == -1 || dtype_with_code(code), "__dtype__", "the code of a dtype");
  return dtype_with_code(code);
}

// Gluon marks a size that it defers with 0 even in NumPy-shape mode.
std::optional<Dims> stated_shape(Attributes& attributes) {
  Dims dims = attributes.tuple("__shape__", {});
  Dims least = dims;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 0 || dims[axis] == -1) {
      dims[axis] = unknown_size;
      least[axis] = 1;
    }
  }
  try {
    check_shape("__shape__", least);
  } catch (const ValueError& error) {
    throw FormatError(error.what());
  }
  return dims.empty() ? std::nullopt : std::optional(dims);
}

}  // namespace

symbol::Variable make_variable(const std::string& name, const AttributeMap& attributes,
                               const symbol::ParameterSettings& role) {
  Attributes stated(name, attributes);
  symbol::Variable variable = {
      .name = name, .dtype = stated_dtype(stated), .shape = stated_shape(stated), .settings = role};
  symbol::ParameterSettings& settings = variable.settings;
  const std::string init = stated.text("__init__", "");
  if (const Initializer own = stated_initializer(init)) {
    settings.init = own;
  }
  if (!settings.init) {
    settings.init = by_name(name);
  }
  if (!settings.init && !init.empty()) {
    settings.init = weight_input(name).settings.init;
  }
  settings.learning_rate_multiplier = stated.real("__lr_mult__", role.learning_rate_multiplier);
  settings.weight_decay_multiplier = stated.real("__wd_mult__", role.weight_decay_multiplier);
  // Nothing else in the file marks a `gluon.Constant`, such as a detector's anchors.
  if (init.starts_with("Constant_")) {
    settings.learning_rate_multiplier = 0;
    settings.weight_decay_multiplier = 0;
  }
  return variable;
}

}  // namespace glueball::mxnet
