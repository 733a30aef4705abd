#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "glueball/io/json.h"
#include "glueball/ops/random.h"
#include "glueball/train/trainer.h"

namespace glueball {

/// The part of a checkpoint that each rank has for itself.
struct RankState {
  /// The present state of the library's generators and of all that `options` names.
  static RankState capture(const CheckpointOptions& options);
  /// The state in the members of `record` that `to_json` gave.
  static RankState parse(const io::Json& record);

  io::Json::Object to_json() const;

  std::map<std::string, random::Generator::State> generators;
  std::map<std::string, std::string> resumables;
};

/// Checks that `saved`, which has an entry for each rank that wrote `path`, fits `options` and this
/// group. Calling the result restores this rank's state, and cannot fail.
std::function<void()> prepare_restore(const std::vector<RankState>& saved,
                                      const CheckpointOptions& options,
                                      const distributed::Group& group, const std::string& path);

}  // namespace glueball
