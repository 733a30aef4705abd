#include "glueball/ops/random.h"

#include <nanobind/stl/pair.h>

#include "bindings/define.h"
#include "glueball/ops/sampling.h"

namespace glueball::python {
namespace {

using random::Generator;
using State = std::pair<std::uint64_t, std::uint64_t>;

State state_of(const Generator& generator) {
  const Generator::State state = generator.state();
  return {state.seed, state.draws};
}

void restore(Generator& generator, State state) {
  generator.set_state({.seed = state.first, .draws = state.second});
}

Tensor uniform(const Shape& shape, double low, double high, DType dtype, Generator* generator) {
  return random::uniform(shape, {.low = low, .high = high, .dtype = dtype, .generator = generator});
}

Tensor normal(const Shape& shape, double mean, double stddev, DType dtype, Generator* generator) {
  return random::normal(shape,
                        {.mean = mean, .stddev = stddev, .dtype = dtype, .generator = generator});
}

Tensor integers(const Shape& shape, std::int64_t low, std::int64_t high, DType dtype,
                Generator* generator) {
  return random::integers(shape,
                          {.low = low, .high = high, .dtype = dtype, .generator = generator});
}

Tensor bernoulli(const Shape& shape, double probability, DType dtype, Generator* generator) {
  return random::bernoulli(shape,
                           {.probability = probability, .dtype = dtype, .generator = generator});
}

Tensor categorical(const Tensor& logits, Generator* generator) {
  return random::categorical(logits, {.generator = generator});
}

Tensor shuffled_range(Size count, Generator* generator) {
  return random::permutation(count, {.generator = generator});
}

Tensor shuffled_rows(const Tensor& x, Generator* generator) {
  return random::permutation(x, {.generator = generator});
}

Tensor dropped(const Tensor& x, double rate, Generator* generator) {
  return dropout(x, rate, {.generator = generator});
}

void bind_generator(nb::module_& module) {
  nb::class_<Generator>(module, "Generator",
                        "A seed and a count of draws. Any number of threads may share one.")
      .def(nb::init<std::uint64_t>(), "seed"_a = 0)
      .def_prop_rw("state", state_of, restore,
                   "The seed and the count of draws, which decide all the draws to come.")
      .def("__reduce__", reduce_to_state)
      .def("__getstate__", state_of)
      .def("__setstate__",
           [](Generator& self, State state) { restore(*new (&self) Generator, state); });
  module.def("seed", random::seed, "seed"_a,
             "Restarts the default generator and that of initialisers. A process starts from 0.");
  module.def("default_generator", random::default_generator, nb::rv_policy::reference,
             "The generator of draws that name none.");
  module.def("initializer_generator", random::initializer_generator, nb::rv_policy::reference,
             "The generator for initialisers to draw from, so that they shift no other draw.");
}

}  // namespace

void bind_random(nb::module_& module) {
  nb::module_ inner = module.def_submodule("random", "Random numbers.");
  bind_generator(inner);
  const auto generator = "generator"_a = nb::none();
  const auto shape = "shape"_a = nb::tuple();
  define(inner, "uniform", "Floats spread evenly over `[low, high)`.", uniform, shape,
         "low"_a = 0.0, "high"_a = 1.0, nb::kw_only(), "dtype"_a = "float32", generator);
  define(inner, "normal", "Normally distributed floats.", normal, shape, "mean"_a = 0.0,
         "stddev"_a = 1.0, nb::kw_only(), "dtype"_a = "float32", generator);
  define(inner, "integers", "Integers spread evenly over `[low, high)`.", integers, "shape"_a,
         "low"_a, "high"_a, nb::kw_only(), "dtype"_a = "int64", generator);
  define(inner, "bernoulli", "Ones with the given probability, and zeros elsewhere.", bernoulli,
         shape, "probability"_a = 0.5, nb::kw_only(), "dtype"_a = "bool", generator);
  define(inner, "categorical",
         "For each row along the last axis, a position with the probabilities `softmax(logits)`.",
         categorical, "logits"_a, nb::kw_only(), generator);
  define(inner, "permutation", "The numbers from 0 up to `x`, in a random order.", shuffled_range,
         "x"_a, nb::kw_only(), generator);
  define(inner, "permutation", "The slices of `x` along its first axis, in a random order.",
         shuffled_rows, "x"_a, nb::kw_only(), generator);
  define(module, "dropout",
         "`x` with each element zeroed with the probability `rate`, and the rest scaled up.\n\n"
         "It drops in every mode: the `Dropout` layer is what calls it only in training.",
         dropped, "x"_a, "rate"_a, nb::kw_only(), generator);
}

}  // namespace glueball::python
