#include <gtest/gtest.h>

#include "glueball/ops/creation.h"
#include "glueball/ops/shape.h"
#include "ops/inputs.h"
#include "support/errors.h"
#include "support/models.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

void expect_same_after_export(const Case& row, DType dtype) {
  FunctionBlock original([&](const Arguments& arguments) {
    return row.call(Tree::list(arguments.positional).flatten());
  });
  Tensors inputs = make_inputs(row, dtype);
  nn::SymbolBlock imported = round_trip(original, {.positional = {inputs.begin(), inputs.end()}});
  const Tensors expected = outputs_and_gradients(original, inputs);
  EXPECT_TRUE(same_bits(outputs_and_gradients(imported, inputs), expected));

  for (Tensor& input : inputs) {
    input = transpose(contiguous(transpose(input)));
  }
  imported.hybridize();
  EXPECT_TRUE(same_bits(outputs_and_gradients(imported, inputs), expected))
      << "hybridized, and with other strides than the example's";
}

TEST(Export, EveryRowKeepsItsBitsAndItsGradients) {
  for (const Case& row : all_cases()) {
    for (const DType dtype : {DType::float32, DType::float16}) {
      SCOPED_TRACE(row.name + " in " + std::string(to_string(dtype)));
      try {
        expect_same_after_export(row, dtype);
      } catch (const Error& error) {
        // A row that itself runs a backward pass is no graph, and must be refused as that.
        EXPECT_TRUE(mentions(error.what(), {"trace: the block uses grad"}));
      }
    }
  }
}

}  // namespace
}  // namespace glueball::testing
