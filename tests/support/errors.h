#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string_view>

#include "glueball/base/error.h"
#include "glueball/base/function_ref.h"

namespace glueball::testing {

/// Succeeds if `message` contains each of `fragments`.
::testing::AssertionResult mentions(std::string_view message,
                                    std::initializer_list<std::string_view> fragments);

/// Succeeds if `action` throws an `E` whose message contains each of `fragments`.
template <class E>
::testing::AssertionResult raises(FunctionRef<void()> action,
                                  std::initializer_list<std::string_view> fragments) {
  try {
    action();
  } catch (const E& error) {
    return mentions(error.what(), fragments);
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace glueball::testing
