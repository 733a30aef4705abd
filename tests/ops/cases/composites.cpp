#include "glueball/ops/composites.h"

#include "ops/cases.h"

namespace glueball::testing {
namespace {

Case constant_case(std::string name, Tensor (*function)(), const Reference& expected,
                   DType dtype = DType::float32) {
  return {std::move(name),
          {},
          [function](const Tensors&) { return function(); },
          [expected](const References&) { return expected; },
          dtype};
}

const Rows rows = {
    constant_case(
        "empty", [] { return empty({2}, DType::int8); }, {{2}, {0, 0}}, DType::int8),
    unary_case(
        "empty_like", [](const Tensor& x) { return empty_like(x); }, [](double) { return 0.0; }),
    constant_case("eye", [] { return eye(2); }, {{2, 2}, {1, 0, 0, 1}}),
    constant_case(
        "eye_above", [] { return eye(2, {.columns = 3, .k = 2, .dtype = DType::uint8}); },
        {{2, 3}, {0, 0, 1, 0, 0, 0}}, DType::uint8),
    constant_case("eye_of_no_rows", [] { return eye(0, {.columns = 3}); }, {{0, 3}, {}}),
    constant_case("linspace", [] { return linspace(2, -1, 5); }, {{5}, {2, 1.25, 0.5, -0.25, -1}}),
    constant_case("linspace_without_the_end", [] { return linspace(0, 1, 4, {.endpoint = false}); },
                  {{4}, {0, 0.25, 0.5, 0.75}}),
    constant_case(
        "linspace_of_integers", [] { return linspace(-1, 1, 5, {.dtype = DType::int32}); },
        {{5}, {-1, -1, 0, 0, 1}}, DType::int32),
    constant_case("linspace_of_one", [] { return linspace(3, 9, 1); }, {{1}, {3}}),
    constant_case("linspace_of_none", [] { return linspace(3, 9, 0); }, {{0}, {}}),
    unary_case(
        "positive_real_conj", [](const Tensor& x) { return positive(real(conj(x))); },
        [](double x) { return x; }),
    {"count_nonzero",
     {{{3, 9}, -1, 2, DType::int8}},
     [](const Tensors& x) { return count_nonzero(x[0], -1, {.keepdims = true}); },
     [](const References& x) {
       return Reference::generate({3, 1}, [&](Dims i) {
         double count = 0;
         for (; i[1] < 9; ++i[1]) {
           count += x[0].at(i) != 0 ? 1 : 0;
         }
         return count;
       });
     },
     DType::int64},
};

}  // namespace
}  // namespace glueball::testing
