#pragma once

#include <string>
#include <string_view>
#include <vector>

// All that the command prints. Names come from files, so no character in them that could steer a
// terminal gets through: controls, marks of direction and bytes that are not UTF-8 are escaped.

namespace glueball::io {
class Json;
}  // namespace glueball::io

namespace glueball::cli {

/// The cells of a table, row by row.
using Rows = std::vector<std::vector<std::string>>;

/// Prints one line of results.
void print(std::string_view line);
/// Prints text whose line breaks are all the program's own.
void print_lines(std::string_view text);
/// Prints `rows` indented, in aligned columns.
void print_table(const Rows& rows);
/// Prints `value` on one line. Its strings must have been through `as_utf8`.
void print_json(const io::Json& value);
/// Raises if any of the results could not be written.
void finish_output();

/// Prints a line of that `kind`, "note" or "error", to the standard error.
void report(std::string_view kind, std::string_view message);

}  // namespace glueball::cli
