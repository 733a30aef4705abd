#include "glueball/engine/profiler.h"

#include <gtest/gtest.h>

#include <map>
#include <set>
#include <thread>

#include "glueball/engine/thread_state.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

using Calls = std::map<std::string, std::int64_t>;
using Strings = std::vector<std::string>;

Calls calls_of(const Profiler& profiler) {
  Calls calls;
  for (const ProfileRow& row : profiler.rows()) {
    calls[row.name] = row.calls;
  }
  return calls;
}

class Profiling : public ::testing::Test {
 protected:
  Tensor layer() const {
    const engine::Scope outer = {"encoder", nullptr};
    const engine::Scope inner = {"0", &outer};
    const engine::Override in_block(engine::thread_state.scope, &inner);
    return relu(matmul(x, transpose(weight)) + bias);
  }

  Tensor x = sample({13, 3}, 1);
  Tensor weight = sample({5, 3}, 2);
  Tensor bias = sample({5}, 3);
};

TEST_F(Profiling, CountsEachEagerOperatorAndNoView) {
  const Profiler profiler;
  relu(layer());
  EXPECT_EQ(calls_of(profiler), (Calls{{"matmul", 1}, {"add", 1}, {"relu", 2}}));
  const std::vector<ProfileEvent> events = profiler.events();
  ASSERT_EQ(events.size(), 4U);
  EXPECT_EQ(events[0].inputs, (Strings{"float32 (13, 3)", "float32 (3, 5)"}));
  EXPECT_EQ(events[0].outputs, Strings{"float32 (13, 5)"});
  EXPECT_EQ(events[0].block, "encoder.0");
  EXPECT_EQ(events[3].block, "");
}

TEST_F(Profiling, AFusedStepHasItsOperatorsNamesAndTheBlockThatCalledThem) {
  const Tensor expected = layer();
  const Profiler profiler;
  const std::int64_t plans_before = hybrid::statistics().plans_made;
  const auto fused = hybridize([&] { return layer(); });
  const Tensors results = {fused(), fused()};
  Calls calls = calls_of(profiler);
  EXPECT_EQ(calls["planning"], hybrid::statistics().plans_made - plans_before);
  calls.erase("planning");
  EXPECT_EQ(calls, (Calls{{"matmul+add+relu", 2}}));
  const ProfileEvent step = profiler.events().back();
  EXPECT_EQ(step.kind, ProfileEvent::Kind::step);
  EXPECT_EQ(step.block, "encoder.0");
  EXPECT_EQ(step.inputs, (Strings{"float32 (13, 3)", "float32 (3, 5)", "float32 (5,)"}));
  EXPECT_EQ(step.outputs, Strings{"float32 (13, 5)"});
  EXPECT_TRUE(same_bits(results, {expected, expected}));
}

TEST_F(Profiling, EachProfilerSeesOnlyWhatRunsWhileItIsActive) {
  Profiler first;
  relu(x);
  const Profiler second;
  first.start();
  sigmoid(x);
  first.stop();
  first.stop();
  negative(x);
  {
    const Profiler gone;
  }
  first.start();
  relu(x);
  EXPECT_EQ(calls_of(first), (Calls{{"relu", 2}, {"sigmoid", 1}}));
  EXPECT_EQ(calls_of(second), (Calls{{"relu", 1}, {"sigmoid", 1}, {"negative", 1}}));
}

TEST_F(Profiling, SeesEveryThreadWhileOtherProfilersComeAndGo) {
  const Profiler profiler;
  std::array<std::thread, 4> threads;
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 200; ++i) {
        const Profiler brief;
        relu(x);
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  EXPECT_EQ(calls_of(profiler), (Calls{{"relu", 800}}));
  std::set<int> numbers;
  for (const ProfileEvent& event : profiler.events()) {
    numbers.insert(event.thread);
  }
  EXPECT_EQ(numbers.size(), threads.size());
}

TEST_F(Profiling, EventsPastTheLimitStillCount) {
  const Profiler profiler({.max_events = 1});
  relu(relu(relu(x)));
  EXPECT_EQ(profiler.events().size(), 1U);
  EXPECT_EQ(profiler.dropped_events(), 2);
  EXPECT_EQ(calls_of(profiler), (Calls{{"relu", 3}}));
}

TEST_F(Profiling, TheTableHasALineForEachRowInTheirOrder) {
  const Profiler profiler;
  sigmoid(sigmoid(x));
  EXPECT_TRUE(mentions(profiler.table(), {"calls", "name\n         2 ", " 100.0%  sigmoid\n"}));
  layer();
  const std::string table = profiler.table();
  std::size_t line = 0;
  auto greatest = std::chrono::nanoseconds::max();
  for (const ProfileRow& row : profiler.rows()) {
    EXPECT_LE(row.total, greatest);
    greatest = row.total;
    line = table.find("%  " + row.name + "\n", line);
    ASSERT_NE(line, std::string::npos) << table;
  }
}

}  // namespace
}  // namespace glueball::testing
