#include "glueball/autograd/modes.h"
#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/layer_support.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/random.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/unchanged.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::mxnet {
namespace {

/// How many elements of the data each output of a FullyConnected sees, or `unknown_size`.
std::int64_t fan_in(const ShapeInference& shapes, bool flattens) {
  const std::optional<Dims> data = shapes.get(operand(0));
  if (!flattens || !data || data->empty()) {
    return data_size(shapes, -1);
  }
  const Dims sample(data->begin() + 1, data->end());
  return symbol::is_complete(sample) ? product(sample) : unknown_size;
}

void fully_connected(Op& op) {
  const std::int64_t units = count_attribute(op, "num_hidden");
  const bool flattens = op.flag("flatten", true);
  op.inputs = {"data", weight_input("weight")};
  if (!op.flag("no_bias", false)) {
    op.inputs.push_back(filled_input("bias", 0));
  }
  op.settings = std::to_string(units);
  op.shapes = [=](ShapeInference& shapes) {
    shapes.require(operand(1), {units, fan_in(shapes, flattens)});
    // Beside a sparse weight, the bias is a column.
    if (shapes.get(operand(2)) != Dims{units, 1}) {
      shapes.require(operand(2), {units});
    }
  };
  op.run = [=](const Call& x) {
    check_weight(x[1], {units, unknown_size});
    Tensor rows = x[0];
    if (flattens && rows.rank() != 2) {
      rows = rows.rank() > 2 ? flatten(rows, 1) : expand_dims(rows, -1);
    }
    const Tensor y = matmul(rows, transpose(x[1]));
    return x[2].defined() ? y + reshape(x[2], {units}) : y;
  };
}

void embedding_row(Op& op) {
  const Dims table = {count_attribute(op, "input_dim"), count_attribute(op, "output_dim")};
  const DType dtype = op.dtype("dtype", DType::float32);
  op.ignore({"sparse_grad", "deterministic"});
  op.inputs = {"data", weight_input("weight")};
  op.settings = fmt::format("{} -> {}", table[0], table[1]);
  op.types = [=](TypeInference& types) {
    types.same({operand(1), output()});
    types.suggest(operand(1), types.actual(dtype));
  };
  op.shapes = [=](ShapeInference& shapes) { shapes.require(operand(1), table); };
  op.run = [=](const Call& x) {
    check_weight(x[1], table);
    return take(x[1], clip(astype(x[0], DType::int64), 0, table[0] - 1));
  };
}

void dropout_row(Op& op) {
  const double rate = op.real("p", 0.5);
  op.check(rate >= 0 && rate <= 1, "p", "from 0 to 1");
  const bool always = op.choice("mode", {"training", "always"}) == "always";
  const Dims shared = op.tuple("axes", {});
  op.settings = fmt::format("{}", rate);
  op.run = [=](const Call& x) {
    if (!always && !autograd::is_training()) {
      return unchanged(x[0]);
    }
    if (shared.empty()) {
      return dropout(x[0], rate);
    }
    Shape mask = x[0].shape();
    for (const std::int64_t axis : shared) {
      mask[normalize_axis("axes", axis, x[0].rank())] = 1;
    }
    return x[0] * dropout(ones(mask, x[0].dtype()), rate);
  };
}

}  // namespace

Rows layers_rows() {
  return {
      {"FullyConnected _npx_fully_connected", fully_connected},
      {"Embedding _npx_embedding _contrib_SparseEmbedding", embedding_row},
      {"Dropout _npx_dropout", dropout_row},
  };
}

}  // namespace glueball::mxnet
