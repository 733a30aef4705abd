#include "cli/labels.h"

#include "cli/words.h"
#include "glueball/base/fail.h"
#include "glueball/base/printable.h"
#include "glueball/base/text.h"
#include "glueball/io/contents.h"

namespace glueball::cli {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::string_view no_break_space = "\xc2\xa0";
constexpr std::string_view blanks = " \t";

std::string_view without_wordnet_id(std::string_view label) {
  constexpr std::size_t id_length = 9;
  const bool has_id = label.starts_with('n') && label.find_first_of(blanks) == id_length &&
                      label.find_first_not_of("0123456789", 1) == id_length;
  return has_id ? trimmed(label.substr(id_length)) : label;
}

}  // namespace

std::vector<std::string> read_labels(const std::string& path) {
  std::string text = io::read_text(path);
  if (text.find('\0') != std::string::npos || as_utf8(text) != text) {
    fail<FormatError>("{}: the labels are not UTF-8 text; save the file as UTF-8", path);
  }
  if (text.starts_with(byte_order_mark)) {
    text.erase(0, byte_order_mark.size());
  }
  // A list that was copied from a web page has these.
  for (std::size_t at = 0; (at = text.find(no_break_space, at)) != std::string::npos;) {
    text.replace(at, no_break_space.size(), 1, ' ');
  }
  std::vector<std::string> labels;
  for (const std::string& line : split_text(text, "\r\n")) {
    if (const std::string_view label = trimmed(line); !label.empty()) {
      labels.emplace_back(without_wordnet_id(label));
    }
  }
  if (labels.empty()) {
    fail<FormatError>("{}: the file has no labels", path);
  }
  return labels;
}

}  // namespace glueball::cli
