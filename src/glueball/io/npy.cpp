#include "glueball/io/npy.h"

#include <zip.h>

#include <memory>
#include <ostream>
#include <unordered_set>

#include "glueball/base/fail.h"
#include "glueball/io/contents.h"
#include "glueball/io/file.h"
#include "glueball/io/npy_format.h"

namespace glueball::io {
namespace {

constexpr std::string_view member_suffix = ".npy";

template <auto release>
struct Releaser {
  void operator()(auto* handle) const { release(handle); }
};
using Archive = std::unique_ptr<zip_t, Releaser<zip_discard>>;
using Member = std::unique_ptr<zip_file_t, Releaser<zip_fclose>>;
using Source = std::unique_ptr<zip_source_t, Releaser<zip_source_free>>;

/// A lack of memory is no damage to the file.
void check_memory(const zip_error_t* error) {
  if (zip_error_code_zip(error) == ZIP_ER_MEMORY) {
    throw std::bad_alloc();
  }
}

void check(bool succeeded, zip_error_t* error) {
  if (!succeeded) {
    check_memory(error);
    fail<FormatError>("{}", zip_error_strerror(error));
  }
}

/// A source that borrows `bytes`.
Source source_of(std::string_view bytes) {
  Source source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr));
  if (!source) {
    throw std::bad_alloc();
  }
  return source;
}

Archive open_archive(const Source& source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, Releaser<zip_error_fini>> cleanup(&error);
  Archive archive(zip_open_from_source(source.get(), flags, &error));
  if (!archive) {
    check_memory(&error);
    fail<FormatError>("this is not a whole .npz file: {}", zip_error_strerror(&error));
  }
  zip_source_keep(source.get());  // The archive took the caller's reference.
  return archive;
}

/// What the directory says of each member. All of it is within the limit before any is unpacked.
std::vector<zip_stat_t> list_members(zip_t* archive, std::uint64_t file_size) {
  std::vector<zip_stat_t> entries(zip_get_num_entries(archive, 0));
  std::uint64_t unpacked = 0;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    check(zip_stat_index(archive, index, 0, &entries[index]) == 0, zip_get_error(archive));
    check_unpacked_size(file_size, entries[index].size);  // So that the sum cannot overflow.
    check_unpacked_size(file_size, unpacked += entries[index].size);
  }
  return entries;
}

Tensor read_member(zip_t* archive, const zip_stat_t& entry, std::string_view name,
                   DecodeMember decode) {
  constexpr zip_uint64_t max_deflate_ratio = 1032;
  if (entry.comp_method != ZIP_CM_STORE && entry.comp_method != ZIP_CM_DEFLATE) {
    fail<FormatError>("compression method {} is not one that NumPy writes", entry.comp_method);
  }
  // This bounds the memory that a small file can claim.
  if (entry.size / max_deflate_ratio > entry.comp_size) {
    fail<FormatError>("{} bytes cannot unpack to {}", entry.comp_size, entry.size);
  }
  const Member member(zip_fopen_index(archive, entry.index, 0));
  check(member != nullptr, zip_get_error(archive));
  const auto read_some = [&](void* destination, std::int64_t count) {
    const zip_int64_t got = zip_fread(member.get(), destination, count);
    check(got >= 0, zip_file_get_error(member.get()));
    return got;
  };
  Tensor tensor = decode(
      name,
      [&](void* destination, std::int64_t count) {
        if (count > 0 && read_some(destination, count) != count) {
          fail<FormatError>("the array is truncated");
        }
      },
      static_cast<std::int64_t>(entry.size));
  // The checksum is compared only by a read that reaches the end.
  if (char beyond = 0; read_some(&beyond, 1) != 0) {
    fail<FormatError>("the array is followed by other data");
  }
  return tensor;
}

/// Adds a member that borrows `bytes` until the archive is closed.
void add_member(zip_t* archive, const std::string& name, std::string_view bytes, bool compressed) {
  // A fixed date, the first that the format has, makes equal contents give equal files.
  constexpr zip_uint16_t first_of_january_1980 = 1 << 5 | 1;
  if (name.find('\0') != std::string::npos) {
    fail<FormatError>("a name cannot hold a zero byte");
  }
  const Source source = source_of(bytes);
  const std::string file_name = name + std::string(member_suffix);
  const zip_int64_t index =
      zip_file_add(archive, file_name.c_str(), source.get(), ZIP_FL_ENC_UTF_8);
  check(index >= 0, zip_get_error(archive));
  zip_source_keep(source.get());  // The archive took this function's reference.
  const zip_int32_t method = compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE;
  check(zip_set_file_compression(archive, index, method, 0) == 0 &&
            zip_file_set_dostime(archive, index, 0, first_of_january_1980, 0) == 0,
        zip_get_error(archive));
}

