#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace glueball::testing {

/// An empty folder, which is removed with its contents at the end of the scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  /// The path of `name` in the folder.
  std::string operator/(std::string_view name) const { return path_ + '/' + std::string(name); }
  /// The names of what it holds, sorted.
  std::vector<std::string> list() const;

 private:
  std::string path_;
};

/// The contents of the file at `path`.
std::string read_bytes(const std::string& path);

/// Makes `bytes` the contents of the file at `path`.
void write_bytes(const std::string& path, std::string_view bytes);

}  // namespace glueball::testing
