#include "glueball/base/size.h"

#include "glueball/base/fail.h"

namespace glueball {

Size divide_sizes(Size a, Size b) {
  const std::int64_t dividend = a;
  const std::int64_t divisor = b;
  if (divisor == 0) {
    fail("cannot divide the size {} by zero", dividend);
  }
  const bool rounded_up = dividend % divisor != 0 && (dividend < 0) != (divisor < 0);
  return dividend / divisor - (rounded_up ? 1 : 0);
}

std::string to_string(Size size) { return std::to_string(size); }

std::string to_string(const Shape& shape) { return to_string(shape.dims()); }

}  // namespace glueball
