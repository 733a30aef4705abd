#include "glueball/interop/native/unsupported.h"

#include "glueball/base/fail.h"
#include "glueball/base/text.h"

namespace glueball::native {

void Unsupported::add_other_members(const io::Json& object,
                                    std::initializer_list<std::string_view> known) {
  for (const io::Json::Member& member : object.object()) {
    if (std::find(known.begin(), known.end(), member.key) == known.end()) {
      add(fmt::format("the field '{}'", member.key));
    }
  }
}

void Unsupported::check() const {
  if (!found_.empty()) {
    fail<FormatError>("it uses what this release does not support: {}; upgrade Glueball",
                      comma_list({found_.begin(), found_.end()}));
  }
}

}  // namespace glueball::native
