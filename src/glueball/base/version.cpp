#include "glueball/base/version.h"

namespace glueball {

std::string_view version() { return GLUEBALL_VERSION; }

}  // namespace glueball
