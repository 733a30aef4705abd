#pragma once

#include <fmt/core.h>

#include <string_view>

#include "glueball/base/dims.h"
#include "glueball/base/dtype.h"
#include "glueball/base/error.h"
#include "glueball/base/size.h"

namespace glueball {

/// Throws `E` with a formatted message, which says who, what was given and what to do.
template <class E = ValueError, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> message,
                                                 Args&&... args) {
  throw E(fmt::format(message, std::forward<Args>(args)...));
}

/// Formats any type that has a `to_string`.
template <class T>
struct ToStringFormatter : fmt::formatter<fmt::string_view> {
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", to_string(value));
  }
};

}  // namespace glueball

template <>
struct fmt::formatter<glueball::DType> : glueball::ToStringFormatter<glueball::DType> {};
template <>
struct fmt::formatter<glueball::Dims> : glueball::ToStringFormatter<glueball::Dims> {};
template <>
struct fmt::formatter<glueball::Shape> : glueball::ToStringFormatter<glueball::Shape> {};
template <>
struct fmt::formatter<glueball::Size> : glueball::ToStringFormatter<glueball::Size> {};
