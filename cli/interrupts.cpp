#include "cli/interrupts.h"

#include <atomic>
#include <csignal>

namespace glueball::cli {
namespace {

std::atomic<int> pending = 0;

/// Holds one signal back until the end of the scope. A mask would cover only this thread.
class Held {
 public:
  explicit Held(int signal)
      : signal_(signal), before_(std::signal(signal, [](int caught) { pending = caught; })) {}
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() {
    std::signal(signal_, before_);
    if (pending == signal_) {
      std::raise(pending.exchange(0));
    }
  }

 private:
  int signal_;
  void (*before_)(int);
};

}  // namespace

void without_interruption(FunctionRef<void()> write) {
  const Held interrupt(SIGINT);
  const Held termination(SIGTERM);
  const Held hangup(SIGHUP);
  write();
}

}  // namespace glueball::cli
