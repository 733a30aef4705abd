#include "glueball/io/chrome_trace.h"

#include <gtest/gtest.h>

#include "glueball/engine/thread_state.h"
#include "glueball/io/json.h"
#include "glueball/ops/activation.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

io::Json trace_of(const Profiler& profiler) {
  const TemporaryFolder folder;
  save_chrome_trace(profiler, folder / "trace.json");
  return io::Json::parse(read_bytes(folder / "trace.json"));
}

TEST(ChromeTrace, HoldsCompleteEventsWithShapesAndEscapedNames) {
  const Tensor x = sample({2, 3}, 1);
  const engine::Scope scope = {"a\"b\\c\n\x01é", nullptr};
  const engine::Override in_block(engine::thread_state.scope, &scope);
  const Profiler profiler({.max_events = 2});
  relu(sigmoid(relu(x)));
  const io::Json trace = trace_of(profiler);
  EXPECT_EQ(trace.at("otherData").at("dropped_events").integer(), 1);
  ASSERT_EQ(trace.at("traceEvents").array().size(), 2U);
  const io::Json& event = trace.at("traceEvents").array()[1];
  EXPECT_EQ(event.at("name").string(), "sigmoid");
  EXPECT_EQ(event.at("cat").string(), "eager");
  EXPECT_EQ(event.at("ph").string(), "X");
  EXPECT_EQ(event.at("tid").integer(), profiler.events()[1].thread);
  EXPECT_EQ(event.at("dur").number(),
            static_cast<double>(profiler.events()[1].duration.count()) / 1000);
  EXPECT_EQ(event.at("args").at("block").string(), scope.name);
  EXPECT_EQ(event.at("args").at("inputs").dump(), "[\"float32 (2, 3)\"]");
}

TEST(ChromeTrace, IsValidWithNoEvents) {
  EXPECT_TRUE(trace_of(Profiler()).at("traceEvents").array().empty());
}

TEST(ChromeTrace, AMissingFolderRaises) {
  const TemporaryFolder folder;
  EXPECT_TRUE(
      raises<FileError>([&] { save_chrome_trace(Profiler(), folder / "no/t.json"); }, {"t.json"}));
}

}  // namespace
}  // namespace glueball::testing
