#include "glueball/fit/signals.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

namespace glueball::fitting {
namespace {

struct Handling {
  int signal;
  struct sigaction before;
};

std::mutex mutex;
int holders = 0;
std::array<Handling, 2> handlings = {{{SIGINT, {}}, {SIGTERM, {}}}};
std::atomic<pid_t> owner = 0;
std::atomic<int> noted = 0;

void note(int signal);

// A handler that the program has set meanwhile stays.
void hand_back() {
  for (const auto& [signal, before] : handlings) {
    struct sigaction now = {};
    if (sigaction(signal, nullptr, &now) == 0 && now.sa_handler == note) {
      sigaction(signal, &before, nullptr);
    }
  }
}

void note(int signal) {
  hand_back();
  if (getpid() == owner) {
    noted = signal;
  } else {
    std::raise(signal);  // A forked child has no loop that would see the note.
  }
}

}  // namespace

HeldSignals::HeldSignals() {
  const std::lock_guard lock(mutex);
  if (holders++ > 0) {
    return;
  }
  owner = getpid();
  struct sigaction holding = {};
  holding.sa_handler = note;
  holding.sa_flags = SA_RESTART;
  for (auto& [signal, before] : handlings) {
    if (sigaction(signal, nullptr, &before) == 0 && before.sa_handler != SIG_IGN) {
      sigaction(signal, &holding, nullptr);
    }
  }
}

HeldSignals::~HeldSignals() {
  std::unique_lock lock(mutex);
  if (--holders > 0) {
    return;
  }
  hand_back();
  const int signal = noted.exchange(0);
  lock.unlock();
  if (signal != 0) {
    std::raise(signal);
  }
}

bool HeldSignals::pending() const { return noted != 0; }

}  // namespace glueball::fitting
