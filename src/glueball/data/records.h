#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// MXNet's RecordIO: a .rec file is a sequence of byte strings, and a .idx file lists a key and an
// offset for each. Damage raises `FormatError`, with the file and the place.

namespace glueball::data {

/// Reads a .rec file from front to back, or at known offsets.
class RecordReader {
 public:
  explicit RecordReader(const std::string& path);
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;
  ~RecordReader();

  /// The next record, or none at the end of the file.
  std::optional<std::string> next();
  /// Moves past the next record without reading its contents. It is false at the end of the file.
  bool skip();
  /// The offset of the next record.
  std::int64_t tell() const { return offset_; }
  /// Makes the record at `offset` the next.
  void seek(std::int64_t offset);
  /// The record at `offset`. Several threads may call this at once.
  std::string read_at(std::int64_t offset) const;

  const std::string& path() const { return path_; }
  /// The length of the file.
  std::int64_t bytes() const { return bytes_; }

 private:
  /// Returns the offset after the record at `start`, and appends it to any `record`.
  std::int64_t walk(std::int64_t start, std::string* record) const;
  void read_exactly(std::int64_t offset, void* destination, std::int64_t count) const;

  std::string path_;
  int descriptor_ = -1;
  std::int64_t bytes_ = 0;
  std::int64_t offset_ = 0;
};

/// Options of `RecordFile`.
struct RecordFileOptions {
  /// The .idx file. The default is the one beside the .rec file. If there is none, the records are
  /// found by a pass over the file, and their keys count from 0.
  std::optional<std::string> index = std::nullopt;
};

/// The records of a .rec file, by position or by key. Several threads may use one at once.
class RecordFile {
 public:
  explicit RecordFile(const std::string& path, const RecordFileOptions& options = {});

  std::int64_t size() const { return std::ssize(keys_); }
  /// The key of each record, in the order of the index.
  const std::vector<std::int64_t>& keys() const { return keys_; }
  /// Whether the keys come from a .idx file.
  bool has_index() const { return has_index_; }
  const std::string& path() const { return reader_.path(); }

  /// The position of `key` in `keys`, if it is there.
  std::optional<std::int64_t> find(std::int64_t key) const;
  /// The record at `position`.
  std::string at(std::int64_t position) const;
  /// The record with `key`. An unknown one raises `KeyError`.
  std::string read(std::int64_t key) const;

 private:
  void read_index(const std::string& path);
  void sort_keys(const std::string& index);

  RecordReader reader_;
  bool has_index_ = false;
  std::vector<std::int64_t> keys_;
  std::vector<std::int64_t> offsets_;
  std::vector<std::int64_t> positions_by_key_;
};

/// Options of `RecordWriter`.
struct RecordWriterOptions {
  /// The .idx file. The default is the one beside the .rec file.
  std::optional<std::string> index = std::nullopt;
};

/// Writes a .rec file and its .idx file. Both appear at `close`: until then, or if the writer is
/// destroyed first, older files of those names stay as they are.
class RecordWriter {
 public:
  explicit RecordWriter(const std::string& path, const RecordWriterOptions& options = {});
  ~RecordWriter();

  /// Appends `record`, which must be shorter than 512 MiB. The default key is the number of records
  /// before it. A key that is taken raises `KeyError`.
  void write(std::string_view record, std::optional<std::int64_t> key = std::nullopt);
  /// The offset of the next record.
  std::int64_t tell() const { return offset_; }
  /// Puts the files in place. A second call does nothing.
  void close();
  /// Drops all that was written, unless the writer is closed.
  void discard();

 private:
  struct Files;

  std::string path_;
  std::unique_ptr<Files> files_;
  std::int64_t offset_ = 0;
  bool closed_ = false;
};

}  // namespace glueball::data
