#pragma once

#include "cli/commands.h"
#include "glueball/symbol/symbol.h"

// What `inspect` finds out, apart from how it is shown.

namespace glueball::cli {

/// An output, an inner value or a parameter, as far as it is known.
struct Described {
  std::string name;
  std::optional<DType> dtype;
  std::optional<Dims> shape;
};

/// A parameter, and whether a file has its value.
struct DescribedParameter : Described {
  bool saved = true;
};

/// An input, with the shape that those of the other values follow from.
struct DescribedInput {
  /// It has no dtype if it is float32 only because nothing states or implies one.
  symbol::Variable variable;
  std::optional<Dims> example;
};

/// What the parameters add up to. One whose shape or dtype is unknown adds nothing.
struct Totals {
  std::uint64_t values = 0;
  std::uint64_t bytes = 0;
  std::int64_t unknown = 0;
  std::int64_t unsaved = 0;
};

/// A model, or a file of weights, which has only a format and parameters.
struct Description {
  std::string format;
  bool has_graph = false;
  /// The file of the weights if it is a separate one, and the epoch in its name.
  std::string weights;
  std::optional<int> epoch;
  std::vector<DescribedInput> inputs;
  std::vector<Described> outputs;
  std::optional<std::vector<Described>> internals;
  std::vector<DescribedParameter> parameters;
  /// How often a prediction uses each operator.
  std::map<std::string, std::int64_t> operators;
  std::vector<std::string> unsupported;

  Totals totals() const;
};

/// Prints `description` for a person. A long list of parameters is cut short unless it is `whole`.
void print_as_text(const Description& description, bool whole);

/// Prints all of `description` for a program.
void print_as_json(const Description& description);

}  // namespace glueball::cli
