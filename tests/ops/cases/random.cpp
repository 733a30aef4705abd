#include "glueball/ops/random.h"

#include <cmath>

#include "ops/cases.h"
#include "support/philox.h"

namespace glueball::testing {
namespace {

const Dims dims = {2, 5, 7};

// The words of the draw that a row has just made.
PhiloxStream last_draw() {
  const random::Generator::State state = random::default_generator().state();
  return {state.seed, state.draws - 1};
}

auto each_element(double (*element)(const PhiloxStream&, std::int64_t)) {
  return [element](const References& /*inputs*/) {
    std::int64_t i = 0;
    return Reference::generate(dims, [&](const Dims&) { return element(last_draw(), i++); });
  };
}

const Rows rows = {
    {"uniform",
     {},
     [](const Tensors&) { return random::uniform(dims, {.low = -3, .high = 5}); },
     each_element([](const PhiloxStream& s, std::int64_t i) { return 8.0 * s.unit<float>(i) - 3; }),
     DType::float32},
    {"normal",
     {},
     [](const Tensors&) {
       return random::normal(dims, {.mean = 1, .stddev = 2, .dtype = DType::float64});
     },
     each_element(
         [](const PhiloxStream& s, std::int64_t i) { return 1 + 2 * s.normal<double>(i); }),
     DType::float64},
    {"bernoulli",
     {},
     [](const Tensors&) { return random::bernoulli(dims, {.probability = 0.3}); },
     each_element(
         [](const PhiloxStream& s, std::int64_t i) -> double { return s.unit<double>(i) < 0.3; }),
     DType::boolean},
    {"integers",
     {},
     [](const Tensors&) {
       return random::integers(dims, {.low = -4, .high = 7, .dtype = DType::int8});
     },
     each_element([](const PhiloxStream& s, std::int64_t i) {
       return std::floor(11 * s.unit<double>(2 * i + 1)) - 4;
     }),
     DType::int8},
    {"dropout",
     {{dims}},
     [](const Tensors& x) { return dropout(x[0], 0.25); },
     [](const References& x) {
       Reference result = x[0];
       for (std::size_t i = 0; i < result.values.size(); ++i) {
         result.values[i] *= last_draw().unit<float>(i) < 0.25 ? 0 : 1 / 0.75;
       }
       return result;
     }},
};

}  // namespace
}  // namespace glueball::testing
