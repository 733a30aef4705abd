#include "ops/cases.h"

namespace glueball::testing {
namespace {

std::vector<Case>& table() {
  static std::vector<Case> rows;
  return rows;
}

}  // namespace

Rows::Rows(std::initializer_list<Case> rows) { table().insert(table().end(), rows); }

const std::vector<Case>& all_cases() { return table(); }

Case unary_case(std::string name, Tensor (*function)(const Tensor&), double (*reference)(double),
                Input input, std::optional<DType> dtype) {
  return {std::move(name),
          {std::move(input)},
          [=](const Tensors& x) { return function(x[0]); },
          [=](const References& x) {
            return Reference::generate(x[0].dims,
                                       [&](const Dims& i) { return reference(x[0].at(i)); });
          },
          dtype};
}

Case binary_case(std::string name, Tensor (*function)(const Operand&, const Operand&),
                 double (*reference)(double, double), Input a, Input b,
                 std::optional<DType> dtype) {
  return {std::move(name),
          {std::move(a), std::move(b)},
          [=](const Tensors& x) { return function(x[0], x[1]); },
          [=](const References& x) {
            return Reference::generate(
                broadcast_dims("reference", x[0].dims, x[1].dims),
                [&](const Dims& i) { return reference(x[0].at(i), x[1].at(i)); });
          },
          dtype};
}

}  // namespace glueball::testing
