#include "glueball/io/chrome_trace.h"

#include <array>
#include <ostream>

#include "glueball/io/file.h"
#include "glueball/io/json.h"

namespace glueball {
namespace {

using io::Json;

Json to_json(const ProfileEvent& event) {
  using Microseconds = std::chrono::duration<double, std::micro>;
  constexpr std::array categories = {"eager", "step", "planning"};
  return Json::Object{{"name", event.name},
                      {"cat", categories[static_cast<std::size_t>(event.kind)]},
                      {"ph", "X"},
                      {"ts", Microseconds(event.start).count()},
                      {"dur", Microseconds(event.duration).count()},
                      {"pid", std::int64_t{1}},
                      {"tid", std::int64_t{event.thread}},
                      {"args", Json::Object{{"block", event.block},
                                            {"inputs", Json::array_of(event.inputs)},
                                            {"outputs", Json::array_of(event.outputs)}}}};
}

}  // namespace

void save_chrome_trace(const Profiler& profiler, const std::string& path) {
  const Json notes = Json::Object{{"dropped_events", profiler.dropped_events()}};
  io::write_file(path, [&](std::ostream& out) {
    // Event by event, because a whole trace as one value would take many times its size.
    out << R"({"otherData":)" << notes.dump() << R"(,"traceEvents":[)";
    const char* separator = "\n";
    for (const ProfileEvent& event : profiler.events()) {
      out << std::exchange(separator, ",\n") << to_json(event).dump();
    }
    out << "\n]}\n";
  });
}

}  // namespace glueball
