#include "cli/description.h"

#include "cli/terminal.h"
#include "glueball/base/fail.h"
#include "glueball/base/printable.h"
#include "glueball/base/text.h"
#include "glueball/io/json.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::cli {
namespace {

using io::Json;

constexpr std::size_t parameters_shown = 20;

std::vector<std::string> row_of(const Described& value) {
  return {value.name, std::string(value.dtype ? to_string(*value.dtype) : "?"),
          value.shape ? symbol::shape_text(*value.shape) : "?"};
}

std::vector<std::string> row_of(const DescribedInput& input) {
  const symbol::Variable& variable = input.variable;
  const bool has_example = input.example && input.example != variable.shape;
  return {variable.name, std::string(to_string(variable.dtype.value_or(DType::float32))),
          variable.shape ? symbol::shape_text(*variable.shape, variable.axis_names) : "any shape",
          has_example ? "taken below as " + symbol::shape_text(*input.example) : "",
          variable.dtype ? "" : "(float32 is assumed: nothing states or implies a dtype)"};
}

void print_section(const std::string& heading, const Rows& rows) {
  print("");
  print(heading);
  print_table(rows);
}

template <class T>
Rows rows_of(const std::vector<T>& values) {
  Rows rows;
  for (const T& value : values) {
    rows.push_back(row_of(value));
  }
  return rows;
}

void print_operators(const Description& description) {
  std::vector<std::pair<std::string, std::int64_t>> counts(description.operators.begin(),
                                                           description.operators.end());
  std::ranges::stable_sort(counts, std::greater(), [](const auto& entry) { return entry.second; });
  Rows rows;
  for (const auto& [name, count] : counts) {
    rows.push_back({name, std::to_string(count)});
  }
  print_section("operators:", rows);
  if (!description.unsupported.empty()) {
    rows.clear();
    for (const std::string& reason : description.unsupported) {
      rows.push_back({reason});
    }
    print_section("unsupported, so the model runs only if --outputs cuts these away:", rows);
  }
}

void print_parameters(const Description& description, bool whole) {
  const Totals totals = description.totals();
  const std::int64_t count = std::ssize(description.parameters);
  Rows rows = rows_of(description.parameters);
  for (std::int64_t i = 0; totals.unsaved < count && i < count; ++i) {
    rows[i].emplace_back(description.parameters[i].saved ? "" : "not saved");
  }
  rows.resize(whole ? rows.size() : std::min(rows.size(), parameters_shown));
  std::string heading = fmt::format("parameters: {}", count);
  if (totals.unknown < count) {
    heading += fmt::format(", with {} values in {} bytes", with_commas(totals.values),
                           with_commas(totals.bytes));
  }
  if (totals.unknown > 0) {
    heading += fmt::format("; the size of {} is unknown without --shape", totals.unknown);
  }
  if (totals.unsaved > 0) {
    heading += fmt::format("; no file has the values of {}", totals.unsaved);
  }
  print_section(heading, rows);
  if (std::ssize(rows) < count) {
    print(fmt::format("  and {} more, which --parameters lists", count - std::ssize(rows)));
  }
}

/// A size is a number, the name of a dynamic axis, or null.
Json json_of(const std::optional<Dims>& shape, const std::vector<std::string>& axis_names = {}) {
  if (!shape) {
    return {};
  }
  Json::Array sizes(shape->size());
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if ((*shape)[axis] != unknown_size) {
      sizes[axis] = (*shape)[axis];
    } else if (axis < axis_names.size() && !axis_names[axis].empty()) {
      sizes[axis] = as_utf8(axis_names[axis]);
    }
  }
  return sizes;
}

Json json_of(const std::string& text) { return as_utf8(text); }

Json::Object json_of(const Described& value) {
  return {{"name", json_of(value.name)},
          {"dtype", value.dtype ? Json(to_string(*value.dtype)) : Json()},
          {"shape", json_of(value.shape)}};
}

Json::Object json_of(const DescribedParameter& parameter) {
  Json::Object members = json_of(static_cast<const Described&>(parameter));
  members.push_back({"saved", parameter.saved});
  return members;
}

Json::Object json_of(const DescribedInput& input) {
  const symbol::Variable& variable = input.variable;
  return {{"name", json_of(variable.name)},
          {"dtype", to_string(variable.dtype.value_or(DType::float32))},
          {"dtype_assumed", !variable.dtype},
          {"shape", json_of(variable.shape, variable.axis_names)},
          {"example", json_of(input.example)}};
}

template <class T>
Json json_list(const std::vector<T>& values) {
  Json::Array list;
  for (const T& value : values) {
    list.emplace_back(json_of(value));
  }
  return list;
}

}  // namespace

Totals Description::totals() const {
  Totals sum;
  for (const DescribedParameter& parameter : parameters) {
    sum.unsaved += parameter.saved ? 0 : 1;
    if (parameter.dtype && parameter.shape && symbol::is_complete(parameter.shape)) {
      check_shape(parameter.name, *parameter.shape);
      sum.values += product(*parameter.shape);
      sum.bytes += product(*parameter.shape) * size_of(*parameter.dtype);
    } else {
      ++sum.unknown;
    }
  }
  return sum;
}

void print_as_text(const Description& description, bool whole) {
  print(fmt::format("format: {}{}", description.format,
                    description.has_graph ? "" : ", weights without a graph"));
  if (!description.weights.empty()) {
    print(fmt::format("weights: {}{}", description.weights,
                      description.epoch ? fmt::format(" (epoch {})", *description.epoch) : ""));
  }
  if (description.has_graph) {
    print_section("inputs:", rows_of(description.inputs));
    print_section("outputs:", rows_of(description.outputs));
    print_operators(description);
  }
  print_parameters(description, whole);
  if (description.internals) {
    print_section("internals:", rows_of(*description.internals));
  }
}

void print_as_json(const Description& description) {
  const Totals totals = description.totals();
  Json::Object operators;
  for (const auto& [name, count] : description.operators) {
    operators.push_back({as_utf8(name), count});
  }
  Json::Object members = {
      {"format", description.format},
      {"has_graph", description.has_graph},
      {"weights", description.weights.empty() ? Json() : json_of(description.weights)},
      {"epoch", description.epoch ? Json(std::int64_t{*description.epoch}) : Json()},
      {"inputs", json_list(description.inputs)},
      {"outputs", json_list(description.outputs)},
      {"operators", std::move(operators)},
      {"unsupported", json_list(description.unsupported)},
      {"parameters", json_list(description.parameters)},
      {"totals", Json::Object{{"values", totals.values},
                              {"bytes", totals.bytes},
                              {"unknown", totals.unknown},
                              {"unsaved", totals.unsaved}}}};
  if (description.internals) {
    members.push_back({"internals", json_list(*description.internals)});
  }
  print_json(members);
}

}  // namespace glueball::cli
