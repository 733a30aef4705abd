// Runs seeded random programs eagerly and hybridized, on several thread counts, and compares all
// that they can observe. GLUEBALL_PROGRAMS sets how many, and GLUEBALL_FIRST_PROGRAM the first
// seed.

#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>

#include "glueball/glueball.h"
#include "promise/dice.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

/// All that a program observed, in order.
struct Transcript {
  std::vector<std::string> events;
  Tensors tensors;
  int statements = 0;
  int errors = 0;
  int second_gradients = 0;
};

/// What a program throws to leave its regions early.
struct Escape {};

/// A program is its seed: it makes each choice as it goes, so the values that it reads steer it.
class Program {
 public:
  explicit Program(std::uint64_t seed) : seed_(seed), dice_(seed) {
    for (int axes = dice_.below(5); axes > 0; --axes) {
      dims_.push_back(dice_.one_in(40) ? 0 : dice_.among({1, 2, 3, 3, 4, 5, 8}));
    }
    // Now and then large enough for many tiles and several threads.
    if (dice_.one_in(25)) {
      dims_ = dice_.among<Dims>({{150, 129}, {5, 16, 17, 15}, {700, 32}, {3, 40, 160}});
    }
    state_ = {sample(dims_, 1), sample(dims_, 2, dice_.dtype())};
  }

  Transcript run() && {
    random::seed(seed_);
    for (int call = 0; call < 3; ++call) {
      dice_ = Dice(seed_ + 1);
      call_once(call);
    }
    keep(state_);
    log("draws " + std::to_string(random::default_generator().state().draws));
    return std::move(transcript_);
  }

 private:
  void log(std::string event) { transcript_.events.push_back(std::move(event)); }

  void keep(const Tensors& tensors) {
    for (const Tensor& tensor : tensors) {
      transcript_.tensors.push_back(detach(tensor));
    }
  }

  // The inputs differ from call to call, and may be one tensor or overlapping parts of one.
  void make_inputs(int call) {
    const DType dtype = dice_.dtype();
    const Tensor both =
        astype(stack({sample(dims_, 10 + call), sample(dims_, 20 + call)}) * 3, dtype);
    const Tensor shifted = flatten(both)[Slice(1, 1 + product(dims_))];
    const Dims suffix(dims_.begin() + dice_.below(std::ssize(dims_) + 1), dims_.end());
    dice_.variables = std::exchange(state_, {});
    dice_.variables.push_back(sample(suffix, 30 + call, dice_.dtype()));
    dice_.variables.push_back(dice_.one_in(2) ? both[0] : contiguous(both[0]));
    dice_.variables.push_back(
        dice_.among({both[1], dice_.variables.back(), reshape(shifted, dims_), both[0] + 1}));
    leaves_.clear();
    for (Tensor& input : dice_.variables) {
      if (is_floating(input.dtype()) && dice_.one_in(2)) {
        attach_grad(input);
        leaves_.push_back(input);
      }
    }
  }

  void call_once(int call) {
    make_inputs(call);
    const auto scope = dice_.one_in(4) ? autograd::pause() : autograd::record();
    const hybrid::Region whole_step(dice_.one_in(2));
    region(2 + dice_.below(22), 0);
    attempt([&] { differentiate(); });
    state_ = {detach(dice_.variables[0]), detach(dice_.variables[1])};
    keep({dice_.variables.back(), dice_.variable()});
    dice_.variables.clear();
  }

  void region(int statements, int depth) {
    try {
      const hybrid::Region region;
      for (int i = 0; i < statements; ++i) {
        attempt([&] { statement(depth); });
      }
    } catch (const Escape&) {
      log("escaped");
      if (depth > 0 && dice_.one_in(2)) {
        throw;
      }
    }
  }

  void attempt(FunctionRef<void()> action) {
    const int line = transcript_.statements++;
    try {
      action();
    } catch (const Error& error) {
      ++transcript_.errors;
      log(std::to_string(line) + " " + typeid(error).name() + ": " + error.what());
    }
  }

  void statement(int depth) {
    const int kind = dice_.below(100);
    if (kind < 76) {
      define(random_expression(dice_));
    } else if (kind < 91) {
      random_update(dice_);
    } else if (kind < 95) {
      const bool positive = (sum(dice_.variable()) > 0).item<bool>();
      log(positive ? "then" : "else");
      define(positive ? dice_.variable() + 1 : dice_.variable() * -2.0);
    } else if (kind < 99 && depth < 3) {
      region(1 + dice_.below(5), depth + 1);
    } else {
      throw Escape();
    }
  }

  // Variables are dropped as the program goes, or nothing would be an intermediate.
  void define(Tensor value) {
    if (value.size() > 100'000 || value.rank() > 5) {
      return;
    }
    if (dice_.variables.size() > 4 && !dice_.one_in(3)) {
      dice_.variables.erase(dice_.variables.end() - 1 - dice_.below(3));
    }
    dice_.variables.push_back(std::move(value));
  }

  void differentiate() {
    Tensors heads;
    for (const Tensor& x : {dice_.variables.back(), dice_.variable()}) {
      if (x.edge().node) {
        heads.push_back(x);
      }
    }
    if (heads.empty()) {
      return;
    }
    if (dice_.one_in(3)) {
      backward(heads);
      for (const Tensor& leaf : leaves_) {
        keep(grad_of(leaf).defined() ? Tensors{grad_of(leaf)} : Tensors());
      }
      return;
    }
    const Tensors first = autograd::grad(heads, leaves_, {.create_graph = true});
    keep(first);
    keep(autograd::grad(first, leaves_, {.head_grads = leaves_}));
    ++transcript_.second_gradients;
  }

  std::uint64_t seed_;
  Dice dice_;
  Dims dims_;
  Tensors state_;
  Tensors leaves_;
  Transcript transcript_;
};

Transcript run(std::uint64_t seed, bool hybridized, int threads) {
  std::optional<hybrid::ForceEager> eager;
  if (!hybridized) {
    eager.emplace();
  }
  set_num_threads(threads);
  return Program(seed).run();
}

std::int64_t setting(const char* name, std::int64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoll(text) : otherwise;
}

TEST(RandomPrograms, ObserveTheSameInEveryModeAndOnEveryThreadCount) {
  const std::int64_t first = setting("GLUEBALL_FIRST_PROGRAM", 0);
  const std::int64_t count = setting("GLUEBALL_PROGRAMS", 1500);
  std::int64_t statements = 0;
  std::int64_t errors = 0;
  std::int64_t second_gradients = 0;
  for (std::int64_t seed = first; seed < first + count; ++seed) {
    SCOPED_TRACE("program " + std::to_string(seed));
    const Transcript expected = run(seed, false, 1);
    const int threads = 2 + static_cast<int>(seed % 2);
    for (const Transcript& found :
         {run(seed, true, 1), run(seed, true, threads), run(seed, false, threads)}) {
      ASSERT_EQ(found.events, expected.events);
      ASSERT_TRUE(same_bits(found.tensors, expected.tensors));
    }
    statements += expected.statements;
    errors += expected.errors;
    second_gradients += expected.second_gradients;
  }
  std::cout << count << " programs ran " << statements << " statements, of which " << errors
            << " raised, and took " << second_gradients << " second gradients\n";
  // Programs that mostly raised, or never reached a gradient, would agree for no good reason.
  EXPECT_LT(errors, statements / 4);
  EXPECT_GT(second_gradients, count / 2);
}

}  // namespace
}  // namespace glueball::testing
