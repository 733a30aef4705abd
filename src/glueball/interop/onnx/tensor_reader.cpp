#include "glueball/interop/onnx/tensor_reader.h"

#include <cstring>

#include "glueball/engine/value.h"
#include "glueball/interop/onnx/external_data.h"
#include "glueball/interop/onnx/wire_reader.h"
#include "glueball/io/file.h"
#include "glueball/ops/creation.h"

namespace glueball::onnx {
namespace {

using Field = TensorProto::Field;

/// A tensor's shape, and each of the places where its elements may be.
struct Stored {
  Dims dims;
  std::optional<std::string_view> raw;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<std::int64_t> integers;
  std::map<std::string, std::string> entries;
  bool is_external = false;
  bool is_segment = false;
};

void add_entry(std::map<std::string, std::string>& entries, std::string_view bytes) {
  EntryProto entry;
  for (WireReader<EntryProto::Field> in(bytes); in.next();) {
    if (in.field() == EntryProto::Field::key) {
      entry.key = in.text();
    } else if (in.field() == EntryProto::Field::value) {
      entry.value = in.text();
    }
  }
  entries[entry.key] = entry.value;
}

Stored read_fields(std::string_view bytes, TensorProto& tensor) {
  Stored stored;
  for (WireReader<Field> in(bytes); in.next();) {
    switch (in.field()) {
      case Field::name:
        tensor.name = in.text();
        break;
      case Field::data_type:
        tensor.data_type = static_cast<int>(in.integer());
        break;
      case Field::dims:
        in.append_integers(stored.dims);
        break;
      case Field::raw_data:
        stored.raw = in.bytes();
        break;
      case Field::float_data:
        in.append_reals(stored.floats);
        break;
      case Field::double_data:
        in.append_reals(stored.doubles);
        break;
      case Field::int32_data:
      case Field::int64_data:
      case Field::uint64_data:
        in.append_integers(stored.integers);
        break;
      case Field::external_data:
        add_entry(stored.entries, in.bytes());
        break;
      case Field::data_location:
        stored.is_external = in.integer() == TensorProto::external;
        break;
      case Field::segment:
        stored.is_segment = true;
        break;
      default:
        break;
    }
  }
  return stored;
}

void check_dims(const Dims& dims) try {
  check_shape("its shape is damaged", dims);
} catch (const ValueError& error) {
  throw FormatError(error.what());
}

template <class T>
const T* elements_of(const std::vector<T>& list, const Dims& dims) {
  if (std::ssize(list) != product(dims)) {
    fail<FormatError>("it has {} elements, but the shape {}", list.size(), dims);
  }
  return list.data();
}

Tensor decode(const Stored& stored, DType dtype, const std::string& model_path) {
  const Dims& dims = stored.dims;
  check_dims(dims);
  if (stored.is_segment) {
    fail<FormatError>("it is stored in segments, which is not supported");
  }
  if (stored.is_external) {
    return read_external(model_path, stored.entries, dtype, dims);
  }
  const std::int64_t width = size_of(dtype);
  if (stored.raw) {
    if (std::ssize(*stored.raw) != product(dims) * width) {
      fail<FormatError>("it has {} bytes, but {} {} needs {}", stored.raw->size(), dtype, dims,
                        product(dims) * width);
    }
    return Tensor::from_bytes(stored.raw->data(), dims, dtype);
  }
  if (dtype == DType::float32) {
    return Tensor::from_bytes(elements_of(stored.floats, dims), dims, dtype);
  }
  if (dtype == DType::float64) {
    return Tensor::from_bytes(elements_of(stored.doubles, dims), dims, dtype);
  }
  // Any other element, a 16-bit float too, is the low bytes of an integer.
  const std::int64_t* integers = elements_of(stored.integers, dims);
  return engine::make_tensor(engine::Layout::dense(dtype, dims), [&](std::byte* elements) {
    for (std::int64_t i = 0; i < std::ssize(stored.integers); ++i) {
      std::memcpy(elements + i * width, integers + i, width);
    }
  });
}

/// The row-major place of each of `count` elements, from those places or from their coordinates.
std::vector<std::int64_t> places_of(const Tensor& indices, std::int64_t count, const Dims& dims) {
  const bool are_places = indices.defined() && indices.rank() == 1;
  const Dims bounds = are_places ? Dims{product(dims)} : dims;
  if (!indices.defined() || !is_integer(indices.dtype()) ||
      indices.size() != count * std::ssize(bounds)) {
    fail<FormatError>("its indices do not fit its {} values", count);
  }
  const std::vector<std::int64_t> given = indices.to_vector<std::int64_t>();
  std::vector<std::int64_t> places(count);
  for (std::size_t i = 0; i < given.size(); ++i) {
    const std::int64_t bound = bounds[i % bounds.size()];
    if (given[i] < 0 || given[i] >= bound) {
      fail<FormatError>("the index {} is outside its shape {}", given[i], dims);
    }
    std::int64_t& place = places[i / bounds.size()];
    place = place * bound + given[i];
  }
  return places;
}

Tensor densified(const Tensor& values, const Tensor& indices, const Dims& dims) {
  const std::vector<std::int64_t> places =
      values.size() == 0 ? std::vector<std::int64_t>() : places_of(indices, values.size(), dims);
  const std::int64_t width = size_of(values.dtype());
  const std::byte* source = engine::read(values);
  return engine::make_tensor(engine::Layout::dense(values.dtype(), dims), [&](std::byte* elements) {
    std::fill_n(elements, product(dims) * width, std::byte{0});
    for (std::int64_t i = 0; i < std::ssize(places); ++i) {
      std::memcpy(elements + places[i] * width, source + i * width, width);
    }
  });
}

}  // namespace

TensorProto TensorReader::read(std::string_view bytes) const {
  TensorProto tensor;
  const Stored stored = read_fields(bytes, tensor);
  if (const std::optional<DType> dtype = dtype_with_code(tensor.data_type)) {
    // Kernels count on a bool's being 0 or 1, and a file may hold any byte.
    const bool is_bool = dtype == DType::boolean;
    io::locate_errors(fmt::format("the tensor '{}'", tensor.name), [&] {
      const Tensor value = decode(stored, is_bool ? DType::uint8 : *dtype, model_path_);
      tensor.value = is_bool ? astype(value, *dtype) : value;
    });
  }
  return tensor;
}

TensorProto TensorReader::read_sparse(std::string_view bytes) {
  using Sparse = TensorProto::SparseField;
  TensorProto tensor;
  Tensor indices;
  Dims dims;
  for (WireReader<Sparse> in(bytes); in.next();) {
    switch (in.field()) {
      case Sparse::values:
        tensor = read(in.bytes());
        break;
      case Sparse::indices:
        indices = read(in.bytes()).value;
        break;
      case Sparse::dims:
        in.append_integers(dims);
        break;
      default:
        break;
    }
  }
  if (tensor.value.defined()) {
    io::locate_errors(fmt::format("the sparse tensor '{}'", tensor.name), [&] {
      check_dims(dims);
      sparse_bytes_left_ -= product(dims) * size_of(tensor.value.dtype());
      if (sparse_bytes_left_ < 0) {
        fail<FormatError>("with its shape {}, the sparse tensors are over 2 GiB when dense", dims);
      }
      tensor.value = densified(tensor.value, indices, dims);
    });
  }
  return tensor;
}

}  // namespace glueball::onnx
