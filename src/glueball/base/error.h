#pragma once

#include <stdexcept>
#include <string>
#include <system_error>

namespace glueball {

/// The base of every error that the library raises. Alone, it means a call at the wrong time.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument has a wrong shape or value.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// An argument has a wrong dtype or kind.
class TypeError : public Error {
 public:
  using Error::Error;
};

/// An index or an axis is out of range.
class IndexError : public Error {
 public:
  using Error::Error;
};

/// A name is unknown, or already taken.
class KeyError : public Error {
 public:
  using Error::Error;
};

/// A file is damaged, or is not of the expected format.
class FormatError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// The operating system refused to read or write a file.
class FileError : public Error {
 public:
  FileError(const std::string& message, std::error_code code) : Error(message), code_(code) {}

  /// The system's reason.
  std::error_code code() const { return code_; }

 private:
  std::error_code code_;
};

}  // namespace glueball
