#include "cli/model.h"

#include "cli/terminal.h"
#include "glueball/base/fail.h"
#include "glueball/interop/saved_model.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/random.h"
#include "glueball/symbol/graph.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::cli {
namespace {

Dims sample_shape(const symbol::Variable& input, const symbol::Shapes& shapes) {
  if (const auto found = shapes.find(input.name); found != shapes.end()) {
    return found->second;
  }
  std::optional<Dims> shape = symbol::is_complete(input.example) ? input.example : input.shape;
  if (shape && !shape->empty() && (*shape)[0] == unknown_size) {
    (*shape)[0] = 1;
  }
  if (!shape || !symbol::is_complete(shape)) {
    fail("the model leaves the shape of '{0}' open; give one with --shape {0}=SIZE,SIZE,...",
         input.name);
  }
  return *shape;
}

}  // namespace

ImportOptions import_options(const ModelFlags& flags) {
  ImportOptions options = {.inputs = flags.inputs,
                           .params = flags.params,
                           .fresh_weights = flags.fresh_weights,
                           .outputs = flags.outputs,
                           .allow_missing = flags.allow_missing,
                           .graph = {.legacy_pooling = flags.legacy_pooling}};
  if (!flags.dtype.empty()) {
    options.dtype = parse_dtype(flags.dtype);
  }
  for (const std::string& word : flags.input_dtypes) {
    const std::size_t equals = word.rfind('=');
    if (equals == std::string::npos) {
      fail("--input-dtypes: write NAME=DTYPE, not '{}'", word);
    }
    options.input_dtypes[word.substr(0, equals)] = parse_dtype(word.substr(equals + 1));
  }
  return options;
}

nn::SymbolBlock load_model(const ModelFlags& flags) {
  const ImportOptions options = import_options(flags);
  const SavedModel saved = read_model(flags.path, options);
  if (flags.params.empty() && !saved.parameters_source.empty()) {
    report("note", fmt::format("took the weights{} from {}",
                               saved.epoch ? fmt::format(" of epoch {}", *saved.epoch) : "",
                               saved.parameters_source));
  }
  return make_block(saved, options);
}

Arguments arguments_for(const Symbol& model, const Tensors& inputs) {
  std::vector<Tree> nesting;
  for (const Tree::Field& argument : model.definition().arguments) {
    nesting.push_back(argument.value);
  }
  return {.positional = Tree::tuple(std::move(nesting)).unflatten(inputs).items()};
}

Tensor sample_for(const symbol::Variable& input, const symbol::Shapes& shapes) {
  const Dims shape = sample_shape(input, shapes);
  const DType dtype = input.dtype.value_or(DType::float32);
  return is_floating(dtype) ? random::uniform(shape, {.dtype = dtype}) : zeros(shape, dtype);
}

}  // namespace glueball::cli
