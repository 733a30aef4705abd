#include "glueball/nn/loss.h"

#include "glueball/base/fail.h"
#include "glueball/nn/layer_support.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/softmax.h"

namespace glueball::loss {
namespace {

Tensor move_axis_to_end(Tensor x, int axis) {
  for (; axis + 1 < x.rank(); ++axis) {
    x = swapaxes(x, axis, axis + 1);
  }
  return x;
}

}  // namespace

Tree Loss::forward_tree(const Arguments& arguments) {
  const std::vector<Tree> bound = arguments.bind(label(), {"prediction", "label"});
  const Tensor losses = compute(bound[0], bound[1]);
  return losses.rank() > 1 ? mean(flatten(losses, 1), 1) : losses;
}

Tensor SoftmaxCrossEntropy::compute(const Tensor& logits, const Tensor& classes) {
  if (!is_integer(classes.dtype())) {
    fail<TypeError>("{}: labels are class numbers, but these are {}; convert them with astype",
                    label(), classes.dtype());
  }
  const Tensor rows =
      move_axis_to_end(logits, normalize_axis("SoftmaxCrossEntropy", axis_, logits.rank()));
  const Dims& dims = nn::dims_of(rows);
  if (const Dims wanted(dims.begin(), dims.end() - 1); nn::dims_of(classes) != wanted) {
    fail("{}: logits of shape {} need labels of shape {}, not {}", label(), nn::dims_of(logits),
         wanted, nn::dims_of(classes));
  }
  // Unlike an index, a one-hot mask refuses a negative label instead of counting from the end.
  Tensor chosen;
  try {
    chosen = one_hot(classes, rows.size(-1), DType::boolean);
  } catch (const IndexError& error) {
    fail<IndexError>("{}: labels must be from 0 to {} ({})", label(), dims.back() - 1,
                     error.what());
  }
  return sum(where(chosen, -log_softmax(rows), 0), -1);
}

}  // namespace glueball::loss
