#include "glueball/ops/sorting.h"

#include <functional>

#include "glueball/ops/unique.h"
#include "ops/cases.h"

namespace glueball::testing {
namespace {

// The row of `x` that has `place` others before it in its column, when sorted stably.
template <class Before>
std::int64_t row_at(const Reference& x, std::int64_t place, std::int64_t column) {
  for (std::int64_t row = 0;; ++row) {
    std::int64_t earlier = 0;
    for (std::int64_t other = 0; other < x.dims[0]; ++other) {
      const double a = x.at({other, column});
      const double b = x.at({row, column});
      earlier += Before()(a, b) || (a == b && other < row) ? 1 : 0;
    }
    if (earlier == place) {
      return row;
    }
  }
}

template <class Before>
auto first_values(std::int64_t count) {
  return [count](const References& x) {
    return Reference::generate({count, x[0].dims[1]}, [&](const Dims& i) {
      return x[0].at({row_at<Before>(x[0], i[0], i[1]), i[1]});
    });
  };
}

template <class Before>
auto first_positions(std::int64_t count) {
  return [count](const References& x) {
    return Reference::generate({count, x[0].dims[1]}, [&](const Dims& i) {
      return static_cast<double>(row_at<Before>(x[0], i[0], i[1]));
    });
  };
}

const Rows rows = {
    {"sort",
     {{{9, 3}}},
     [](const Tensors& x) { return sort(x[0], {.axis = 0}); },
     first_values<std::less<>>(9)},
    {"sort_empty",
     {{{0, 3}}},
     [](const Tensors& x) { return sort(x[0], {.axis = 0}); },
     first_values<std::less<>>(0)},
    {"argsort_descending_with_ties",
     {{{40, 2}, -3, 3, DType::int16}},
     [](const Tensors& x) { return argsort(x[0], {.axis = -2, .descending = true}); },
     first_positions<std::greater<>>(40),
     DType::int64},
    {"topk_values",
     {{{40, 3}}},
     [](const Tensors& x) { return topk(x[0], 2, {.axis = 0}).values; },
     first_values<std::greater<>>(2)},
    {"topk_smallest_indices",
     {{{12, 3}}},
     [](const Tensors& x) { return topk(x[0], 5, {.axis = 0, .largest = false}).indices; },
     first_positions<std::less<>>(5),
     DType::int64},
    {"searchsorted",
     {{{9}}, {{2, 4}}},
     [](const Tensors& x) { return searchsorted(x[0], x[1], {.sorter = argsort(x[0])}); },
     [](const References& x) {
       return Reference::generate({2, 4}, [&](const Dims& i) {
         return static_cast<double>(
             std::ranges::count_if(x[0].values, [&](double v) { return v < x[1].at(i); }));
       });
     },
     DType::int64},
    {"nonzero",
     {{{2, 3, 4}, -1, 2, DType::int32}},
     [](const Tensors& x) { return nonzero(x[0])[1]; },
     [](const References& x) {
       std::vector<double> found;
       for_each_index(x[0].dims, [&](const Dims& i) {
         if (x[0].at(i) != 0) {
           found.push_back(static_cast<double>(i[1]));
         }
       });
       return Reference{{std::ssize(found)}, found};
     },
     DType::int64},
    {"unique_values",
     {{{3, 4}}},
     [](const Tensors& x) { return unique_values(x[0]); },
     [](const References& x) {
       std::vector<double> values = x[0].values;
       std::sort(values.begin(), values.end());
       values.erase(std::unique(values.begin(), values.end()), values.end());
       return Reference{{std::ssize(values)}, values};
     }},
};

}  // namespace
}  // namespace glueball::testing
