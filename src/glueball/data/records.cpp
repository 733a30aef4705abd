#include "glueball/data/records.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <filesystem>
#include <numeric>
#include <unordered_set>

#include "glueball/io/contents.h"
#include "glueball/io/file_error.h"
#include "glueball/io/replacement.h"

namespace glueball::data {
namespace {

constexpr std::string_view magic = "\x0a\x23\xd7\xce";
constexpr int length_bits = 29;
constexpr std::uint32_t max_length = (1U << length_bits) - 1;
constexpr std::int64_t alignment = 4;

/// A record is cut wherever it holds the magic number on a boundary, and that number is left out.
enum class Part : std::uint32_t { whole, first, middle, last };

/// What precedes each part. The format is little-endian, as is every supported CPU.
struct PartHeader {
  std::array<char, magic.size()> start;
  std::uint32_t part_and_length;
};

std::int64_t padding_after(std::int64_t length) { return -length & (alignment - 1); }

std::string index_beside(const std::string& path) {
  return std::filesystem::path(path).replace_extension(".idx");
}

void skip_blanks(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
}

/// Moves the number at the start of `line` into `number`, and drops the blanks after it.
bool take_number(std::string_view& line, std::int64_t& number) {
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), number);
  line.remove_prefix(end - line.data());
  skip_blanks(line);
  return error == std::errc();
}

/// Removes the first line from `text`, whichever way it ends.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  return line;
}

}  // namespace

RecordReader::RecordReader(const std::string& path) : path_(path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) {
    io::fail_on(path, "read");
  }
  if (!S_ISREG(status.st_mode)) {
    io::fail_on(path, "read what is not a regular file", S_ISDIR(status.st_mode) ? EISDIR : EINVAL);
  }
  bytes_ = status.st_size;
  descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) {
    io::fail_on(path, "read");
  }
}

RecordReader::~RecordReader() { close(descriptor_); }

// `pread` shares no position, so threads and forked processes need no lock and no reopening.
void RecordReader::read_exactly(std::int64_t offset, void* destination, std::int64_t count) const {
  for (std::int64_t done = 0; done < count;) {
    const ssize_t got =
        pread(descriptor_, static_cast<char*>(destination) + done, count - done, offset + done);
    if (got == 0) {
      fail<FormatError>("{}: the file was cut short while it was open", path_);
    }
    if (got < 0 && errno != EINTR) {
      io::fail_on(path_, "read");
    }
    done += std::max<ssize_t>(got, 0);
  }
}

std::int64_t RecordReader::walk(std::int64_t start, std::string* record) const {
  std::int64_t offset = start;
  const auto require = [&](std::int64_t count) {
    if (count > bytes_ - offset) {
      fail<FormatError>(
          "{}: the file is truncated: it ends at byte {}, and the record at byte {} "
          "does not",
          path_, bytes_, start);
    }
  };
  for (bool is_first = true;; is_first = false) {
    PartHeader header = {};
    require(sizeof(header));
    read_exactly(offset, &header, sizeof(header));
    const auto part = static_cast<Part>(header.part_and_length >> length_bits);
    const std::int64_t length = header.part_and_length & max_length;
    if (!std::ranges::equal(header.start, magic) || part > Part::last ||
        is_first != (part <= Part::first)) {
      fail<FormatError>(
          "{}: no record {} at byte {}; the file is damaged, is not RecordIO, or does "
          "not belong to the index",
          path_, is_first ? "starts" : "goes on", offset);
    }
    offset += sizeof(header);
    require(length);
    if (record != nullptr) {
      record->append(is_first ? "" : magic);
      record->resize(record->size() + length);
      read_exactly(offset, record->data() + record->size() - length, length);
    }
    offset += length + padding_after(length);
    if (part == Part::whole || part == Part::last) {
      return offset;
    }
  }
}

std::optional<std::string> RecordReader::next() {
  if (offset_ >= bytes_) {
    return std::nullopt;
  }
  std::string record;
  offset_ = walk(offset_, &record);
  return record;
}

bool RecordReader::skip() {
  if (offset_ >= bytes_) {
    return false;
  }
  offset_ = walk(offset_, nullptr);
  return true;
}

void RecordReader::seek(std::int64_t offset) {
  if (offset < 0 || offset > bytes_) {
    fail<IndexError>("{}: there is no offset {} in a file of {} bytes", path_, offset, bytes_);
  }
  offset_ = offset;
}

std::string RecordReader::read_at(std::int64_t offset) const {
  if (offset < 0) {
    fail<IndexError>("{}: there is no offset {}", path_, offset);
  }
  std::string record;
  walk(offset, &record);
  return record;
}

RecordFile::RecordFile(const std::string& path, const RecordFileOptions& options) : reader_(path) {
  const std::string index = options.index.value_or(index_beside(path));
  has_index_ = options.index || access(index.c_str(), F_OK) == 0;
  if (has_index_) {
    read_index(index);
  } else {
    for (std::int64_t offset = 0; reader_.skip(); offset = reader_.tell()) {
      keys_.push_back(size());
      offsets_.push_back(offset);
    }
  }
  sort_keys(index);
}

