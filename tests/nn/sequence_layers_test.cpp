#include <gtest/gtest.h>

#include "glueball/nn/dense.h"
#include "glueball/nn/recurrent.h"
#include "glueball/nn/transformer.h"
#include "support/errors.h"
#include "support/tensors.h"

// What only C++ can do with these layers. The Python tests cover the rest.

namespace glueball::testing {
namespace {

TEST(TransformerLayer, RunsTheChildThatReplacesOneOfItsOwn) {
  nn::TransformerEncoderLayer layer(8, 2, {.norm_first = true});
  nn::Block& attention = *layer.children()[0].block;
  const Tensor x = sample({2, 4, 8}, 1);
  for (nn::Block* parent : std::array<nn::Block*, 2>{&attention, &layer}) {
    parent->remove("output");
    EXPECT_TRUE(raises<KeyError>([&] { layer(x); }, {"child 'output'"}));
    parent->add<nn::Dense>("output", 8, {.weight_init = init::Constant(0)});
  }
  EXPECT_TRUE(same_bits(layer(x), x));
}

TEST(Recurrent, RefusesToRunWithAReplacedCell) {
  nn::GRU gru(3, {.bidirectional = true});
  gru.remove("r0");
  gru.add<nn::GRUCell>("r0", 3);
  const Arguments arguments = {.positional = {sample({2, 4, 8}, 1)}};
  EXPECT_TRUE(raises<ValueError>([&] { gru.call(arguments); }, {"cell r0 was replaced"}));
}

}  // namespace
}  // namespace glueball::testing
