#include "glueball/interop/mxnet/array_file.h"

#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/interop/mxnet/arrays.h"
#include "glueball/interop/mxnet/attributes.h"
#include "glueball/interop/mxnet/sparse.h"
#include "glueball/io/file.h"
#include "glueball/io/npy_format.h"

namespace glueball::mxnet {
namespace {

using Arrays = std::vector<io::NamedTensor>;

/// An empty record takes four bytes of a file, but many more in memory.
constexpr std::uint64_t most_arrays = 1'000'000;

Dims checked_shape(Dims dims) {
  try {
    check_shape("its shape", dims);
  } catch (const ValueError& error) {
    throw FormatError(error.what());
  }
  return dims;
}

/// Reads MXNet's own container: records, and then their names.
class RecordReader {
 public:
  explicit RecordReader(OpenFile& file) : file_(file), densify_(file.remaining()) {}

  Arrays read() {
    file_.read(2 * sizeof(std::uint64_t));  // The magic, and a reserved word.
    Arrays arrays;
    const auto count = next<std::uint64_t>();
    if (count > most_arrays) {
      fail<FormatError>("it claims {} arrays, and the limit is {}", count, most_arrays);
    }
    while (arrays.size() < count) {
      io::locate_errors(fmt::format("array {} of {}", arrays.size() + 1, count),
                        [&] { arrays.push_back({.tensor = record()}); });
    }
    const auto names = next<std::uint64_t>();
    if (names != 0 && names != arrays.size()) {
      fail<FormatError>("it has {} names for {} arrays", names, arrays.size());
    }
    for (std::size_t i = 0; i < names; ++i) {
      arrays[i].name = file_.read(next<std::int64_t>());
    }
    return arrays;
  }

 private:
  /// What a record starts with. Before these, it started with its rank.
  static constexpr std::uint32_t version_1 = 0xF993FAC8;
  static constexpr std::uint32_t version_2 = 0xF993FAC9;
  static constexpr std::uint32_t version_3 = 0xF993FACA;
  enum Storage : std::uint8_t { dense, row_sparse, csr };

  template <class T>
  T next() {
    T value = 0;
    file_.read(&value, sizeof(value));
    return value;
  }

  /// `rank` sizes, unless the rank or one of them is -1, for unknown.
  template <class T>
  std::optional<Dims> sizes(std::int64_t rank) {
    if (rank < -1 || rank > max_rank) {
      fail<FormatError>("it has {} axes: the file is damaged, or of a later version", rank);
    }
    Dims dims;
    while (std::ssize(dims) < rank) {
      dims.push_back(next<T>());
    }
    const bool is_known = rank >= 0 && std::find(dims.begin(), dims.end(), -1) == dims.end();
    return is_known ? std::optional(checked_shape(dims)) : std::nullopt;
  }

  std::optional<Dims> shape() { return sizes<std::int64_t>(next<std::int32_t>()); }

  DType dtype() {
    const auto code = next<std::int32_t>();
    if (const std::optional<DType> known = dtype_with_code(code)) {
      return *known;
    }
    fail<FormatError>("its dtype has the code {}, which MXNet does not define", code);
  }

  /// The dtype and the shape of one of a sparse array's index arrays.
  engine::Layout index_layout() {
    const DType type = dtype();
    // In an array of zeros it may never have been given a shape.
    const Dims dims = shape().value_or(Dims());
    return engine::Layout::dense(type, {dims.empty() ? 0 : product(dims)});
  }

  Tensor elements(const engine::Layout& layout) {
    file_.expect(layout.bytes());
    const Tensor raw =
        engine::make_tensor(layout, [&](std::byte* data) { file_.read(data, layout.bytes()); });
    // A stored bool may be any byte, and `from_bytes` makes it 0 or 1.
    return layout.dtype == DType::boolean
               ? Tensor::from_bytes(raw.value()->data(), layout.dims, layout.dtype)
               : raw;
  }

  Tensor record() {
    const auto version = next<std::uint32_t>();
    const bool has_storage = version == version_2 || version == version_3;
    const std::int32_t storage = has_storage ? next<std::int32_t>() : dense;
    // MXNet writes -1 for "no array", whose shape then says the same.
    if (storage < -1 || storage > csr) {
      fail<FormatError>("its storage type is {}, which MXNet does not define", storage);
    }
    if (storage > dense) {
      shape();  // That of the values. MXNet writes it without waiting for them, so it may be stale.
    }
    const std::optional<Dims> dims =
        has_storage || version == version_1 ? shape() : sizes<std::uint32_t>(version);
    if (!dims || (dims->empty() && version != version_3)) {
      return {};
    }
    next<std::uint64_t>();  // The device that it lived on.
    const DType type = dtype();
    return storage > dense ? sparse(storage == csr, type, *dims)
                           : elements(engine::Layout::dense(type, *dims));
  }

  Tensor sparse(bool is_csr, DType type, const Dims& dims) {
    const engine::Layout row_starts = is_csr ? index_layout() : engine::Layout();
    const engine::Layout indices = index_layout();
    Dims stored = indices.dims;
    for (std::size_t axis = 1; !is_csr && axis < dims.size(); ++axis) {
      stored.push_back(dims[axis]);
    }
    SparseArray array = {.dims = dims,
                         .values = elements(engine::Layout::dense(type, checked_shape(stored)))};
    if (is_csr) {
      array.row_starts = elements(row_starts);
    }
    array.indices = elements(indices);
    return densify_(array);
  }

