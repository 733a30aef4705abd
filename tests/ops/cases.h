#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "glueball/engine/tensor.h"
#include "support/reference.h"

// The table of cases. Each file in cases/ adds one family's rows, and table_test.cpp puts every row
// through every check. An operator that no row reaches, directly or in a gradient, fails the suite.

namespace glueball::testing {

/// An input, filled with seeded values in `[low, high)`.
struct Input {
  Dims dims;
  double low = -2;
  double high = 2;
  /// For integers and bools, whose values are rounded down. An input without one is tried in each
  /// float dtype, and differentiated.
  std::optional<DType> dtype;
};

/// One row. An operator with several outputs has a row for each.
struct Case {
  /// Letters, digits and underscores.
  std::string name;
  std::vector<Input> inputs;
  /// The random seed is the same before every call.
  std::function<Tensor(const Tensors&)> call;
  /// The same result by plain loops.
  std::function<Reference(const References&)> reference;
  /// The dtype of the result, if it is not that of the float inputs.
  std::optional<DType> dtype;
};

/// Defining one of these at namespace scope adds its rows to the table.
struct Rows {
  Rows(std::initializer_list<Case> rows);
};

/// The whole table.
const std::vector<Case>& all_cases();

/// A row for the element-wise `function` of one input in `[low, high)`.
Case unary_case(std::string name, Tensor (*function)(const Tensor&), double (*reference)(double),
                Input input = {{3, 7}}, std::optional<DType> dtype = {});

/// A row for the element-wise `function` of two inputs, which broadcast.
Case binary_case(std::string name, Tensor (*function)(const Operand&, const Operand&),
                 double (*reference)(double, double), Input a = {{3, 1, 5}}, Input b = {{4, 5}},
                 std::optional<DType> dtype = {});

}  // namespace glueball::testing
