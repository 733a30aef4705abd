#include "glueball/params/pattern.h"

#include <algorithm>
#include <optional>
#include <vector>

namespace glueball {
namespace {

std::vector<std::string_view> components(std::string_view name) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= name.size(); start += parts.back().size() + 1) {
    parts.push_back(name.substr(start, name.find('.', start) - start));
  }
  return parts;
}

/// Whether `pattern` matches all of `text`, when `any` in it stands for any run of elements.
/// After a mismatch only the last `any` needs to grow, so no pattern takes exponential time.
template <class Sequence, class Element, class Matches>
bool glob(const Sequence& pattern, const Sequence& text, Element any, Matches matches) {
  std::size_t place = 0;
  std::optional<std::size_t> after_any;
  std::size_t end_of_run = 0;
  for (std::size_t at = 0; at < text.size();) {
    if (place < pattern.size() && pattern[place] == any) {
      after_any = ++place;
      end_of_run = at;
    } else if (place < pattern.size() && matches(pattern[place], text[at])) {
      ++place;
      ++at;
    } else if (after_any) {
      place = *after_any;
      at = ++end_of_run;
    } else {
      return false;
    }
  }
  return std::all_of(pattern.begin() + place, pattern.end(),
                     [&](Element element) { return element == any; });
}

bool matches_component(std::string_view pattern, std::string_view component) {
  return glob(pattern, component, '*',
              [](char wanted, char given) { return wanted == '?' || wanted == given; });
}

}  // namespace

bool selects(std::string_view pattern, std::string_view name) {
  constexpr std::string_view any_components = "**";
  std::vector<std::string_view> parts = components(pattern);
  parts.push_back(any_components);
  return glob(parts, components(name), any_components, matches_component);
}

}  // namespace glueball
