#include "glueball/io/contents.h"

#include <filesystem>
#include <istream>
#include <vector>

#include "glueball/io/file.h"
#include "glueball/io/file_error.h"

namespace glueball::io {
namespace {

constexpr std::uint64_t max_text_bytes = 1 << 28;

// Weights shrink by a tenth and images by a few times, so only a file of zeros comes near these.
constexpr std::uint64_t unpacked_bytes_for_any_file = std::uint64_t{1} << 31;
constexpr std::uint64_t max_growth = 100;

void for_each_block(std::istream& stream, const std::string& name,
                    FunctionRef<void(std::string_view)> take) {
  // A stream of our own leaves the caller's flags and exceptions out of it.
  std::istream source(stream.rdbuf());
  std::vector<char> block(1 << 16);
  while (source.read(block.data(), std::ssize(block)).gcount() > 0) {
    take({block.data(), static_cast<std::size_t>(source.gcount())});
  }
  if (source.bad()) {
    fail_on(name, "read", EIO);
  }
}

}  // namespace

std::string read_rest(std::istream& stream, const std::string& name) {
  std::string bytes;
  for_each_block(stream, name, [&](std::string_view block) { bytes += block; });
  return bytes;
}

std::string read_contents(const std::string& path) {
  std::string bytes;
  bytes.reserve(known_size(path));
  read_file(path, [&](std::istream& stream) {
    for_each_block(stream, path, [&](std::string_view block) { bytes += block; });
  });
  return bytes;
}

std::string read_text(const std::string& path) {
  std::string text;
  const auto append = [&](std::string_view block) {
    check_text_size(text.size() + block.size());
    text += block;
  };
  locate_errors(path, [&] {
    check_text_size(known_size(path));
    read_file(path, [&](std::istream& stream) { for_each_block(stream, path, append); });
  });
  return text;
}

void check_text_size(std::uint64_t bytes) {
  if (bytes > max_text_bytes) {
    fail<FormatError>("the text is longer than the limit of {} bytes", max_text_bytes);
  }
}

void check_unpacked_size(std::uint64_t packed, std::uint64_t unpacked) {
  if (const std::uint64_t limit = unpacked_bytes_for_any_file + max_growth * packed;
      unpacked > limit) {
    fail<FormatError>(
        "it would unpack to {} bytes or more, and the limit for a file of {} is {}; store it "
        "uncompressed",
        unpacked, packed, limit);
  }
}

std::uint64_t known_size(const std::string& path) {
  std::error_code unknown;
  const std::uint64_t size = std::filesystem::file_size(path, unknown);
  return unknown ? 0 : size;
}

}  // namespace glueball::io
