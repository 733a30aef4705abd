#include "glueball/ops/cumulative.h"

#include "ops/cases.h"

namespace glueball::testing {
namespace {

enum class Running : std::uint8_t { sum, product };

Reference run_along(Running running, const Reference& x, int axis, bool include_initial) {
  Dims dims = x.dims;
  dims[axis] += include_initial ? 1 : 0;
  return Reference::generate(dims, [&](Dims i) {
    double result = running == Running::sum ? 0 : 1;
    const std::int64_t end = i[axis] + (include_initial ? 0 : 1);
    for (i[axis] = 0; i[axis] < end; ++i[axis]) {
      result = running == Running::sum ? result + x.at(i) : result * x.at(i);
    }
    return result;
  });
}

Case running_case(std::string name, Running running, const Input& input, int axis,
                  CumulativeOptions options = {}, std::optional<DType> dtype = {}) {
  const auto function = running == Running::sum ? cumulative_sum : cumulative_prod;
  const int from_front = axis < 0 ? axis + static_cast<int>(input.dims.size()) : axis;
  return {std::move(name),
          {input},
          [=](const Tensors& x) { return function(x[0], axis, options); },
          [=](const References& x) {
            return run_along(running, x[0], from_front, options.include_initial);
          },
          dtype};
}

const CumulativeOptions initial = {.include_initial = true};

const Rows rows = {
    running_case("cumulative_sum", Running::sum, {{3, 9}}, -1),
    running_case("cumulative_sum_of_wide_rows", Running::sum, {{2, 3, 515}}, 1, initial),
    running_case("cumulative_sum_of_nothing", Running::sum, {{2, 0}}, 1, initial),
    running_case("cumulative_sum_of_bools", Running::sum, {{9}, 0, 2, DType::boolean}, 0, {},
                 DType::int64),
    running_case("cumulative_sum_of_bytes", Running::sum, {{9}, 99, 256, DType::uint8}, 0, {},
                 DType::uint64),
    running_case("cumulative_sum_as_floats", Running::sum, {{9}, -9, 9, DType::int8}, 0,
                 {.dtype = DType::float16}, DType::float16),
    running_case("cumulative_prod", Running::product, {{3, 6}}, -1),
    running_case("cumulative_prod_in_the_middle", Running::product, {{2, 4, 3}}, 1, initial),
    running_case("cumulative_prod_of_one", Running::product, {{1, 3}}, 0),
    running_case("cumulative_prod_of_nothing", Running::product, {{0, 2}}, 0, initial),
    running_case("cumulative_prod_of_integers", Running::product, {{3, 5}, -9, 9, DType::int8}, 1,
                 {}, DType::int64),
    {"cumulative_prod_of_rank_0",
     {{{}}},
     [](const Tensors& x) { return cumulative_prod(x[0], {}, initial); },
     [](const References& x) { return Reference{{2}, {1, x[0].values[0]}}; }},
    {"diff_twice",
     {{{5, 3}}},
     [](const Tensors& x) { return diff(x[0], {.axis = 0, .n = 2}); },
     [](const References& x) {
       return Reference::generate({3, 3}, [&](const Dims& i) {
         return x[0].at({i[0] + 2, i[1]}) - 2 * x[0].at({i[0] + 1, i[1]}) + x[0].at(i);
       });
     }},
    {"diff_with_ends",
     {{{2, 3}}, {{}}, {{2, 2}}},
     [](const Tensors& x) { return diff(x[0], {.prepend = x[1], .append = x[2]}); },
     [](const References& x) {
       const auto joined = [&](std::int64_t row, std::int64_t j) {
         return j == 0 ? x[1].values[0] : x[j < 4 ? 0 : 2].at({row, (j - 1) % 3});
       };
       return Reference::generate(
           {2, 5}, [&](const Dims& i) { return joined(i[0], i[1] + 1) - joined(i[0], i[1]); });
     }},
    {"diff_past_the_end",
     {{{2, 3}}},
     [](const Tensors& x) { return diff(x[0], {.n = 1 << 30}); },
     [](const References&) { return Reference{{2, 0}, {}}; }},
};

}  // namespace
}  // namespace glueball::testing
