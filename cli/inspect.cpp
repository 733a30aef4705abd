#include "cli/description.h"
#include "cli/model.h"
#include "cli/terminal.h"
#include "cli/words.h"
#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/arrays.h"
#include "glueball/interop/native/container.h"
#include "glueball/interop/open_file.h"
#include "glueball/interop/saved_model.h"
#include "glueball/io/file.h"
#include "glueball/params/archive.h"
#include "glueball/symbol/graph.h"
#include "glueball/symbol/operation.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::cli {
namespace {

/// A graph's values with the dtypes and shapes that can be inferred.
struct Values {
  std::map<std::string, Described> variables;
  std::vector<Described> outputs;
};

/// `given`, with the model's own example for each input that it lacks.
symbol::Shapes with_examples(const Symbol& graph, symbol::Shapes given) {
  for (const symbol::Variable& input : graph.inputs()) {
    if (input.example) {
      given.emplace(input.name, *input.example);
    }
  }
  return given;
}

/// With no shapes from the user, a graph whose own do not fit is still worth describing.
symbol::Inferred<Dims> shapes_in(const Symbol& graph, const symbol::Shapes& given) try {
  return graph.infer_shape(with_examples(graph, given));
} catch (const Error& error) {
  if (!given.empty()) {
    throw;
  }
  report("note", fmt::format("cannot infer the shapes: {}", error.what()));
  return {};
}

std::vector<Described> described(const std::vector<std::string>& names,
                                 const std::vector<std::optional<DType>>& dtypes,
                                 const std::vector<std::optional<Dims>>& shapes) {
  std::vector<Described> values;
  values.reserve(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    values.push_back({names[i], dtypes[i], shapes.empty() ? std::nullopt : shapes[i]});
  }
  return values;
}

Values values_of(const Symbol& graph, const symbol::Shapes& given) {
  const symbol::Inferred<DType> dtypes = graph.infer_type();
  const symbol::Inferred<Dims> shapes = shapes_in(graph, given);
  Values values = {.outputs = described(graph.list_outputs(), dtypes.outputs, shapes.outputs)};
  for (const auto& list : {described(graph.list_arguments(), dtypes.arguments, shapes.arguments),
                           described(graph.list_auxiliary_states(), dtypes.auxiliary_states,
                                     shapes.auxiliary_states)}) {
    for (const Described& variable : list) {
      values.variables.emplace(variable.name, variable);
    }
  }
  return values;
}

std::vector<Described> internals_of(const Symbol& graph, const symbol::Shapes& given) {
  Values values = values_of(graph.get_internals(), given);
  std::erase_if(values.outputs,
                [&](const Described& value) { return values.variables.contains(value.name); });
  return values.outputs;
}

Description describe_model(const SavedModel& model, const symbol::Shapes& given, bool internals) {
  const Symbol& graph = model.symbol;
  const Values values = values_of(graph, given);
  Description description = {.format = model.format,
                             .has_graph = true,
                             .weights = model.parameters_source,
                             .epoch = model.epoch,
                             .outputs = values.outputs,
                             .unsupported = graph.list_unsupported()};
  for (const symbol::Variable& input : graph.inputs()) {
    const std::optional<Dims>& shape = values.variables.at(input.name).shape;
    description.inputs.push_back({input, symbol::is_complete(shape) ? shape : std::nullopt});
  }
  for (const symbol::Variable& variable : graph.parameters()) {
    Described parameter = values.variables.at(variable.name);
    parameter.shape = parameter.shape ? parameter.shape : variable.shape;
    description.parameters.push_back({parameter, model.parameters.get(variable.name).has_value()});
  }
  for (const symbol::Node& node : graph.definition().predict->nodes) {
    ++description.operators[std::string(node.operation->name())];
  }
  if (internals) {
    description.internals = internals_of(graph, given);
  }
  return description;
}

Description describe_weights(std::string format, const std::vector<io::NamedTensor>& tensors) {
  Description description = {.format = std::move(format)};
  for (const auto& [name, tensor] : tensors) {
    const std::string place = fmt::format("[{}]", description.parameters.size());
    description.parameters.push_back(
        {{name.empty() ? place : name, tensor.dtype(), tensor.shape().dims()}});
  }
  return description;
}

/// The weights in `path`, if it holds no graph.
std::optional<Description> bare_weights(const std::string& path) {
  FileKind kind = FileKind::unknown;
  io::read_file(path, [&](std::istream& stream) { kind = OpenFile(stream, path).kind(); });
  if (kind == FileKind::mxnet_arrays || kind == FileKind::zip) {
    return describe_weights(kind == FileKind::zip ? "npz" : "mxnet", mxnet::load_arrays(path));
  }
  if (kind == FileKind::safetensors) {
    if (const io::Safetensors contents = io::load_safetensors(path); !native::has_graph(contents)) {
      saved_slots(contents, path);  // It refuses a newer version.
      return describe_weights("safetensors", contents.tensors);
    }
  }
  return std::nullopt;
}

void show(const Description& description, const InspectFlags& flags) {
  if (flags.json) {
    print_as_json(description);
  } else {
    print_as_text(description, flags.parameters || !description.has_graph);
  }
}

}  // namespace

void inspect(const ModelFlags& model_flags, const InspectFlags& flags) {
  const ImportOptions options = import_options(model_flags);
  std::optional<SavedModel> saved;
  try {
    saved = read_model(model_flags.path, options);
  } catch (const FormatError&) {
    const bool needs_graph = flags.dot || flags.internals || !flags.shapes.empty() ||
                             model_flags != ModelFlags{.path = model_flags.path};
    const auto weights = needs_graph ? std::nullopt : bare_weights(model_flags.path);
    if (!weights) {
      throw;
    }
    show(*weights, flags);
    return;
  }
  const SavedModel model = resolve(*saved, options);
  const symbol::Shapes shapes = parse_shapes(flags.shapes, model.symbol);
  if (flags.dot) {
    print_lines(model.symbol.to_dot(with_examples(model.symbol, shapes)));
  } else {
    show(describe_model(model, shapes, flags.internals), flags);
  }
}

}  // namespace glueball::cli
