#include "glueball/engine/profiler.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "glueball/base/fail.h"
#include "glueball/engine/timer.h"

namespace glueball {
namespace engine {

using Clock = std::chrono::steady_clock;

/// What one profiler has seen.
struct Recording {
  std::size_t max_events = 0;
  Clock::time_point origin = Clock::now();
  Clock::time_point started;
  Recording* next_active = nullptr;
  std::int64_t seen = 0;
  std::vector<ProfileEvent> events;
  std::unordered_map<std::string, ProfileRow> rows;

  void add(const ProfileEvent& event, Clock::time_point start) {
    ProfileRow& row = rows.try_emplace(event.name, ProfileRow{event.name}).first->second;
    ++row.calls;
    row.total += event.duration;
    ++seen;
    if (events.size() < max_events) {
      events.emplace_back(event).start = start - origin;
    }
  }
};

namespace {

// Guards the list and every recording. Neither needs destroying, so a profiler may be static.
constinit std::mutex mutex;
constinit Recording* first_active = nullptr;

// The link that points to `recording`, or else the null one that ends the list.
Recording*& link_to(const Recording* recording) {
  Recording** link = &first_active;
  while (*link != nullptr && *link != recording) {
    link = &(*link)->next_active;
  }
  return *link;
}

int thread_number() {
  static std::atomic<int> threads = 0;
  thread_local const int number = ++threads;
  return number;
}

}  // namespace

void run_for_profilers(FunctionRef<void()> work, FunctionRef<ProfileEvent()> describe) {
  const Clock::time_point start = Clock::now();
  work();
  const Clock::time_point end = Clock::now();
  try {
    ProfileEvent event = describe();
    event.thread = thread_number();
    event.duration = end - start;
    const std::lock_guard lock(mutex);
    for (Recording* active = first_active; active != nullptr; active = active->next_active) {
      if (start >= active->started) {
        active->add(event, start);
      }
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // The work may have overwritten its input, so it is the event that must be lost.
  }
}

}  // namespace engine

Profiler::Profiler(ProfilerOptions options) : recording_(std::make_unique<engine::Recording>()) {
  recording_->max_events = options.max_events;
  start();
}

Profiler::~Profiler() { stop(); }

void Profiler::start() {
  const std::lock_guard lock(engine::mutex);
  if (engine::Recording*& link = engine::link_to(recording_.get()); link == nullptr) {
    recording_->started = engine::Clock::now();
    link = recording_.get();
    engine::profiling = true;
  }
}

void Profiler::stop() {
  const std::lock_guard lock(engine::mutex);
  if (engine::Recording*& link = engine::link_to(recording_.get()); link != nullptr) {
    link = std::exchange(recording_->next_active, nullptr);
    engine::profiling = engine::first_active != nullptr;
  }
}

std::vector<ProfileEvent> Profiler::events() const {
  const std::lock_guard lock(engine::mutex);
  return recording_->events;
}

std::int64_t Profiler::dropped_events() const {
  const std::lock_guard lock(engine::mutex);
  return recording_->seen - std::ssize(recording_->events);
}

std::vector<ProfileRow> Profiler::rows() const {
  std::vector<ProfileRow> rows;
  const std::lock_guard lock(engine::mutex);
  for (const auto& [name, row] : recording_->rows) {
    rows.push_back(row);
  }
  std::sort(rows.begin(), rows.end(), [](const ProfileRow& a, const ProfileRow& b) {
    return a.total != b.total ? a.total > b.total : a.name < b.name;
  });
  return rows;
}

std::string Profiler::table() const {
  const std::vector<ProfileRow> sorted = rows();
  std::chrono::nanoseconds whole{};
  for (const ProfileRow& row : sorted) {
    whole += row.total;
  }
  // The name comes last, because that of a fused step can be longer than a line.
  std::string text = "     calls     total ms      mean us   share  name\n";
  for (const ProfileRow& row : sorted) {
    const auto total = static_cast<double>(row.total.count());
    text += fmt::format("{:10} {:12.3f} {:12.2f} {:6.1f}%  {}\n", row.calls, total / 1e6,
                        total / 1e3 / static_cast<double>(row.calls),
                        100 * total / std::max(static_cast<double>(whole.count()), 1.0), row.name);
  }
  return text;
}

}  // namespace glueball
