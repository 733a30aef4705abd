#include "glueball/hybrid/plan_cache.h"

#include "glueball/engine/timer.h"

namespace glueball::hybrid {
namespace {

constexpr std::size_t max_plans = 256;
constexpr int recent_plans = 4;
// A plan takes about six times the memory of its key: this is some 50 MB, or 35,000 nodes.
constexpr std::size_t max_words = 1 << 20;

}  // namespace

std::size_t PlanCache::Hash::operator()(engine::Words key) const {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(key.data()), key.size_bytes()});
}

bool PlanCache::Equal::operator()(engine::Words a, engine::Words b) const {
  return std::equal(a.begin(), a.end(), b.begin(), b.end());
}

const Plan& PlanCache::get(engine::Words key) {
  // A loop takes turns among a few plans, and comparing keys is much quicker than hashing one.
  auto recent = plans_.begin();
  for (int i = 0; i < recent_plans && recent != plans_.end(); ++i, ++recent) {
    if (Equal()(recent->key(), key)) {
      plans_.splice(plans_.begin(), plans_, recent);
      return plans_.front();
    }
  }
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    plans_.splice(plans_.begin(), plans_, found->second);
    return plans_.front();
  }
  while (!plans_.empty() && (plans_.size() >= max_plans || words_ + key.size() > max_words)) {
    words_ -= plans_.back().key().size();
    by_key_.erase(plans_.back().key());
    plans_.pop_back();
  }
  std::list<Plan> fresh;
  engine::timed(
      [&] { fresh.emplace_back(key); },
      [] { return ProfileEvent{.kind = ProfileEvent::Kind::planning, .name = "planning"}; });
  by_key_.emplace(fresh.front().key(), fresh.begin());
  plans_.splice(plans_.begin(), fresh);
  words_ += key.size();
  ++misses_;
  return plans_.front();
}

}  // namespace glueball::hybrid
