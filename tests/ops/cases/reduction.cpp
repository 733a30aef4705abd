#include "glueball/ops/reduction.h"

#include <cmath>
#include <numeric>

#include "glueball/ops/softmax.h"
#include "ops/cases.h"

namespace glueball::testing {
namespace {

using Values = std::vector<double>;
using Summary = double (*)(const Values&);

// `summary` of the elements of `x` along `axes`, taken in row-major order.
Reference summarise(const Reference& x, const Dims& axes, bool keepdims, Summary summary) {
  Dims kept = x.dims;
  Dims along(x.dims.size(), 1);
  for (const std::int64_t axis : axes) {
    const std::size_t index = axis < 0 ? axis + kept.size() : axis;
    along[index] = std::exchange(kept[index], -1);
  }
  Dims dropped;
  for (std::int64_t& size : kept) {
    if (size >= 0) {
      dropped.push_back(size);
    }
    size = std::abs(size);
  }
  Reference result = Reference::generate(kept, [&](const Dims& start) {
    const Reference group = Reference::generate(along, [&](Dims index) {
      std::transform(index.begin(), index.end(), start.begin(), index.begin(), std::plus());
      return x.at(index);
    });
    return summary(group.values);
  });
  return {keepdims ? kept : dropped, std::move(result.values)};
}

double total(const Values& v) { return std::accumulate(v.begin(), v.end(), 0.0); }
double product_of(const Values& v) {
  return std::accumulate(v.begin(), v.end(), 1.0, std::multiplies());
}
double average(const Values& v) { return total(v) / v.size(); }
double largest(const Values& v) { return *std::ranges::max_element(v); }
double smallest(const Values& v) { return *std::ranges::min_element(v); }
double first_largest(const Values& v) { return std::ranges::max_element(v) - v.begin(); }
double first_smallest(const Values& v) { return std::ranges::min_element(v) - v.begin(); }
double has_nonzero(const Values& v) { return std::ranges::count(v, 0.0) < std::ssize(v); }
double has_no_zero(const Values& v) { return std::ranges::count(v, 0.0) == 0; }

double log_of_exponentials(const Values& v) {
  long double sum = 0;
  for (const long double value : v) {
    sum += std::exp(value);
  }
  return std::log(sum);
}

template <int correction>
double variance(const Values& v) {
  double sum = 0;
  for (const double value : v) {
    sum += (value - average(v)) * (value - average(v));
  }
  return sum / (v.size() - correction);
}

double deviation(const Values& v) { return std::sqrt(variance<0>(v)); }

Tensor unbiased(const Tensor& x, const Axes& axes, VarianceOptions options) {
  return var(x, axes, {.correction = 1, .keepdims = options.keepdims});
}

struct Along {
  Dims axes;
  bool keepdims = false;
};

template <class Options>
Case row(std::string name, Tensor (*function)(const Tensor&, const Axes&, Options), Summary summary,
         const Input& input, const Along& along, std::optional<DType> dtype = {}) {
  return {
      std::move(name),
      {input},
      [=](const Tensors& x) { return function(x[0], along.axes, {.keepdims = along.keepdims}); },
      [=](const References& x) { return summarise(x[0], along.axes, along.keepdims, summary); },
      dtype};
}

Case softmax_row(std::string name, bool logarithm, const Input& input, int axis) {
  return {std::move(name),
          {input},
          [=](const Tensors& x) { return (logarithm ? log_softmax : softmax)(x[0], axis); },
          [=](const References& x) {
            const Reference logs = summarise(x[0], {axis}, true, log_of_exponentials);
            return Reference::generate(x[0].dims, [&](const Dims& i) {
              return logarithm ? x[0].at(i) - logs.at(i) : std::exp(x[0].at(i) - logs.at(i));
            });
          }};
}

const Input box = {{3, 4, 5, 2}};

const Rows rows = {
    row("sum_last", sum, total, {{3, 37}}, {{-1}}),
    row("sum_first", sum, total, {{21, 19}}, {{0}, true}),
    row("sum_channels", sum, total, box, {{3, 0, 2}}),
    row("sum_apart", sum, total, box, {{0, 2}, true}),
    row("sum_everything", sum, total, box, {{0, 1, 2, 3}}),
    row("sum_nothing", sum, total, box, {}),
    row("sum_rank_0", sum, total, {}, {}),
    row("sum_of_empty_axis", sum, total, {{2, 0, 3}}, {{1}}),
    row("sum_to_empty", sum, total, {{2, 0, 3}}, {{2}}),
    row("sum_int8", sum, total, {{3, 50}, -128, 128, DType::int8}, {{1}}, DType::int64),
    row("sum_uint8", sum, total, {{9, 5}, 0, 256, DType::uint8}, {{0}}, DType::uint64),
    row("sum_bool", sum, total, {{9, 5}, 0, 2, DType::boolean}, {{0, 1}}, DType::int64),
    {"sum_to",
     {box},
     [](const Tensors& x) { return sum_to(x[0], {4, 1, 2}); },
     [](const References& x) {
       return Reference{{4, 1, 2}, summarise(x[0], {0, 2}, false, total).values};
     }},
    row("prod", prod, product_of, box, {{0, 3}}),
    row("prod_of_empty_axis", prod, product_of, {{0, 3}}, {{0}}),
    row("prod_int16", prod, product_of, {{3, 6}, -90, 90, DType::int16}, {{1}}, DType::int64),
    row("mean", mean, average, box, {{2, 3}}),
    row("mean_kept", mean, average, box, {{1}, true}),
    row("mean_int32", mean, average, {{4, 7}, -9, 9, DType::int32}, {{1}}, DType::float32),
    row("var", var, variance<0>, box, {{0, 2}}),
    row("var_unbiased", unbiased, variance<1>, box, {{1}, true}),
    row("stddev", stddev, deviation, box, {{-2}}),
    row("logsumexp", logsumexp, log_of_exponentials, box, {{1, 3}}),
    row("logsumexp_large", logsumexp, log_of_exponentials, {{3, 9}, 95, 99}, {{1}, true}),
    row("max", max, largest, box, {{1, 2}}),
    row("min", min, smallest, box, {{0}, true}),
    row("max_int16", max, largest, {{4, 7}, -900, -1, DType::int16}, {{1}}, DType::int16),
    row("min_uint32", min, smallest, {{4, 7}, 1, 4e9, DType::uint32}, {{0}}, DType::uint32),
    row("argmax", argmax, first_largest, box, {{1}}, DType::int64),
    row("argmin_flat", argmin, first_smallest, box, {{0, 1, 2, 3}}, DType::int64),
    row("argmax_ties", argmax, first_largest, {{6, 9}, 0, 3, DType::int8}, {{1}}, DType::int64),
    row("any", any, has_nonzero, {{20, 2}, 0, 2, DType::int32}, {{1}}, DType::boolean),
    row("all", all, has_no_zero, {{2, 20}, 0, 2, DType::boolean}, {{0}}, DType::boolean),
    row("any_of_empty_axis", any, has_nonzero, {{2, 0}}, {{1}}, DType::boolean),
    row("all_of_empty_axis", all, has_no_zero, {{2, 0}}, {{1}}, DType::boolean),
    softmax_row("softmax", false, {{3, 21}}, -1),
    softmax_row("softmax_channels", false, box, 1),
    softmax_row("softmax_large", false, {{4, 3}, 95, 99}, 0),
    softmax_row("softmax_of_several_blocks", false, {{2, 1100}, -9, 9}, 1),
    softmax_row("softmax_empty", false, {{3, 0}}, 1),
    softmax_row("log_softmax", true, {{3, 10}}, -1),
    softmax_row("log_softmax_underflowing", true, {{5, 3}, -90, 90}, 0),
};

}  // namespace
}  // namespace glueball::testing
