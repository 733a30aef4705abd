#include "glueball/interop/onnx/model.h"

#include <filesystem>

#include "glueball/base/fail.h"
#include "glueball/engine/thread_state.h"
#include "glueball/interop/onnx/graph_reader.h"
#include "glueball/interop/onnx/inlining.h"
#include "glueball/interop/onnx/message_reader.h"
#include "glueball/io/mapped_file.h"
#include "glueball/symbol/invoke.h"

namespace glueball::onnx {
namespace {

// A function must mean the same under the model's opset, which need not be there if only functions
// use the standard operators.
int standard_opset(const ModelProto& model) {
  std::vector<OpsetProto> opsets = model.opsets;
  for (const FunctionProto& function : model.functions) {
    opsets.insert(opsets.end(), function.opsets.begin(), function.opsets.end());
  }
  const auto found = std::ranges::find(opsets, "", &OpsetProto::domain);
  const std::int64_t version = found == opsets.end() ? latest_opset : found->version;
  if (version < 1 || version > latest_opset) {
    fail("opset {} is not supported; export the model with one from 9 to {}", version,
         latest_opset);
  }
  const auto is_standard = [](const NodeProto& node) { return node.domain.empty(); };
  if (found == opsets.end() && std::ranges::any_of(model.graph.nodes, is_standard)) {
    fail<FormatError>(
        "the file is truncated or damaged: it has no opset for the standard operators");
  }
  return static_cast<int>(version);
}

// Mapping the file spares the weights a second copy.
ModelProto messages_in(OpenFile& file, const std::string& path) {
  if (std::filesystem::is_regular_file(path)) {
    return read_messages(io::MappedFile(path).bytes(), path);
  }
  return read_messages(file.read(file.remaining()), path);
}

}  // namespace

SavedModel read_model(OpenFile& file, const std::string& path) try {
  // What is worked out here belongs to no region, tape or trace of the caller's.
  const engine::Override unwatched(engine::thread_state, {});
  const ModelProto model = messages_in(file, path);
  Stock stock = read_graph(flat_graph(model), standard_opset(model));
  return {.format = "onnx",
          .source = file.name(),
          .symbol = Symbol(std::move(stock.definition)),
          .parameters = stock.parameters};
} catch (const Error&) {
  symbol::rethrow_in(file.name());
}

}  // namespace glueball::onnx
