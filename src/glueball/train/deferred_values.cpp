#include "glueball/train/deferred_values.h"

#include <unordered_map>

#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/params/first_value.h"

namespace glueball::distributed {
namespace {

struct Watch {
  /// Keeps the slot alive, so that no other takes its `id`.
  Parameter parameter;
  Transport* transport;
  const DeferredValues* owner;
  std::string key;
};

struct Watches {
  std::mutex mutex;
  std::unordered_map<const void*, Watch> by_slot;
};

// It is never destroyed, as a static trainer may outlive it.
Watches& watches() {
  static auto* const all = new Watches;
  return *all;
}

std::optional<Watch> watch_on(const Parameter& parameter) {
  const std::lock_guard lock(watches().mutex);
  const auto found = watches().by_slot.find(parameter.id());
  return found != watches().by_slot.end() ? std::optional(found->second) : std::nullopt;
}

std::string heading_for(const Tensor& value) {
  return fmt::format("{} {}", value.dtype(), engine::layout_of(value).dims);
}

Tensor agree_on(const Parameter& parameter, const Tensor& made) {
  const std::optional<Watch> watch = watch_on(parameter);
  if (!watch) {
    return made;
  }
  const std::optional<std::string> offer = watch->transport->take_offer(watch->key);
  if (!offer) {
    watch->transport->offer(watch->key, serialize(made));
    return made;
  }
  // If the shapes differ, the next step says so on all ranks.
  const std::string heading = heading_for(made);
  return offer->starts_with(heading)
             ? Tensor::from_bytes(offer->data() + heading.size(), made.shape(), made.dtype())
             : made;
}

}  // namespace

std::string serialize(const Tensor& value) {
  std::vector<std::byte> elements(engine::layout_of(value).bytes());
  value.copy_to(elements.data(), value.dtype());
  return heading_for(value) + to_note(elements);
}

DeferredValues::DeferredValues(Transport& transport) : transport_(transport) {
  static std::atomic<std::uint64_t> serial = 0;
  prefix_ = fmt::format("{}/", serial++);
  first_value_filter = agree_on;
}

DeferredValues::~DeferredValues() { stop_watching(); }

void DeferredValues::watch(const std::vector<NamedParameter>& slots) {
  stop_watching();
  transport_.drop_offers(prefix_);
  for (const auto& [name, parameter] : slots) {
    if (!parameter.initialized()) {
      const std::lock_guard lock(watches().mutex);
      watches().by_slot[parameter.id()] = {parameter, &transport_, this, prefix_ + name};
    }
  }
}

void DeferredValues::stop_watching() {
  // Freeing a slot can call into a host language, so it happens after the lock is released.
  std::vector<Parameter> released;
  const std::lock_guard lock(watches().mutex);
  std::erase_if(watches().by_slot, [&](const auto& entry) {
    if (entry.second.owner == this) {
      released.push_back(entry.second.parameter);
    }
    return entry.second.owner == this;
  });
}

}  // namespace glueball::distributed
