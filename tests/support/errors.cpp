#include "support/errors.h"

namespace glueball::testing {

::testing::AssertionResult mentions(std::string_view message,
                                    std::initializer_list<std::string_view> fragments) {
  for (const std::string_view fragment : fragments) {
    if (message.find(fragment) == std::string_view::npos) {
      return ::testing::AssertionFailure() << '"' << message << "\" lacks \"" << fragment << '"';
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace glueball::testing
