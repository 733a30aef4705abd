#include "glueball/interop/native/flows.h"

#include "glueball/base/fail.h"

namespace glueball::native {
namespace {

using io::Json;
using symbol::Flow;

/// Calls `field` with the name and the member of each attribute that this kind of `flow` has.
void visit_attributes(auto& flow, auto field) {
  if (flow.kind != Flow::Kind::cond) {
    field("states", flow.state_count);
  }
  if (flow.kind == Flow::Kind::while_loop) {
    field("limited", flow.has_limit);
  }
  if (flow.kind == Flow::Kind::scan) {
    field("sequences", flow.sequence_count);
    field("axis", flow.axis);
    field("reverse", flow.reverse);
  }
  field("updates", flow.update_count);
}

void read(const Json& json, bool& value) { value = json.boolean(); }
void read(const Json& json, std::int64_t& value) { value = json.integer(); }

}  // namespace

Json write_flow(const Flow& flow) {
  Json::Object attributes;
  visit_attributes(flow, [&]<class T>(const char* name, const T& value) {
    if (value != T()) {
      attributes.push_back({name, value});
    }
  });
  return attributes;
}

std::optional<Flow> read_flow(std::string_view name, const Json& attributes,
                              Unsupported& unsupported) {
  for (const Flow::Kind kind : {Flow::Kind::cond, Flow::Kind::while_loop, Flow::Kind::scan}) {
    if (name != name_of(kind)) {
      continue;
    }
    Flow flow = {.kind = kind};
    for (const Json::Member& attribute : attributes.object()) {
      bool is_known = false;
      visit_attributes(flow, [&](const char* key, auto& value) {
        if (attribute.key == key) {
          read(attribute.value, value);
          is_known = true;
        }
      });
      if (!is_known) {
        unsupported.add(fmt::format("the attribute '{}' of {}", attribute.key, name));
      }
    }
    return flow;
  }
  return std::nullopt;
}

}  // namespace glueball::native
