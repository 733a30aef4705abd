#pragma once

#include <initializer_list>
#include <set>
#include <string>

#include "glueball/io/json.h"

namespace glueball::native {

/// Gathers what a file uses and this release lacks, so that one error can list it all.
class Unsupported {
 public:
  /// Notes `what`, as in "the operator 'fft'".
  void add(std::string what) { found_.insert(std::move(what)); }
  /// Notes each member of `object` that is not among the `known`.
  void add_other_members(const io::Json& object, std::initializer_list<std::string_view> known);
  /// Raises `FormatError` if anything was noted.
  void check() const;

 private:
  std::set<std::string> found_;
};

}  // namespace glueball::native
