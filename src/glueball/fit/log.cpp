#include "glueball/fit/log.h"

#include <cmath>
#include <filesystem>
#include <fstream>

#include "glueball/io/contents.h"
#include "glueball/io/file.h"
#include "glueball/io/file_error.h"
#include "glueball/io/json.h"

namespace glueball::fitting {

using io::Json;

std::string log_line(std::string_view event, std::int64_t epoch, std::int64_t step,
                     const Figures& figures) {
  Json::Object line = {{"event", event}, {"epoch", epoch}, {"step", step}};
  for (const auto& [name, value] : figures) {
    line.push_back({name, std::isfinite(value) ? Json(value) : Json()});
  }
  return Json(std::move(line)).dump();
}

std::int64_t rewind_log(const std::string& path, std::int64_t count,
                        const std::vector<std::string>& substitute) {
  std::vector<std::string> lines;
  if (count > 0 && std::filesystem::is_regular_file(path)) {
    io::read_file(path, [&](std::istream& file) {
      // A line that the file's end cut short sets `eof`.
      for (std::string line; std::ssize(lines) < count && std::getline(file, line).good();) {
        lines.push_back(line);
      }
    });
  }
  if (count == 0 || std::ssize(lines) < count) {
    lines = substitute;
  }
  io::write_file(path, [&](std::ostream& file) {
    for (const std::string& line : lines) {
      file << line << '\n';
    }
  });
  return std::ssize(lines);
}

void append_to_log(const std::string& path, const std::string& line) {
  const std::uint64_t length = io::known_size(path);
  std::ofstream file(path, std::ios::binary | std::ios::app);
  if (!(file << line + '\n' << std::flush)) {
    const int reason = errno;
    file.close();  // Otherwise it would try again after the cut.
    std::error_code ignored;
    std::filesystem::resize_file(path, length, ignored);
    io::fail_on(path, "write", reason);
  }
}

}  // namespace glueball::fitting
