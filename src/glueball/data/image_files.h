#pragma once

#include <filesystem>
#include <string>

namespace glueball::data {

/// ".jpg" for "a.JPG", in any locale.
inline std::string lower_case_extension(const std::filesystem::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return extension;
}

}  // namespace glueball::data
