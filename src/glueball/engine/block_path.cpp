#include "glueball/engine/block_path.h"

#include "glueball/engine/thread_state.h"

namespace glueball::engine {

std::string block_path() {
  std::string path;
  for (const Scope* scope = thread_state.scope; scope != nullptr; scope = scope->outer) {
    if (!scope->name.empty()) {
      path.insert(0, path.empty() ? "" : ".").insert(0, scope->name);
    }
  }
  return path;
}

}  // namespace glueball::engine
