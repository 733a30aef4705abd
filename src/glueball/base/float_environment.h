#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace glueball {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing. Merely
/// loading a library that was built with fast-math can have changed that.
class StandardFloatEnvironment {
 public:
  StandardFloatEnvironment() : saved_(read()) {
    if (saved_ != standard) [[unlikely]] {
      write(standard);
    }
  }
  StandardFloatEnvironment(const StandardFloatEnvironment&) = delete;
  StandardFloatEnvironment& operator=(const StandardFloatEnvironment&) = delete;
  ~StandardFloatEnvironment() {
    if (saved_ != standard) [[unlikely]] {
      write(saved_);
    }
  }

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t standard = _MM_MASK_MASK;
  static std::uint64_t read() { return _mm_getcsr() & ~_MM_EXCEPT_MASK; }
  static void write(std::uint64_t control) { _mm_setcsr(control); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t standard = 0;
  static std::uint64_t read() {
    std::uint64_t control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    return control;
  }
  static void write(std::uint64_t control) { asm volatile("msr fpcr, %0" : : "r"(control)); }
#else
#error "Glueball supports x86-64 and aarch64"
#endif

  std::uint64_t saved_;
};

}  // namespace glueball
