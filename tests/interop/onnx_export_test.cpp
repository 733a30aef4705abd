#include <gtest/gtest.h>

#include "glueball/glueball.h"
#include "glueball/interop/onnx/export/file_writer.h"
#include "glueball/interop/onnx/export/model.h"
#include "glueball/interop/onnx/export/table.h"
#include "glueball/ops/registry.h"
#include "support/files.h"
#include "support/tensors.h"

// ONNX Runtime judges the files in tests/python/test_onnx_export*.py.

namespace glueball::testing {
namespace {

using Names = std::vector<std::string>;

struct ConvNet : nn::Block {
  nn::Conv2D& convolution = add<nn::Conv2D>("convolution", 4, 3);
  nn::Dense& head = add<nn::Dense>("head", 20);
  Tensor forward(const Tensor& x) override { return head(flatten(relu(convolution(x)), 1)); }
};

TEST(OnnxExport, EveryPrimitiveHasARowOrAReason) {
  for (const engine::Op* op : all_ops()) {
    EXPECT_NE(onnx::exporting::find_row(op->name), nullptr)
        << op->name << " needs a row in src/glueball/interop/onnx/export/rows/";
  }
}

TEST(OnnxExport, TakesOneCall) {
  const TemporaryFolder folder;
  ConvNet net;
  const Tensor x = random::normal({2, 3, 6, 6});
  export_model(net, folder / "net.onnx", x);
  EXPECT_EQ(folder.list(), Names{"net.onnx"});
  EXPECT_TRUE(same_bits(import_model(folder / "net.onnx")(x), net(x)));
}

TEST(OnnxExport, WeightsPastTheLimitGoBesideTheModel) {
  const TemporaryFolder folder;
  ConvNet net;
  const Tensor x = random::normal({2, 3, 6, 6});
  onnx::save_model(folder / "net.onnx", onnx::make_model(trace(net, x), {x}), /*inline_limit=*/100);
  EXPECT_EQ(folder.list(), (Names{"net.onnx", "net.onnx.data"}));

  const std::vector<float> weight = net.head.weight.data().to_vector<float>();
  const std::string bytes(reinterpret_cast<const char*>(weight.data()), 4 * weight.size());
  EXPECT_TRUE(read_bytes(folder / "net.onnx.data").starts_with(bytes));
  EXPECT_LT(read_bytes(folder / "net.onnx").size(), bytes.size());
  EXPECT_TRUE(same_bits(import_model(folder / "net.onnx")(x), net(x)));
}

}  // namespace
}  // namespace glueball::testing
