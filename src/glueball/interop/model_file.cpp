#include "glueball/interop/model_file.h"

#include "glueball/base/fail.h"
#include "glueball/engine/thread_state.h"
#include "glueball/interop/mxnet/model.h"
#include "glueball/interop/native/container.h"
#include "glueball/interop/onnx/export/file_writer.h"
#include "glueball/interop/onnx/export/model.h"
#include "glueball/interop/onnx/model.h"
#include "glueball/interop/open_file.h"
#include "glueball/interop/saved_model.h"
#include "glueball/io/file.h"
#include "glueball/ops/landmarks.h"
#include "glueball/symbol/invoke.h"

namespace glueball {
namespace {

/// What `file` holds, which for MXNet is a graph without its weights. A stream has no `path`.
SavedModel read_one_file(OpenFile file, const GraphOptions& options, const std::string& path = {}) {
  const std::string& name = file.name();
  switch (file.kind()) {
    case FileKind::safetensors:
      return native::unpack(io::load_safetensors(file.stream(), name), name);
    case FileKind::json:
      return mxnet::read_model(file, options);
    case FileKind::onnx:
      return onnx::read_model(file, path);
    case FileKind::mxnet_arrays:
      fail<FormatError>(
          "{}: this holds MXNet weights but no graph; give the graph, x-symbol.json, first and "
          "this file as params",
          name);
    case FileKind::zip:
    case FileKind::npy:
      fail<FormatError>(
          "{}: this is {}, and no graph; MXNet 2's weights go in params, after their x-symbol.json",
          name, file.kind() == FileKind::zip ? "a zip archive" : "a NumPy array");
    case FileKind::unknown:
      break;
  }
  constexpr std::int64_t shortest_start = 9;
  if (file.remaining() < shortest_start) {
    fail<FormatError>("{}: the file is truncated: it has only {} bytes", name, file.remaining());
  }
  fail<FormatError>("{}: this is not a model: neither an export, an MXNet graph nor ONNX", name);
}

SavedModel read_one_file(const std::string& path, const GraphOptions& options) {
  std::optional<SavedModel> model;
  io::read_file(path, [&](std::istream& stream) {
    model = read_one_file(OpenFile(stream, path), options, path);
  });
  return *model;
}

/// Raises unless `model` can take its weights from where the caller says.
void check_weight_options(const SavedModel& model, bool has_weights, bool fresh_weights) {
  if (model.format != "mxnet" && (has_weights || fresh_weights)) {
    fail("{}: this file holds its own weights; {} is only for an MXNet graph", model.source,
         has_weights ? "params" : "fresh_weights");
  }
  if (has_weights && fresh_weights) {
    fail("{}: give either params or fresh_weights, but not both", model.source);
  }
}

void add_weights(SavedModel& model, const std::string& path) {
  io::read_file(path, [&](std::istream& stream) {
    OpenFile file(stream, path);
    mxnet::add_weights(model, file);
  });
  model.epoch = mxnet::epoch_in(path);
}

/// Raises if `path` is named as a file of another format. It is often the model's own source, as
/// in `glueball convert m-symbol.json m-0000.params`, which an export would destroy.
void check_export_name(const std::string& path) {
  for (const std::string_view ending : {".json", ".params", ".npz", ".npy"}) {
    if (path.ends_with(ending)) {
      fail("{}: an export cannot be a {} file; name a .glueball or .onnx file to write", path,
           ending);
    }
  }
}

void export_onnx(nn::Block& block, const std::string& path, const Arguments& example,
                 TraceOptions options) {
  options.predict_only = true;
  const engine::Override marking(leaves_landmarks, true);
  Tensors inputs = Tree::list(example.positional).flatten();
  for (Tensor& input : Tree::dict(example.keywords).flatten()) {
    inputs.push_back(std::move(input));
  }
  const nn::SymbolBlock traced = trace(block, example, options);
  onnx::ModelProto model;
  try {
    model = onnx::make_model(traced, inputs);
  } catch (const Error&) {
    symbol::rethrow_in(path);
  }
  onnx::save_model(path, model);
}

}  // namespace

void export_model(nn::Block& block, const std::string& path, const Arguments& example,
                  const TraceOptions& options) {
  check_export_name(path);
  if (path.ends_with(".onnx")) {
    export_onnx(block, path, example, options);
    return;
  }
  const nn::SymbolBlock traced = trace(block, example, options);
  io::Safetensors contents;
  io::locate_errors(path, [&] { contents = native::pack(traced); });
  io::save_safetensors(path, contents);
}

SavedModel read_model(const std::string& path, const ImportOptions& options) {
  SavedModel model = read_one_file(path, options.graph);
  check_weight_options(model, !options.params.empty(), options.fresh_weights);
  if (!options.params.empty()) {
    add_weights(model, options.params);
  } else if (model.format == "mxnet" && !options.fresh_weights) {
    if (const std::optional<std::string> found = mxnet::weights_beside(path)) {
      add_weights(model, *found);
    }
  }
  return model;
}

nn::SymbolBlock import_model(const std::string& path, const ImportOptions& options) {
  return make_block(read_model(path, options), options);
}

nn::SymbolBlock import_model(std::istream& model, const ImportOptions& options) {
  SavedModel saved = read_one_file(OpenFile(model, "the stream"), options.graph);
  check_weight_options(saved, !options.params.empty(), options.fresh_weights);
  if (!options.params.empty()) {
    add_weights(saved, options.params);
  }
  return make_block(saved, options);
}

nn::SymbolBlock import_model(std::istream& graph, std::istream& weights,
                             const ImportOptions& options) {
  if (!options.params.empty()) {
    fail("the weights come from a stream, so params cannot name the file {} too", options.params);
  }
  SavedModel saved = read_one_file(OpenFile(graph, "the graph's stream"), options.graph);
  check_weight_options(saved, /*has_weights=*/true, options.fresh_weights);
  OpenFile file(weights, "the weights' stream");
  mxnet::add_weights(saved, file);
  return make_block(saved, options);
}

Symbol symbol::load(const std::string& path, const GraphOptions& options) {
  return read_one_file(path, options).symbol;
}

Symbol symbol::load(std::istream& stream, const GraphOptions& options) {
  return read_one_file(OpenFile(stream, "the stream"), options).symbol;
}

}  // namespace glueball
