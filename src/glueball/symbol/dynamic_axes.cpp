#include "glueball/symbol/dynamic_axes.h"

#include "glueball/base/fail.h"

namespace glueball::symbol {
namespace {

void free_axis(Variable& input, int given, const std::string& name) {
  const int rank = static_cast<int>(input.shape->size());
  const int axis = normalize_axis(fmt::format("dynamic: '{}'", input.name), given, rank);
  if (name.empty()) {
    fail("dynamic: axis {} of '{}' needs a name, such as \"batch\"", given, input.name);
  }
  input.axis_names.resize(rank);
  if (const std::string& old = input.axis_names[axis]; !old.empty() && old != name) {
    fail("dynamic: axis {} of '{}' is called both '{}' and '{}'", axis, input.name, old, name);
  }
  input.axis_names[axis] = name;
  (*input.shape)[axis] = unknown_size;
}

void check_example(const std::vector<Variable>& inputs) {
  struct Sighting {
    std::int64_t size;
    std::string_view input;
  };
  std::map<std::string_view, Sighting> seen;
  for (const Variable& input : inputs) {
    for (std::size_t axis = 0; axis < input.axis_names.size(); ++axis) {
      const std::string& name = input.axis_names[axis];
      const Sighting next = {(*input.example)[axis], input.name};
      const Sighting& first = seen.emplace(name, next).first->second;
      if (!name.empty() && first.size != next.size) {
        fail(
            "dynamic: the axis '{}' has the size {} in the example's '{}', but {} in '{}'; give "
            "axes that may differ a name each",
            name, first.size, first.input, next.size, next.input);
      }
    }
  }
}

}  // namespace

void declare_dynamic_axes(const DynamicAxes& axes, std::vector<Variable>& inputs) {
  for (const auto& [key, names] : axes) {
    std::string others;
    bool found = false;
    for (Variable& input : inputs) {
      others += fmt::format("{}'{}'", others.empty() ? "" : ", ", input.name);
      if (input.name == key || input.name.starts_with(key + '.')) {
        found = true;
        for (const auto& [axis, name] : names) {
          free_axis(input, axis, name);
        }
      }
    }
    if (!found) {
      fail<KeyError>("dynamic: no input is called '{}'; the inputs are {}", key,
                     others.empty() ? "none" : others);
    }
  }
  check_example(inputs);
}

void inherit_dynamic_axes(const std::vector<Variable>& original, std::vector<Variable>& inputs) {
  for (Variable& input : inputs) {
    const auto old = std::find_if(original.begin(), original.end(),
                                  [&](const Variable& other) { return other.name == input.name; });
    if (old == original.end() || !old->shape || old->shape->size() != input.shape->size()) {
      continue;
    }
    for (int axis = 0; axis < std::ssize(*old->shape); ++axis) {
      if ((*old->shape)[axis] == unknown_size) {
        const bool is_named = !old->axis_names.empty() && !old->axis_names[axis].empty();
        free_axis(input, axis,
                  is_named ? old->axis_names[axis] : fmt::format("{}_{}", input.name, axis));
      }
    }
  }
  check_example(inputs);
}

}  // namespace glueball::symbol
