#include "cli/terminal.h"

#include <cerrno>
#include <cstdio>

#include "glueball/base/fail.h"
#include "glueball/base/printable.h"
#include "glueball/io/json.h"

namespace glueball::cli {
namespace {

std::size_t width_of(std::string_view cell) {
  const std::string text = printable(cell);
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void print(std::string_view line) { std::puts(printable(line).c_str()); }

void print_lines(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    print(line);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
}

void print_table(const Rows& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(row[column]));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (widths[column] > 0) {
        line += "  " + row[column] + std::string(widths[column] - width_of(row[column]), ' ');
      }
    }
    print(line.erase(line.find_last_not_of(' ') + 1));
  }
}

void print_json(const io::Json& value) { print(value.dump()); }

void finish_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    fail<Error>("cannot write the results: {}", std::generic_category().message(errno));
  }
}

void report(std::string_view kind, std::string_view message) {
  std::fflush(stdout);
  std::fputs(fmt::format("glueball: {}: {}\n", kind, printable(message)).c_str(), stderr);
}

}  // namespace glueball::cli
