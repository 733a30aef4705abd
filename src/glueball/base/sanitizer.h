#pragma once

namespace glueball {

/// Whether AddressSanitizer watches this build. It sees an overrun or a use after the end of a
/// lifetime only in a block of its own, so nothing may then pool blocks or pack them together.
#if defined(__SANITIZE_ADDRESS__)
inline constexpr bool addresses_are_watched = true;
#elif defined(__has_feature)
inline constexpr bool addresses_are_watched = __has_feature(address_sanitizer);
#else
inline constexpr bool addresses_are_watched = false;
#endif

}  // namespace glueball
