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

nn::SymbolBlock import_model(const std::string& path) {
  if (path.ends_with(".onnx")) {
    fail("{}: ONNX import is not supported; only a file from export can be read", path);
  }
  return native::unpack(io::load_safetensors(path), path);
}

nn::SymbolBlock import_model(std::istream& stream, const std::string& name) {
  return native::unpack(io::load_safetensors(stream, name), name);
}

}  // namespace glueball
