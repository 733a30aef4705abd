#include "glueball/params/renaming.h"

#include <map>
#include <span>

#include "glueball/params/store.h"

namespace glueball {
namespace {

std::string_view last_component(std::string_view name) { return name.substr(name.rfind('.') + 1); }

/// What is left of two names without the components that they end in alike, if there are any.
std::optional<PrefixChange> difference(std::string_view from, std::string_view to) {
  const std::size_t whole = from.size();
  while (!from.empty() && !to.empty() && last_component(from) == last_component(to)) {
    const std::size_t with_dot = last_component(from).size() + 1;
    from.remove_suffix(std::min(with_dot, from.size()));
    to.remove_suffix(std::min(with_dot, to.size()));
  }
  if (from.size() == whole) {
    return std::nullopt;
  }
  return PrefixChange{std::string(from), std::string(to)};
}

}  // namespace

std::optional<PrefixChange> likely_prefix_change(const std::vector<std::string>& given,
                                                 const std::vector<std::string>& wanted) {
  // A sample of the shorter list decides, so the time is linear in the longer one.
  constexpr std::size_t max_sample = 32;
  const std::size_t sample = std::min({given.size(), wanted.size(), max_sample});
  const bool fewer_given = given.size() < wanted.size();
  std::map<PrefixChange, std::size_t> votes;
  for (const std::string& from : std::span(given).first(fewer_given ? sample : given.size())) {
    for (const std::string& to : std::span(wanted).first(fewer_given ? wanted.size() : sample)) {
      if (const std::optional<PrefixChange> change = difference(from, to)) {
        ++votes[*change];
      }
    }
  }
  const auto winner = std::max_element(
      votes.begin(), votes.end(), [](const auto& a, const auto& b) { return a.second < b.second; });
  if (winner == votes.end() || 2 * winner->second < sample) {
    return std::nullopt;
  }
  return winner->first;
}

Renaming replace_prefix(std::string from, std::string to) {
  for (std::string* prefix : {&from, &to}) {
    if (!prefix->empty() && !prefix->ends_with('.')) {
      *prefix += '.';
    }
  }
  // With a dot after the name too, a prefix matches whole components, and may be all of them.
  return [from = std::move(from), to = std::move(to)](const std::string& name) {
    if (!(name + '.').starts_with(from)) {
      return name;
    }
    const std::string renamed = to + (name + '.').substr(from.size());
    return renamed.substr(0, renamed.size() - 1);
  };
}

}  // namespace glueball
