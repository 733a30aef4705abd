#include "cli/words.h"

#include <cmath>

#include "glueball/base/fail.h"
#include "glueball/base/number_text.h"
#include "glueball/base/text.h"

namespace glueball::cli {
namespace {

template <class T>
std::optional<T> number_in(std::string_view text) {
  while (text.starts_with(' ')) {
    text.remove_prefix(1);
  }
  return number_from<T>(text);
}

}  // namespace

std::vector<std::string> split_text(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts(1);
  for (const char character : text) {
    if (separators.find(character) == std::string_view::npos) {
      parts.back() += character;
    } else {
      parts.emplace_back();
    }
  }
  return parts;
}

std::int64_t parse_count(std::string_view flag, std::string_view text) {
  const std::optional<std::int64_t> count = number_in<std::int64_t>(text);
  if (!count || *count < 0) {
    fail("{}: '{}' is not a whole number from 0 up", flag, text);
  }
  return *count;
}

Dims parse_sizes(std::string_view flag, std::string_view text) {
  Dims sizes;
  if (!text.empty()) {
    for (const std::string& part : split_text(text, ",x")) {
      sizes.push_back(parse_count(flag, part));
    }
  }
  check_shape(flag, sizes);
  return sizes;
}

std::vector<double> parse_numbers(std::string_view flag, std::string_view text) {
  std::vector<double> numbers;
  for (const std::string& part : split_text(text, ",")) {
    const std::size_t slash = part.find('/');
    const std::optional<double> above = number_in<double>(part.substr(0, slash));
    const std::optional<double> below =
        slash == std::string::npos ? 1.0 : number_in<double>(part.substr(slash + 1));
    if (!above || !below || !std::isfinite(*above / *below)) {
      fail("{}: '{}' is not a number such as 0.5 or 1/255", flag, part);
    }
    numbers.push_back(*above / *below);
  }
  return numbers;
}

std::string input_names(const Symbol& model) {
  std::vector<std::string> names;
  for (const symbol::Variable& input : model.inputs()) {
    names.push_back("'" + input.name + "'");
  }
  return names.empty() ? "no inputs" : comma_list(names);
}

std::map<std::string, std::string> by_input(std::string_view flag,
                                            const std::vector<std::string>& words,
                                            const Symbol& model) {
  const std::vector<symbol::Variable>& inputs = model.inputs();
  std::map<std::string, std::string> values;
  for (const std::string& word : words) {
    const std::size_t equals = word.rfind('=');
    const bool is_bare = equals == std::string::npos;
    if (is_bare && inputs.size() != 1) {
      fail("{} {}: write NAME={}, as the model takes {}", flag, word, word, input_names(model));
    }
    const std::string name = is_bare ? inputs[0].name : word.substr(0, equals);
    if (std::ranges::find(inputs, name, &symbol::Variable::name) == inputs.end()) {
      fail("{}: there is no input '{}'; the model takes {}", flag, name, input_names(model));
    }
    if (!values.emplace(name, is_bare ? word : word.substr(equals + 1)).second) {
      fail("{}: the input '{}' is given twice", flag, name);
    }
  }
  return values;
}

symbol::Shapes parse_shapes(const std::vector<std::string>& words, const Symbol& model) {
  symbol::Shapes shapes;
  for (const auto& [name, text] : by_input("--shape", words, model)) {
    shapes.emplace(name, parse_sizes("--shape", text));
  }
  return shapes;
}

}  // namespace glueball::cli
