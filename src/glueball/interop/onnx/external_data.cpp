#include "glueball/interop/onnx/external_data.h"

#include <filesystem>
#include <istream>

#include "glueball/base/fail.h"
#include "glueball/base/number_text.h"
#include "glueball/engine/value.h"
#include "glueball/io/file.h"

namespace glueball::onnx {
namespace {

namespace fs = std::filesystem;
using Entries = std::map<std::string, std::string>;

std::int64_t byte_count(const Entries& entries, const std::string& key, std::int64_t fallback) {
  const auto found = entries.find(key);
  if (found == entries.end()) {
    return fallback;
  }
  const std::string& text = found->second;
  const std::int64_t count = number_from<std::int64_t>(text).value_or(-1);
  if (count < 0) {
    fail<FormatError>("the {} of its external data is '{}', which is no number of bytes", key,
                      text);
  }
  return count;
}

fs::path resolved(const fs::path& path) {
  std::error_code error;
  fs::path target = fs::canonical(path, error);
  if (error) {
    throw FileError(
        fmt::format("{}: cannot open this external data: {}; it belongs beside the model",
                    path.string(), error.message()),
        error);
  }
  return target;
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

fs::path locate(const fs::path& model, const std::string& location) {
  if (location.empty() || location.find('\0') != std::string::npos) {
    fail<FormatError>("its external data has no valid location");
  }
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.is_absolute() || *relative.begin() == "..") {
    fail<FormatError>("its external data '{}' is outside the model's folder: the path {}", location,
                      relative.is_absolute() ? "is absolute" : "leaves it through '..'");
  }
  const fs::path folder = fs::absolute(model).parent_path();
  fs::path target = resolved(folder / relative);
  // In Hugging Face's cache, the model and its data are both links into one other folder.
  if (!is_within(target, resolved(folder)) &&
      target.parent_path() != resolved(model).parent_path()) {
    fail<FormatError>(
        "its external data '{}' is outside the model's folder: a symbolic link leads to {}",
        location, target.string());
  }
  if (!fs::is_regular_file(target)) {
    fail<FormatError>("its external data '{}' is not a regular file", location);
  }
  return target;
}

}  // namespace

Tensor read_external(const std::string& model_path, const Entries& entries, DType dtype,
                     const Dims& dims) {
  const std::string location = entries.contains("location") ? entries.at("location") : "";
  if (model_path.empty()) {
    fail<FormatError>("its data is in the file '{}', which a stream cannot lead to; give the path",
                      location);
  }
  const fs::path path = locate(model_path, location);
  const std::int64_t size = product(dims) * size_of(dtype);
  const std::int64_t offset = byte_count(entries, "offset", 0);
  if (const std::int64_t length = byte_count(entries, "length", size); length != size) {
    fail<FormatError>("its external data has {} bytes, but {} {} needs {}", length, dtype, dims,
                      size);
  }
  if (const auto available = static_cast<std::int64_t>(fs::file_size(path));
      size > available - offset) {
    fail<FormatError>("'{}' is truncated: it has {} bytes, but must have {} from byte {} on",
                      location, available, size, offset);
  }
  return engine::make_tensor(engine::Layout::dense(dtype, dims), [&](std::byte* elements) {
    io::read_file(path.string(), [&](std::istream& stream) {
      if (!stream.seekg(offset).read(reinterpret_cast<char*>(elements), size)) {
        throw FileError(fmt::format("{}: cannot read", path.string()),
                        std::make_error_code(std::errc::io_error));
      }
    });
  });
}

}  // namespace glueball::onnx