/// The bytes of an archive, and how many it unpacks to.
struct Packed {
  Source source;
  std::uint64_t unpacked = 0;
};

// libzip seeks back to finish each member's header, so the archive is built in memory.
Packed pack(const std::vector<NamedTensor>& tensors, const NpzOptions& options) {
  if (tensors.empty()) {
    // libzip writes nothing at all for an empty archive. This is the record that ends one.
    static constexpr std::array<char, 22> end_of_directory = {'P', 'K', 5, 6};
    return {source_of({end_of_directory.data(), end_of_directory.size()})};
  }
  std::vector<std::string> members;
  members.reserve(tensors.size());
  Packed packed = {source_of({})};
  Archive archive = open_archive(packed.source, ZIP_TRUNCATE);
  for (const NamedTensor& named : tensors) {
    locate_errors(named.name, [&] {
      members.push_back(encode_npy(named.tensor));
      packed.unpacked += members.back().size();
      add_member(archive.get(), named.name, members.back(), options.compressed);
    });
  }
  zip_t* const closing = archive.release();
  if (zip_close(closing) != 0) {
    archive.reset(closing);
    check(false, zip_get_error(closing));
  }
  return packed;
}

/// Returns the number of bytes.
std::uint64_t copy_source(zip_source_t* source, std::ostream& stream) {
  check(zip_source_open(source) == 0, zip_source_error(source));
  std::vector<char> block(1 << 16);
  std::uint64_t total = 0;
  while (const zip_int64_t count = zip_source_read(source, block.data(), block.size())) {
    check(count > 0, zip_source_error(source));
    stream.write(block.data(), count);
    total += count;
  }
  return total;
}

}  // namespace

std::vector<NamedTensor> decode_npz(std::string_view bytes, DecodeMember decode) {
  if (bytes.empty()) {
    fail<FormatError>("the file is empty");
  }
  const Source source = source_of(bytes);
  const Archive archive = open_archive(source, ZIP_RDONLY);
  std::vector<NamedTensor> tensors;
  std::unordered_set<std::string_view> names;
  zip_uint64_t unclaimed = bytes.size();
  for (const zip_stat_t& entry : list_members(archive.get(), bytes.size())) {
    std::string_view name = entry.name;
    name.remove_suffix(name.ends_with(member_suffix) ? member_suffix.size() : 0);
    locate_errors(name, [&] {
      if (!names.insert(name).second) {
        fail<FormatError>("the name is given twice");
      }
      if (entry.comp_size > unclaimed) {
        fail<FormatError>("the members claim more bytes than the file has");
      }
      unclaimed -= entry.comp_size;
      tensors.push_back({std::string(name), read_member(archive.get(), entry, name, decode)});
    });
  }
  return tensors;
}

Tensor load_npy(const std::string& path) {
  const std::string bytes = read_contents(path);
  std::size_t at = 0;
  const auto read = [&](void* destination, std::int64_t count) {
    at += bytes.copy(static_cast<char*>(destination), count, at);
  };
  Tensor tensor;
  locate_errors(path, [&] { tensor = decode_npy(read, std::ssize(bytes)); });
  return tensor;
}

void save_npy(const std::string& path, const Tensor& tensor) {
  locate_errors(
      path, [&] { write_file(path, [&](std::ostream& stream) { stream << encode_npy(tensor); }); });
}

std::vector<NamedTensor> load_npz(const std::string& path) {
  const std::string bytes = read_contents(path);
  std::vector<NamedTensor> tensors;
  const auto decode = [](std::string_view, ReadBytes read, std::int64_t size) {
    return decode_npy(read, size);
  };
  locate_errors(path, [&] { tensors = decode_npz(bytes, decode); });
  return tensors;
}

void save_npz(const std::string& path, const std::vector<NamedTensor>& tensors,
              const NpzOptions& options) {
  locate_errors(path, [&] {
    const Packed packed = pack(tensors, options);
    write_file(path, [&](std::ostream& stream) {
      // An archive past the reader's limit must not be written.
      check_unpacked_size(copy_source(packed.source.get(), stream), packed.unpacked);
    });
  });
}

}  // namespace glueball::io
