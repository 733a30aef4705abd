#include "glueball/ops/registry.h"

#include <vector>

#include "glueball/ops/attention.h"
#include "glueball/ops/imposed_gradient.h"
#include "glueball/ops/lstm.h"

namespace glueball {
namespace {

// clang-format off
constexpr std::array families = {
    activation_ops,
    arithmetic_ops,
    attention_ops,
    boxes_ops,
    convolution_ops,
    creation_ops,
    ctc_ops,
    cumulative_ops,
    gather_ops,
    imposed_gradient_ops,
    indexing_ops,
    joining_ops,
    logic_ops,
    lstm_ops,
    math_ops,
    matmul_ops,
    normalization_ops,
    padding_ops,
    pooling_ops,
    random_ops,
    rearranging_ops,
    reduction_ops,
    regions_ops,
    sample_norms_ops,
    sequence_ops,
    shape_ops,
    softmax_ops,
    sorting_ops,
};
// clang-format on

}  // namespace

engine::OpList all_ops() {
  static const std::vector<const engine::Op*> ops = [] {
    std::vector<const engine::Op*> list;
    for (const auto family : families) {
      list.insert(list.end(), family().begin(), family().end());
    }
    std::ranges::sort(list, {}, &engine::Op::name);
    return list;
  }();
  return ops;
}

const engine::Op* find_op(std::string_view name) {
  const engine::OpList ops = all_ops();
  const auto found = std::lower_bound(
      ops.begin(), ops.end(), name,
      [](const engine::Op* op, std::string_view wanted) { return op->name < wanted; });
  return found != ops.end() && (*found)->name == name ? *found : nullptr;
}

}  // namespace glueball
