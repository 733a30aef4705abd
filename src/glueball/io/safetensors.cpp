#include "glueball/io/safetensors.h"

#include <bit>
#include <sstream>
#include <unordered_set>

#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/io/contents.h"
#include "glueball/io/file.h"
#include "glueball/io/file_error.h"
#include "glueball/io/json.h"

namespace glueball::io {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are stored as they lie");

constexpr std::string_view metadata_key = "__metadata__";
constexpr std::int64_t length_bytes = sizeof(std::uint64_t);
constexpr std::array<std::string_view, all_dtypes.size()> dtype_codes = {
    "BOOL", "U8", "U16", "U32", "U64", "I8", "I16", "I32", "I64", "F16", "BF16", "F32", "F64"};

/// A tensor as the header describes it. The offsets count from the end of the header.
struct Entry {
  std::size_t index = 0;
  engine::Layout layout;
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

DType parse_code(const Json& code) {
  const auto* found = std::find(dtype_codes.begin(), dtype_codes.end(), code.string());
  if (found == dtype_codes.end()) {
    fail<FormatError>("the dtype {} is not supported", code.excerpt());
  }
  return all_dtypes[found - dtype_codes.begin()];
}

Entry parse_entry(const Json& description, std::size_t index) {
  Entry entry{.index = index};
  entry.layout = engine::Layout::dense(parse_code(description.at("dtype")),
                                       parse_shape(description.at("shape")));
  const Json& offsets = description.at("data_offsets");
  if (offsets.array().size() == 2) {
    entry.begin = offsets.array()[0].integer();
    entry.end = offsets.array()[1].integer();
  }
  if (offsets.array().size() != 2 || entry.begin < 0 || entry.end < entry.begin ||
      entry.end - entry.begin != entry.layout.bytes()) {
    fail<FormatError>("the offsets {} do not span the {} bytes of {}", offsets.excerpt(),
                      entry.layout.bytes(), to_string(entry.layout));
  }
  return entry;
}

/// Raises if `start`, which is no header's length, begins a kind of file that people often have in
/// the place of this one.
void refuse_known_kinds(std::string_view start) {
  struct Kind {
    std::string_view signature;
    std::string_view description;
  };
  static constexpr std::array<Kind, 5> kinds = {{
      {"version ", "a Git LFS pointer; fetch the file itself with `git lfs pull`"},
      {"PK\x03\x04",
       "a zip archive, not a safetensors file. NumPy's loads from a path that ends in .npz; "
       "PyTorch's must be saved again with the safetensors package"},
      {"\x93NUMPY", "one array of NumPy's, not a safetensors file; name it in an .npz file"},
      {"\x89HDF", "an HDF5 file, not a safetensors file"},
      {"GGUF", "a GGUF file, not a safetensors file"},
  }};
  for (const auto& [signature, description] : kinds) {
    if (start.starts_with(signature)) {
      fail<FormatError>("this is {}", description);
    }
  }
}

/// Reads a file whose `size` is known, so that every field can be checked against it.
class Reader {
 public:
  Reader(std::istream& stream, const std::string& name, std::int64_t size)
      : stream_(stream), name_(name), remaining_(size) {}

  Safetensors read() {
    const std::string header = read_header();
    parse_header(Json::parse(header));
    check_offsets();
    for (const Entry& entry : entries_) {
      contents_.tensors[entry.index].tensor = read_tensor(entry.layout);
    }
    return std::move(contents_);
  }

 private:
  void read_bytes(void* destination, std::int64_t count) {
    check_stream(stream_.read(static_cast<char*>(destination), count), name_, "read");
    remaining_ -= count;
  }

  std::string read_header() {
    constexpr std::uint64_t mxnet_magic = 0x112;
    if (remaining_ == 0) {
      fail<FormatError>("the file is empty");
    }
    if (remaining_ < length_bytes) {
      fail<FormatError>("the file is truncated: it has only {} bytes", remaining_);
    }
    std::uint64_t length = 0;
    read_bytes(&length, length_bytes);
    if (length > max_header_bytes) {
      refuse_known_kinds({reinterpret_cast<const char*>(&length), length_bytes});
      fail<FormatError>("this is not a safetensors file: its header would be over {} bytes long",
                        max_header_bytes);
    }
    // MXNet's magic number could be a header's length, but the zeros after it begin no JSON.
    if (length == mxnet_magic && stream_.peek() == 0) {
      fail<FormatError>(
          "this is an MXNet parameter file, not a safetensors file; import its graph with it as "
          "params. Another block can then copy_from that one's parameters");
    }
    if (static_cast<std::int64_t>(length) > remaining_) {
      fail<FormatError>("the file is truncated: only {} of the header's {} bytes are there",
                        remaining_, length);
    }
    std::string header(length, ' ');
    read_bytes(header.data(), std::ssize(header));
    return header;
  }

  void parse_header(const Json& header) {
    for (const Json::Member& member : header.object()) {
      locate_errors(member.key, [&] {
        if (member.key != metadata_key) {
          entries_.push_back(parse_entry(member.value, entries_.size()));
          contents_.tensors.push_back({.name = member.key});
        } else if (member.value.get_if<std::monostate>() == nullptr) {
          for (const Json::Member& item : member.value.object()) {
            contents_.metadata.emplace(item.key, item.value.string());
          }
        }
      });
    }
  }

