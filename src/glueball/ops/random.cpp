#include "glueball/ops/random.h"

#include <cmath>
#include <limits>

#include "glueball/engine/pretence.h"
#include "glueball/engine/thread_state.h"
#include "glueball/kernels/random.h"
#include "glueball/ops/definition.h"
#include "glueball/ops/dtypes.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/private_draws.h"
#include "glueball/ops/random_stream.h"
#include "glueball/ops/registry.h"

namespace glueball {
namespace {

using random::Generator;

// Initialisers use the half of a seed's draws that the default generator will never reach.
constexpr std::uint64_t first_initializer_draw = std::uint64_t{1} << 63;
// The other half is cut into streams of this many draws.
constexpr std::uint64_t stream_length = std::uint64_t{1} << 44;

constinit std::atomic<std::uint64_t> stream_start = 0;

constinit thread_local Generator* private_generator = nullptr;

/// The default generator, or the copy that stands in for it on this thread.
Generator& threads_default() {
  return private_generator != nullptr ? *private_generator : random::default_generator();
}

/// Advances the default generator, and gives its state from before as a key.
struct NextKey {
  static constexpr auto name = "next_random_key";
  static constexpr int inputs = 0;
  static constexpr Traits traits = {.on_host = true};
  static void infer(Call& call) { call.output(DType::uint64, {2}); }
  static void run(const KernelArguments& arguments) {
    const Generator::State state = threads_default().advance();
    arguments.outputs[0].data<std::uint64_t>()[0] = state.seed;
    arguments.outputs[0].data<std::uint64_t>()[1] = state.draws;
  }
};

// The key is an operand and not an attribute, so that one plan serves every draw.
Tensor next_key(Generator* generator) {
  if (generator == nullptr || generator == &random::default_generator()) {
    return engine::apply(NextKey{});
  }
  if (engine::Tracer* tracer = engine::thread_state.tracer) {
    tracer->on_untraceable("a draw from a generator other than the default");
  }
  const Generator::State state = engine::rehearsing ? generator->state() : generator->advance();
  return asarray({state.seed, state.draws});
}

void require_key(Call& call) {
  if (call.input(0).dtype != DType::uint64 || call.input(0).dims != Dims{2}) {
    fail("{}: the key must be uint64 (2,), not {}", call.name(), to_string(call.input(0)));
  }
  call.require(0, Order::row_major);
}

kernels::RandomKey key_of(const KernelArguments& arguments) {
  const auto* words = arguments.inputs[0].data<const std::uint64_t>();
  return {.seed = words[0], .draw = words[1]};
}

template <auto fill>
struct DrawingFloats {
  static constexpr int inputs = 1;
  Shape shape;
  DType dtype = DType::float32;
  void fields(auto& field) {
    field("shape", shape);
    field("dtype", dtype);
  }
  void infer(Call& call) const {
    if (dtype != DType::float32 && dtype != DType::float64) {
      fail<TypeError>("{}: draws floats, not {}", call.name(), dtype);
    }
    require_key(call);
    call.output(dtype, shape.dims());
  }
  void run(const KernelArguments& a) const {
    fill(key_of(a), dtype, a.outputs[0].layout->count(), a.outputs[0].bytes);
  }
};

struct Uniform : DrawingFloats<kernels::fill_uniform> {
  static constexpr auto name = "random_uniform";
};

struct Normal : DrawingFloats<kernels::fill_normal> {
  static constexpr auto name = "random_normal";
};

/// A float32 `Uniform` in the shape of input 1, and channels-last if that is.
struct UniformLike {
  static constexpr auto name = "random_uniform_like";
  static constexpr int inputs = 2;
  static constexpr Traits traits = {.keeps_half = true, .stops_gradient = true};
  static void infer(Call& call) {
    require_key(call);
    const Layout& model = call.input(1);
    call.output(DType::float32, model.dims,
                model.is_dense(Order::channels_last) ? Order::channels_last : Order::row_major);
  }
  static void run(const KernelArguments& a) {
    const Layout& out = *a.outputs[0].layout;
    if (out.is_dense(Order::row_major)) {
      kernels::fill_uniform(key_of(a), DType::float32, out.count(), a.outputs[0].bytes);
      return;
    }
    const kernels::Planes planes = {out.dims[0], out.dims[1],
                                    out.count() / (out.dims[0] * out.dims[1])};
    kernels::fill_uniform_channels_last(key_of(a), planes, a.outputs[0].data<float>());
  }
};

struct Integers {
  static constexpr auto name = "random_integers";
  static constexpr int inputs = 1;
  Shape shape;
  std::int64_t low = 0;
  std::int64_t high = 1;
  void fields(auto& field) {
    field("shape", shape);
    field("low", low);
    field("high", high);
  }
  void infer(Call& call) const {
    if (low >= high) {
      fail("{}: there is no integer in [{}, {})", name, low, high);
    }
    require_key(call);
    call.output(DType::int64, shape.dims());
  }
  void run(const KernelArguments& a) const {
    kernels::fill_integers(key_of(a), low, high, a.outputs[0].layout->count(),
                           a.outputs[0].data<std::int64_t>());
  }
};

// A draw in the dtype that `dtype` is computed in.
template <class Definition>
Tensor draw_floats(const Shape& shape, DType dtype, Generator* generator) {
  return engine::apply(Definition{{shape, compute_dtype(dtype)}}, next_key(generator));
}

bool holds_integer(DType dtype, std::int64_t value) {
  const std::int64_t value_bits = 8 * size_of(dtype) - (is_unsigned(dtype) ? 0 : 1);
  const std::int64_t excess = value >> std::min<std::int64_t>(value_bits, 63);
  return excess == 0 || (excess == -1 && !is_unsigned(dtype));
}

void check_probability(std::string_view who, std::string_view what, double value) {
  if (!(value >= 0 && value <= 1)) {
    fail("{}: the {} must be from 0 to 1, not {}", who, what, value);
  }
}

}  // namespace

namespace random {

Generator::State Generator::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void Generator::set_state(State state) {
  if (engine::Tracer* tracer = engine::thread_state.tracer) {
    tracer->on_untraceable("a change of a generator's state");
  }
  const std::lock_guard lock(mutex_);
  state_ = state;
}

Generator::State Generator::advance() {
  const std::lock_guard lock(mutex_);
  return {.seed = state_.seed, .draws = state_.draws++};
}

Generator& default_generator() {
  static Generator generator;
  return generator;
}

Generator& initializer_generator() {
  static Generator generator(Generator::State{.draws = first_initializer_draw});
  return generator;
}

PrivateDraws::PrivateDraws() : PrivateDraws(threads_default().state()) {}

PrivateDraws::PrivateDraws(Generator::State state)
    : copy_(state), drawing_(private_generator, &copy_) {}

void use_stream(int stream) {
  stream_start = stream * stream_length;
  const auto [seed, draws] = default_generator().state();
  default_generator().set_state({.seed = seed, .draws = stream_start + draws % stream_length});
}

void seed(std::uint64_t seed) {
  if (engine::Tracer* tracer = engine::thread_state.tracer) {
    tracer->on_untraceable("random::seed");
  }
  threads_default().set_state({.seed = seed, .draws = stream_start});
  initializer_generator().set_state({.seed = seed, .draws = first_initializer_draw});
}

Tensor uniform(const Shape& shape, const UniformOptions& options) {
  const auto& [low, high, dtype, generator] = options;
  if (!(low <= high && std::max(-low, high) <= finfo(dtype).max &&
        high - low <= finfo(compute_dtype(dtype)).max)) {
    fail("uniform: [{}, {}) is not a range of finite width in {}", low, high, dtype);
  }
  Tensor unit = draw_floats<Uniform>(shape, dtype, generator);
  if (low == 0 && high == 1 && !is_half(dtype)) {
    return unit;
  }
  // What rounds up to `high` goes to `low`, which has only half of its share until then.
  const Tensor rounded = narrow(unit * (high - low) + low, dtype);
  return where(rounded < high, rounded, low);
}

Tensor normal(const Shape& shape, const NormalOptions& options) {
  const auto& [mean, stddev, dtype, generator] = options;
  if (!(std::isfinite(mean) && std::isfinite(stddev) && stddev >= 0)) {
    fail("normal: needs a finite mean and a finite stddev of at least 0, not {} and {}", mean,
         stddev);
  }
  const Tensor standard = draw_floats<Normal>(shape, dtype, generator);
  return narrow(mean == 0 && stddev == 1 ? standard : standard * stddev + mean, dtype);
}

// Float32 would round a tiny probability up to 2^-24.
Tensor bernoulli(const Shape& shape, const BernoulliOptions& options) {
  check_probability("bernoulli", "probability", options.probability);
  const Tensor unit = draw_floats<Uniform>(shape, DType::float64, options.generator);
  return astype(unit < options.probability, options.dtype);
}

Tensor integers(const Shape& shape, const IntegersOptions& options) {
  const auto& [low, high, dtype, generator] = options;
  if (!is_integer(dtype)) {
    fail<TypeError>("integers: draws integers, not {}", dtype);
  }
  if (low < high && !(holds_integer(dtype, low) && holds_integer(dtype, high - 1))) {
    fail("integers: [{}, {}) does not fit in {}", low, high, dtype);
  }
  return astype(engine::apply(Integers{shape, low, high}, next_key(generator)), dtype);
}

}  // namespace random

Tensor dropout(const Tensor& x, double rate, DropoutOptions options) {
  check_probability("dropout", "rate", rate);
  if (!is_floating(x.dtype())) {
    fail<TypeError>("dropout: is not defined for {}; cast the input with astype", x.dtype());
  }
  const Tensor kept = engine::apply(UniformLike{}, next_key(options.generator), x) >= rate;
  return where(kept, x * (rate < 1 ? 1 / (1 - rate) : 0), 0);
}

engine::OpList random_ops() {
  return engine::op_list<NextKey, Uniform, UniformLike, Normal, Integers>;
}

}  // namespace glueball
