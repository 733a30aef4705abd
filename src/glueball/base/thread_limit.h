#pragma once

namespace glueball {

/// While one lives, this thread's operators use at most `count` threads, and `num_threads` says so.
/// Other threads are not affected. A server can thus give each request a single core.
class [[nodiscard]] ThreadLimit {
 public:
  /// A limit within another can only lower it.
  explicit ThreadLimit(int count);
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit();

 private:
  int outer_;
};

}  // namespace glueball
