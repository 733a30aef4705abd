#include <limits>

#include "glueball/interop/onnx/export/table.h"
#include "glueball/ops/control_flow.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/sequence.h"
#include "glueball/ops/shape.h"

namespace glueball::onnx::exporting {
namespace {

constexpr double barred = -std::numeric_limits<double>::infinity();

Tensor states(const Tensors& x, const Attributes& a) {
  const Size blank = a.integer("blank") < 0 ? x[0].size(2) + a.size("blank") : a.size("blank");
  const Size width = x[1].size(1);
  const Tensor counts = sequence_mask(x[3], width);
  const Tensor labels = where(counts, astype(x[1], DType::int64), blank);
  const Tensor places = arange(2 * width + 1);
  // Each even state reads the blank that follows the labels.
  const Tensor halves = floor_divide(places, 2);
  const Tensor sources = where(places % 2 == 0, width, halves);
  return take(pad(labels, {{0, 0}, {0, 1}}, blank), sources, 1);
}

Tensor summed_paths(const Tensors& x, const Attributes& /*a*/) {
  const auto frame = [&](const Tensors& before, const Tensors& scores) {
    const auto shifted = [&](int by) {
      return pad(before[0], {{0, 0}, {by, 0}}, barred)[{Slice(), Slice({}, -by)}];
    };
    const Tensor near = logaddexp(before[0], shifted(1));
    const Tensor now = scores[0] + logaddexp(near, where(x[1], shifted(2), barred));
    return Scanned{{now}, {now}};
  };
  const Tensor first = x[0][{Slice(), 0}];
  const Tensor rest = scan(frame, {first}, {x[0][{Slice(), Slice(1, {})}]}, {.axis = 1}).outputs[0];
  return concat({expand_dims(first, 1), rest}, 1);
}

}  // namespace

Rows ctc_rows() {
  return {{"ctc_states", decomposed(states)}, {"ctc_sum_paths", decomposed(summed_paths)}};
}

}  // namespace glueball::onnx::exporting