void RecordFile::read_index(const std::string& path) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  const std::string contents = io::read_contents(path);
  std::string_view text = contents;
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    fail<FormatError>("{}: the index is UTF-16 text; save it as UTF-8", path);
  }
  text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  for (std::int64_t number = 1; !text.empty(); ++number) {
    std::string_view line = take_line(text);
    skip_blanks(line);
    if (line.empty()) {
      continue;
    }
    std::int64_t key = 0;
    std::int64_t offset = 0;
    if (!take_number(line, key) || !take_number(line, offset) || !line.empty() || offset < 0) {
      fail<FormatError>("{}: line {} is not an integer key, a tab and an offset", path, number);
    }
    if (offset >= reader_.bytes()) {
      fail<FormatError>(
          "{}: line {} has the offset {}, but {} has {} bytes; that file is truncated, "
          "or this is another's index",
          path, number, offset, reader_.path(), reader_.bytes());
    }
    keys_.push_back(key);
    offsets_.push_back(offset);
  }
  if (keys_.empty() && reader_.bytes() > 0) {
    fail<FormatError>("{}: the index is empty, but {} is not", path, reader_.path());
  }
}

void RecordFile::sort_keys(const std::string& index) {
  const auto key_at = [this](std::int64_t position) { return keys_[position]; };
  positions_by_key_.resize(keys_.size());
  std::iota(positions_by_key_.begin(), positions_by_key_.end(), 0);
  std::ranges::sort(positions_by_key_, {}, key_at);
  if (const auto twice = std::ranges::adjacent_find(positions_by_key_, {}, key_at);
      twice != positions_by_key_.end()) {
    fail<FormatError>("{}: the key {} is there twice", index, keys_[*twice]);
  }
}

std::optional<std::int64_t> RecordFile::find(std::int64_t key) const {
  const auto found = std::ranges::lower_bound(
      positions_by_key_, key, {}, [this](std::int64_t position) { return keys_[position]; });
  if (found == positions_by_key_.end() || keys_[*found] != key) {
    return std::nullopt;
  }
  return *found;
}

std::string RecordFile::at(std::int64_t position) const {
  if (position < 0 || position >= size()) {
    fail<IndexError>("{}: there is no record {} in a file of {}", path(), position, size());
  }
  return reader_.read_at(offsets_[position]);
}

std::string RecordFile::read(std::int64_t key) const {
  const std::optional<std::int64_t> position = find(key);
  if (!position) {
    fail<KeyError>("{}: no record has the key {}", path(), key);
  }
  return at(*position);
}

struct RecordWriter::Files {
  Files(const std::string& records_path, const std::string& index_path)
      : records(records_path), index(index_path) {}

  /// Returns the number of bytes that it took.
  std::int64_t write_part(Part part, std::string_view contents) {
    constexpr std::array<char, alignment> zeros = {};
    PartHeader header = {.part_and_length = static_cast<std::uint32_t>(part) << length_bits |
                                            static_cast<std::uint32_t>(contents.size())};
    std::ranges::copy(magic, header.start.begin());
    const std::int64_t padding = padding_after(std::ssize(contents));
    records.sputn(reinterpret_cast<const char*>(&header), sizeof(header));
    records.sputn(contents.data(), static_cast<std::streamsize>(contents.size()));
    records.sputn(zeros.data(), padding);
    return sizeof(header) + contents.size() + padding;
  }

  /// The same for all the parts of `record`.
  std::int64_t write_record(std::string_view record) {
    std::int64_t bytes = 0;
    std::size_t start = 0;
    for (std::size_t at = 0; (at = record.find(magic, at)) != std::string_view::npos; ++at) {
      if (at % alignment == 0) {
        bytes +=
            write_part(start == 0 ? Part::first : Part::middle, record.substr(start, at - start));
        start = at + magic.size();
      }
    }
    return bytes + write_part(start == 0 ? Part::whole : Part::last, record.substr(start));
  }

  io::Replacement records;
  io::Replacement index;
  std::unordered_set<std::int64_t> keys;
};

RecordWriter::RecordWriter(const std::string& path, const RecordWriterOptions& options)
    : path_(path) {
  // The working directory may change before `close`.
  const auto whole = [](const std::string& name) { return std::filesystem::current_path() / name; };
  const std::string index = options.index.value_or(index_beside(path));
  if (whole(index).lexically_normal() == whole(path).lexically_normal()) {
    fail("{}: the records and their index cannot be one file", path);
  }
  files_ = std::make_unique<Files>(whole(path), whole(index));
}

RecordWriter::~RecordWriter() = default;

void RecordWriter::write(std::string_view record, std::optional<std::int64_t> key) {
  if (!files_) {
    fail<Error>("{}: the writer is closed", path_);
  }
  if (record.size() > max_length) {
    fail("{}: a record has at most {} bytes, not {}", path_, max_length, record.size());
  }
  const std::int64_t number = key.value_or(std::ssize(files_->keys));
  if (!files_->keys.insert(number).second) {
    fail<KeyError>("{}: a record already has the key {}", path_, number);
  }
  // If this fails the files go with it, so that no later `close` can keep half a record.
  std::unique_ptr<Files> files = std::move(files_);
  const std::string line = fmt::format("{}\t{}\n", number, offset_);
  files->index.sputn(line.data(), std::ssize(line));
  offset_ += files->write_record(record);
  files_ = std::move(files);
}

void RecordWriter::close() {
  if (closed_) {
    return;
  }
  const std::unique_ptr<Files> files = std::move(files_);
  if (!files) {
    fail<Error>("{}: nothing was written, because of an earlier error", path_);
  }
  files->index.finish();
  files->records.commit();
  files->index.commit();
  closed_ = true;
}

void RecordWriter::discard() {
  files_.reset();
  closed_ = true;
}

}  // namespace glueball::data
