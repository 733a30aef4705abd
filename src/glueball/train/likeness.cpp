#include "glueball/train/likeness.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "glueball/base/fail.h"
#include "glueball/io/json.h"

namespace glueball::distributed {
namespace {

using io::Json;

std::vector<NamedParameter> sorted_items(const ParameterStore& store) {
  std::vector<NamedParameter> items = store.items();
  std::ranges::sort(items, {}, &NamedParameter::name);
  return items;
}

/// All that matters of a parameter but its shape.
std::string traits_of(const Parameter& parameter) {
  const bool is_state = parameter.kind() == ParameterKind::state;
  const bool fixed = parameter.frozen() || (!is_state && parameter.grad_req() == GradReq::null);
  std::string text = fmt::format("{}{} {}", fixed ? "frozen " : "", parameter.dtype(),
                                 is_state ? "state" : "weight");
  if (const double factor = parameter.learning_rate_multiplier(); factor != 1) {
    text += fmt::format(" at {} times the learning rate", factor);
  }
  if (const double factor = parameter.weight_decay_multiplier(); factor != 1) {
    text += fmt::format(" at {} times the weight decay", factor);
  }
  return text;
}

/// What one rank says of a setting or a parameter.
struct Claim {
  std::string text = "missing";
  std::optional<Dims> shape;
};

/// The claim of each rank, by subject.
std::map<std::string, std::vector<Claim>> claims_in(const std::vector<std::string>& descriptions) {
  std::map<std::string, std::vector<Claim>> claims;
  for (std::size_t rank = 0; rank < descriptions.size(); ++rank) {
    const Json description = Json::parse(descriptions[rank]);
    for (const Json& entry : description.array()) {
      const Json::Array& fields = entry.array();
      Claim& claim =
          claims.try_emplace(fields[0].string(), descriptions.size()).first->second[rank];
      claim.text = fields[1].string();
      if (fields.size() > 2) {
        claim.shape = io::parse_dims(fields[2]);
      }
    }
  }
  return claims;
}

bool agree(const Claim& a, const Claim& b) {
  const auto fit = [](std::int64_t x, std::int64_t y) {
    return x == y || x == unknown_size || y == unknown_size;
  };
  return a.text == b.text && (!a.shape || !b.shape || std::ranges::equal(*a.shape, *b.shape, fit));
}

std::string spell(const Claim& claim) {
  return claim.shape ? fmt::format("{} {}", claim.text, *claim.shape) : claim.text;
}

}  // namespace

std::vector<NamedParameter> sorted_slots(const ParameterStore& store) {
  std::vector<NamedParameter> slots;
  std::unordered_set<const void*> seen;
  for (NamedParameter& item : sorted_items(store)) {
    if (seen.insert(item.parameter.id()).second) {
      slots.push_back(std::move(item));
    }
  }
  return slots;
}

std::string describe(const ParameterStore& store, const Settings& settings) {
  Json::Array entries;
  for (const auto& [name, value] : settings) {
    entries.emplace_back(Json::Array{name, value});
  }
  std::unordered_map<const void*, std::string> first_names;
  for (const auto& [name, parameter] : sorted_items(store)) {
    const auto [first, is_first] = first_names.emplace(parameter.id(), name);
    Json::Array entry = {name, is_first ? traits_of(parameter) : "tied to " + first->second};
    if (const std::optional<Dims> shape = parameter.shape(); shape && is_first) {
      entry.push_back(Json::array_of(*shape));
    }
    entries.emplace_back(std::move(entry));
  }
  return Json(std::move(entries)).dump();
}

void check_alike(std::string_view who, const std::vector<std::string>& descriptions) {
  for (const auto& [subject, claims] : claims_in(descriptions)) {
    // Agreement is not transitive where sizes are unknown, so every pair is compared.
    for (std::size_t second = 1; second < claims.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        if (!agree(claims[first], claims[second])) {
          fail("{}: the ranks differ: {} is {} on rank {} but {} on rank {}", who, subject,
               spell(claims[first]), first, spell(claims[second]), second);
        }
      }
    }
  }
}

}  // namespace glueball::distributed