  OpenFile& file_;
  Densifier densify_;
};

/// A NumPy array of MXNet 2, which has a code of its own for bfloat16.
Tensor decode_array(io::ReadBytes read, std::int64_t size) {
  constexpr std::int64_t head_size = 64;
  std::string head(std::min(size, head_size), ' ');
  read(head.data(), std::ssize(head));
  const std::size_t code = head.find("'descr': '<b2'");
  if (code != std::string::npos) {
    head[head.find('b', code)] = 'u';
  }
  std::size_t used = 0;
  const auto read_again = [&](void* destination, std::int64_t count) {
    const std::size_t known = head.copy(static_cast<char*>(destination), count, used);
    used += known;
    read(static_cast<char*>(destination) + known, count - known);
  };
  Tensor array = io::decode_npy(read_again, size);
  if (code == std::string::npos) {
    return array;
  }
  return Tensor::from_bytes(array.to_vector<std::uint16_t>().data(), array.shape(),
                            DType::bfloat16);
}

/// Whether each `KEY/format` member of a zip says "csr" or else "row_sparse", by its `KEY`.
using SparseFormats = std::map<std::string, bool>;

/// The header of such a member is malformed, so only its end counts.
bool says_csr(io::ReadBytes read, std::int64_t size) {
  constexpr std::int64_t longest = 1024;
  std::string bytes(std::min(size, longest), ' ');
  read(bytes.data(), std::ssize(bytes));
  if (!bytes.ends_with("csr") && !bytes.ends_with("row_sparse")) {
    fail<FormatError>("the sparse format is neither csr nor row_sparse");
  }
  return bytes.ends_with("csr");
}

SparseArray sparse_parts(const std::map<std::string, Tensor>& members, const std::string& key,
                         bool is_csr) {
  const auto part = [&](std::string_view name) {
    const auto found = members.find(fmt::format("{}{}", key, name));
    if (found == members.end()) {
      fail<FormatError>("the sparse array lacks its member '{}'", name);
    }
    return found->second;
  };
  const std::vector<std::int64_t> sizes = part("shape").to_vector<std::int64_t>();
  return {.dims = checked_shape({sizes.begin(), sizes.end()}),
          .values = part("data"),
          .indices = part("indices"),
          .row_starts = is_csr ? part("indptr") : Tensor()};
}

/// "a/" for "a/data", and "" for a name with no slash.
std::string folder_of(std::string_view name) {
  return std::string(name.substr(0, name.rfind('/') + 1));
}

Arrays read_zip(const std::string& bytes) {
  SparseFormats formats;
  const Arrays members =
      io::decode_npz(bytes, [&](std::string_view name, io::ReadBytes read, std::int64_t size) {
        if (name != folder_of(name) + "format") {
          return decode_array(read, size);
        }
        formats[folder_of(name)] = says_csr(read, size);
        return Tensor();
      });
  std::map<std::string, Tensor> by_name;
  for (const auto& [name, tensor] : members) {
    by_name[name] = tensor;
  }
  Densifier densify(std::ssize(bytes));
  Arrays arrays;
  for (const io::NamedTensor& member : members) {
    const std::string folder = folder_of(member.name);
    if (!formats.contains(folder)) {
      arrays.push_back(member);
    } else if (!member.tensor.defined()) {
      io::locate_errors(member.name, [&] {
        arrays.push_back({folder.substr(0, folder.rfind('/')),
                          densify(sparse_parts(by_name, folder, formats[folder]))});
      });
    }
  }
  return arrays;
}

Arrays read_any_form(OpenFile& file) {
  switch (file.kind()) {
    case FileKind::mxnet_arrays:
      return RecordReader(file).read();
    case FileKind::zip:
      return read_zip(file.read(file.remaining()));
    case FileKind::npy: {
      const auto read = [&](void* destination, std::int64_t count) {
        file.read(destination, count);
      };
      return {{.tensor = decode_array(read, file.remaining())}};
    }
    case FileKind::json:
      fail<FormatError>(
          "this is JSON, and not an MXNet parameter file; the graph comes first, and the .params "
          "file is the params");
    case FileKind::safetensors:
      fail<FormatError>(
          "this is a safetensors file, and not an MXNet parameter file; import with fresh_weights, "
          "and then call load_parameters");
    case FileKind::onnx:
    case FileKind::unknown:
      break;
  }
  file.expect(sizeof(std::uint64_t));
  fail<FormatError>("this is not an MXNet parameter file: it does not start as one does");
}

}  // namespace

Arrays read_arrays(OpenFile& file) {
  Arrays arrays;
  io::locate_errors(file.name(), [&] { arrays = read_any_form(file); });
  return arrays;
}

Arrays load_arrays(const std::string& path) {
  Arrays arrays;
  io::read_file(path, [&](std::istream& stream) {
    OpenFile file(stream, path);
    arrays = read_arrays(file);
  });
  return arrays;
}

Arrays load_arrays(std::istream& stream) {
  OpenFile file(stream, "the stream");
  return read_arrays(file);
}

}  // namespace glueball::mxnet
