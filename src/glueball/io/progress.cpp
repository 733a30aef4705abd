#include "glueball/io/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

namespace glueball {
namespace {

constexpr std::int64_t bar_width = 24;

// Wrapping is off meanwhile, as a carriage return cannot undo a line that has wrapped.
void draw(std::FILE* terminal, const std::string& line) {
  std::fprintf(terminal, "\r\033[?7l%s\033[K\033[?7h", line.c_str());
  std::fflush(terminal);
}

}  // namespace

ProgressBar::ProgressBar(std::string title, std::int64_t total, std::FILE* stream)
    : title_(std::move(title)),
      total_(total),
      terminal_(isatty(fileno(stream)) != 0 ? stream : nullptr) {}

ProgressBar::~ProgressBar() {
  if (terminal_ != nullptr) {
    draw(terminal_, "");
  }
}

void ProgressBar::skip(std::int64_t steps) {
  done_ += steps;
  skipped_ += steps;
}

void ProgressBar::advance(const std::string& status) {
  total_ = std::max(total_, ++done_);
  const Clock::time_point now = Clock::now();
  if (terminal_ == nullptr || now < next_drawing_) {
    return;
  }
  next_drawing_ = now + std::chrono::milliseconds(100);
  const std::chrono::duration<double> left =
      (now - started_) * (total_ - done_) / (done_ - skipped_);
  draw(terminal_, fmt::format("{} [{:<{}}] {}/{}, {:.0f} s left  {}", title_,
                              std::string(bar_width * done_ / total_, '#'), bar_width, done_,
                              total_, left.count(), status));
}

}  // namespace glueball
