#include "glueball/fit/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "glueball/base/fail.h"

namespace glueball {
namespace {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

[[noreturn]] void fail_on_name(std::string_view name, const std::vector<std::string>& names) {
  fail<KeyError>("there is no figure '{}' among [{}]", name, fmt::join(names, ", "));
}

}  // namespace

double Figures::operator[](std::string_view name) const {
  const std::optional<double> value = get(name);
  if (!value) {
    fail_on_name(name, History{.epochs = {*this}}.names());
  }
  return *value;
}

std::optional<double> Figures::get(std::string_view name) const {
  const auto found = std::ranges::find(figures_, name, &Figure::name);
  return found == figures_.end() ? std::nullopt : std::optional(found->value);
}

void Figures::set(std::string_view name, double value) {
  if (const auto found = std::ranges::find(figures_, name, &Figure::name);
      found != figures_.end()) {
    found->value = value;
  } else {
    figures_.push_back({std::string(name), value});
  }
}

std::string to_string(const Figures& figures) {
  std::string line;
  for (const auto& [name, value] : figures) {
    line += fmt::format("{}{} {:.4g}", line.empty() ? "" : "  ", name, value);
  }
  return line;
}

std::vector<std::string> History::names() const {
  std::vector<std::string> names;
  for (const Figures& figures : epochs) {
    for (const auto& [name, value] : figures) {
      if (std::ranges::find(names, name) == names.end()) {
        names.push_back(name);
      }
    }
  }
  return names;
}

std::vector<double> History::operator[](std::string_view name) const {
  if (const auto known = names(); std::ranges::find(known, name) == known.end()) {
    fail_on_name(name, known);
  }
  std::vector<double> values;
  for (const Figures& figures : epochs) {
    values.push_back(figures.get(name).value_or(no_value));
  }
  return values;
}

std::string to_string(const History& history) {
  constexpr std::size_t widest_number = 10;
  const std::vector<std::string> names = history.names();
  std::string table = "epoch";
  for (const std::string& name : names) {
    table += fmt::format("  {:>{}}", name, widest_number);
  }
  std::int64_t epoch = 0;
  for (const Figures& figures : history.epochs) {
    table += fmt::format("\n{:5}", ++epoch);
    for (const std::string& name : names) {
      const std::string number = fmt::format("{:.4g}", figures.get(name).value_or(no_value));
      table += fmt::format("  {:>{}}", number, std::max(name.size(), widest_number));
    }
    table += epoch == history.best_epoch ? " *" : "";
  }
  return table;
}

}  // namespace glueball