  // The tensors must tile the data exactly, so together they cannot claim more than the file has.
  void check_offsets() {
    std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
      return std::pair(a.begin, a.end) < std::pair(b.begin, b.end);
    });
    std::int64_t covered = 0;
    for (const Entry& entry : entries_) {
      const std::string& name = contents_.tensors[entry.index].name;
      if (entry.end > remaining_) {
        fail<FormatError>("the file is truncated: {} ends at byte {} of the data, which has {}",
                          name, entry.end, remaining_);
      }
      if (entry.begin != covered) {
        fail<FormatError>("{}: its data {} at byte {}", name,
                          entry.begin < covered ? "overlaps another tensor's" : "follows a gap",
                          entry.begin);
      }
      covered = entry.end;
    }
    if (covered != remaining_) {
      fail<FormatError>("the last {} bytes belong to no tensor", remaining_ - covered);
    }
  }

  Tensor read_tensor(const engine::Layout& layout) {
    const Tensor raw =
        engine::make_tensor(layout, [&](std::byte* data) { read_bytes(data, layout.bytes()); });
    // A stored bool may be any byte, and `from_bytes` makes it 0 or 1.
    return layout.dtype == DType::boolean
               ? Tensor::from_bytes(raw.value()->data(), layout.dims, layout.dtype)
               : raw;
  }

  std::istream& stream_;
  const std::string& name_;
  std::int64_t remaining_;
  std::vector<Entry> entries_;
  Safetensors contents_;
};

/// The tensors in the order of their data: widest elements first, which aligns every one.
std::vector<Entry> lay_out(const std::vector<NamedTensor>& tensors) {
  std::vector<Entry> entries;
  std::unordered_set<std::string_view> names = {metadata_key};
  for (const NamedTensor& named : tensors) {
    if (!names.insert(named.name).second) {
      fail<FormatError>("the name {} is {}", Json(named.name).excerpt(),
                        named.name == metadata_key ? "reserved" : "given twice");
    }
    if (!named.tensor.defined()) {
      fail<FormatError>("{}: the tensor is undefined", named.name);
    }
    entries.push_back({entries.size(), engine::layout_of(named.tensor)});
  }
  std::stable_sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return size_of(a.layout.dtype) > size_of(b.layout.dtype);
  });
  std::int64_t offset = 0;
  for (Entry& entry : entries) {
    entry.begin = offset;
    entry.end = offset += entry.layout.bytes();
  }
  return entries;
}

std::string make_header(const Safetensors& contents, const std::vector<Entry>& entries) {
  Json::Object members(entries.size());
  for (const Entry& entry : entries) {
    members[entry.index] = {
        contents.tensors[entry.index].name,
        Json::Object{{"dtype", dtype_codes[static_cast<int>(entry.layout.dtype)]},
                     {"shape", Json::array_of(entry.layout.dims)},
                     {"data_offsets", Json::Array{entry.begin, entry.end}}}};
  }
  if (!contents.metadata.empty()) {
    Json::Object metadata;
    for (const auto& [key, value] : contents.metadata) {
      metadata.push_back({key, value});
    }
    members.insert(members.begin(), {std::string(metadata_key), std::move(metadata)});
  }
  std::string header = Json(std::move(members)).dump();
  header.resize(round_up(std::ssize(header), length_bytes), ' ');
  if (header.size() > max_header_bytes) {
    fail<FormatError>("the header would have {} bytes, and the limit is {}", header.size(),
                      max_header_bytes);
  }
  return header;
}

void write_tensor(std::ostream& stream, const Tensor& tensor) {
  const engine::Layout& layout = engine::layout_of(tensor);
  if (layout.is_dense(engine::Order::row_major)) {
    stream.write(reinterpret_cast<const char*>(engine::read(tensor)), layout.bytes());
    return;
  }
  const Buffer dense(layout.bytes());
  tensor.copy_to(dense.data(), layout.dtype);
  stream.write(dense.data<char>(), layout.bytes());
}

}  // namespace

Safetensors load_safetensors(const std::string& path) {
  Safetensors contents;
  read_file(path, [&](std::istream& stream) { contents = load_safetensors(stream, path); });
  return contents;
}

Safetensors load_safetensors(std::istream& stream, const std::string& name) {
  check_stream(stream, name, "read");
  const std::streamoff start = stream.tellg();
  if (start < 0) {
    // A pipe shows its size only by being read.
    std::istringstream copy(read_rest(stream, name));
    return load_safetensors(copy, name);
  }
  const std::streamoff end = stream.seekg(0, std::ios::end).tellg();
  check_stream(stream.seekg(start), name, "read");
  Safetensors contents;
  locate_errors(name, [&] { contents = Reader(stream, name, end - start).read(); });
  return contents;
}

void save_safetensors(const std::string& path, const Safetensors& contents) {
  write_file(path, [&](std::ostream& stream) { save_safetensors(stream, contents, path); });
}

void save_safetensors(std::ostream& stream, const Safetensors& contents, const std::string& name) {
  locate_errors(name, [&] {
    const std::vector<Entry> entries = lay_out(contents.tensors);
    const std::string header = make_header(contents, entries);
    const std::uint64_t length = header.size();
    stream.write(reinterpret_cast<const char*>(&length), length_bytes);
    stream.write(header.data(), std::ssize(header));
    for (const Entry& entry : entries) {
      write_tensor(stream, contents.tensors[entry.index].tensor);
    }
  });
  check_stream(stream.flush(), name, "write");
}

}  // namespace glueball::io
