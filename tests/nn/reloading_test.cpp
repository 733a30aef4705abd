#include <sstream>

#include "glueball/nn/attention.h"
#include "glueball/nn/convolution.h"
#include "glueball/nn/recurrent.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

/// Layers that could keep something derived from their weights: joined gates, joined projections
/// and packed filters.
struct Net : nn::Block {
  nn::LSTM& lower = add<nn::LSTM>("lower", 8);
  nn::LSTM& upper = add<nn::LSTM>("upper", 8);
  nn::MultiHeadAttention& attention = add<nn::MultiHeadAttention>("attention", 8, 2);
  nn::Conv1D& head = add<nn::Conv1D>("head", 4, 3);

  Tensor forward(const Tensor& x) override {
    const Tree hidden = lower.call({.positional = {x}});
    return head(attention(upper.call({.positional = {hidden[0]}})[0].tensor()));
  }
};

TEST(Reloading, ASecondInstanceThatHasRunComputesWithTheFirstOnesWeights) {
  const Tensor x = sample({3, 2, 5}, 1);
  Net first;
  const Tensor expected = first(x);
  for (const bool hybridized : {false, true}) {
    Net second;
    second.hybridize(hybridized);
    EXPECT_FALSE(same_bits(second(x), expected));
    std::stringstream file;
    first.collect_params().save(file);
    second.collect_params().load(file);
    EXPECT_TRUE(same_bits(second(x), expected));
  }
}

TEST(Reloading, ASecondInstanceOnClonedSlotsIsACopyThatChangesAlone) {
  const Tensor x = sample({3, 2, 5}, 1);
  Net original;
  const Tensor expected = original(x);
  Net copy;
  copy.share_parameters(original.collect_params().clone());
  original.head.bias.set_data(sample({4}, 2));
  EXPECT_FALSE(same_bits(original(x), expected));
  EXPECT_TRUE(same_bits(copy(x), expected));
}

}  // namespace
}  // namespace glueball::testing
