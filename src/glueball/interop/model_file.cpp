#include "glueball/interop/model_file.h"

#include "glueball/base/fail.h"
#include "glueball/interop/native/container.h"
#include "glueball/io/file.h"

namespace glueball {

void export_model(nn::Block& block, const std::string& path, const Arguments& example,
                  const TraceOptions& options) {
  if (path.ends_with(".onnx")) {
    fail("{}: ONNX export is not supported; name the file *.glueball for our own format", path);
  }
  const nn::SymbolBlock traced = trace(block, example, options);
  io::Safetensors contents;
  io::locate_errors(path, [&] { contents = native::pack(traced); });
  io::save_safetensors(path, contents);
}

SavedModel read_model(const std::string& path, const ImportOptions& /*options*/) {
  if (path.ends_with(".onnx")) {
    fail("{}: ONNX import is not supported; only a file from export can be read", path);
  }
  return native::unpack(io::load_safetensors(path), path);
}

nn::SymbolBlock import_model(const std::string& path, const ImportOptions& options) {
  return make_block(read_model(path, options), options);
}

nn::SymbolBlock import_model(std::istream& model, const ImportOptions& options) {
  return make_block(native::unpack(io::load_safetensors(model, "the stream"), "the stream"),
                    options);
}

nn::SymbolBlock import_model(std::istream& /*graph*/, std::istream& /*weights*/,
                             const ImportOptions& /*options*/) {
  fail("the stream: an export of ours holds its own weights");
}

Symbol symbol::load(std::istream& stream, const GraphOptions& /*options*/) {
  return native::unpack(io::load_safetensors(stream, "the stream"), "the stream").symbol;
}

Symbol symbol::load(const std::string& path, const GraphOptions& options) {
  return read_model(path, {.fresh_weights = true, .graph = options}).symbol;
}

}  // namespace glueball
