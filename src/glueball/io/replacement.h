#pragma once

#include <cstdio>
#include <streambuf>
#include <string>

namespace glueball::io {

/// A hidden file beside a target, which either takes the target's place or disappears. It is a
/// stream buffer of its own because `std::ofstream` can neither sync nor say why a write failed.
class Replacement : public std::streambuf {
 public:
  /// Symbolic links are followed, and the permissions of an older file are kept.
  explicit Replacement(const std::string& path);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() override;

  /// Waits until the contents are on the disk, after which `commit` can hardly fail.
  void finish();
  /// Finishes the file and puts it in the target's place.
  void commit();

 private:
  std::streamsize xsputn(const char* data, std::streamsize count) override;
  int_type overflow(int_type character) override;
  int sync() override;
  void check(bool succeeded) const;

  std::string path_;
  std::string target_;
  std::string temporary_;
  std::FILE* file_ = nullptr;
  bool committed_ = false;
};

}  // namespace glueball::io
