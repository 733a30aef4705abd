#include "glueball/interop/mxnet/array_writer.h"

#include <algorithm>
#include <ostream>

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/attributes.h"
#include "glueball/io/file.h"

namespace glueball::mxnet {
namespace {

constexpr std::uint64_t list_magic = 0x112;
constexpr std::uint32_t classic_record = 0xF993FAC9;
constexpr std::uint32_t numpy_shape_record = 0xF993FACA;
constexpr std::int32_t dense_storage = 0;
constexpr std::int32_t cpu_device = 1;

template <class T>
void put(std::ostream& stream, T value) {
  stream.write(reinterpret_cast<const char*>(&value), sizeof(value));
}

std::int32_t code_of(const io::NamedTensor& array) {
  const DType dtype = array.tensor.dtype();
  if (dtype == DType::int16 || dtype == DType::uint16 || dtype == DType::uint32 ||
      dtype == DType::uint64) {
    fail<TypeError>("save: the array '{}' is {}, which MXNet 1.x cannot read; cast it", array.name,
                    dtype);
  }
  std::int32_t code = 0;
  while (dtype_with_code(code) != dtype) {
    ++code;
  }
  return code;
}

void put_record(std::ostream& stream, const io::NamedTensor& array, std::uint32_t version) {
  const Tensor& tensor = array.tensor;
  put(stream, version);
  put(stream, dense_storage);
  put<std::int32_t>(stream, tensor.rank());
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    put<std::int64_t>(stream, tensor.size(axis));
  }
  put(stream, cpu_device);
  put<std::int32_t>(stream, 0);  // Its number.
  put(stream, code_of(array));
  const std::int64_t count = tensor.size();
  std::string bytes(count * size_of(tensor.dtype()), '\0');
  tensor.copy_to(bytes.data(), tensor.dtype());
  stream << bytes;
}

}  // namespace

void save_arrays(const std::string& path, const std::vector<io::NamedTensor>& arrays,
                 SaveOptions options) {
  const bool has_names =
      std::ranges::any_of(arrays, [](const auto& array) { return !array.name.empty(); });
  const bool needs_numpy_shape =
      options.numpy_shape ||
      std::ranges::any_of(arrays, [](const auto& array) { return array.tensor.rank() == 0; });
  io::write_file(path, [&](std::ostream& stream) {
    put(stream, list_magic);
    put<std::uint64_t>(stream, 0);  // Reserved.
    put<std::uint64_t>(stream, arrays.size());
    for (const io::NamedTensor& array : arrays) {
      put_record(stream, array, needs_numpy_shape ? numpy_shape_record : classic_record);
    }
    const std::size_t names = has_names ? arrays.size() : 0;
    put<std::uint64_t>(stream, names);
    for (std::size_t i = 0; i < names; ++i) {
      put<std::uint64_t>(stream, arrays[i].name.size());
      stream << arrays[i].name;
    }
  });
}

}  // namespace glueball::mxnet
