#include "glueball/kernels/target.h"

#include "glueball/kernels/highway_config.h"
// The configuration comes first.
#include <hwy/targets.h>

#include "glueball/base/fail.h"
#include "glueball/kernels/target_generation.h"

namespace glueball {
namespace {

int generation = 0;
std::size_t selected = 0;

// Asked once, because selecting a target narrows what Highway reports.
const std::vector<std::int64_t>& runnable_targets() {
  static const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

SimdTarget describe(std::int64_t target) {
  return {hwy::TargetName(target), (target & (HWY_AVX3 | HWY_AVX2 | HWY_NEON)) != 0};
}

}  // namespace

std::vector<SimdTarget> simd_targets() {
  std::vector<SimdTarget> targets;
  for (const std::int64_t target : runnable_targets()) {
    targets.push_back(describe(target));
  }
  return targets;
}

SimdTarget simd_target() { return describe(runnable_targets()[selected]); }

void set_simd_target(std::string_view name) {
  std::string known;
  for (std::size_t i = 0; i < runnable_targets().size(); ++i) {
    const std::int64_t target = runnable_targets()[i];
    if (name == hwy::TargetName(target)) {
      hwy::SetSupportedTargetsForTest(target);
      selected = i;
      ++generation;
      return;
    }
    known += fmt::format("{}{}", i == 0 ? "" : ", ", hwy::TargetName(target));
  }
  fail("set_simd_target: '{}' is not among this CPU's targets: {}", name, known);
}

int kernels::target_generation() { return generation; }

}  // namespace glueball
