#include "glueball/models/pretrained.h"

#include <gtest/gtest.h>

#include "glueball/models/gpt2.h"
#include "glueball/models/resnet.h"
#include "glueball/nn/dense.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

TEST(Pretrained, AFolderLoadsAsItsOwnClassAndTakesANewHead) {
  const TemporaryFolder folder;
  write_bytes(folder / "config.json", R"({"model_type": "resnet", "layer_type": "basic",
      "depths": [2, 2, 2, 2], "embedding_size": 2, "num_labels": 3})");
  models::ResNet saved({.classes = 3, .width = 2});
  saved.save_parameters(folder / "model.safetensors");
  const Tensor x = sample({2, 3, 16, 16}, 1);

  const auto net = models::load_pretrained<models::ResNet>(folder / "");
  EXPECT_TRUE(same_bits((*net)(x), saved(x)));
  net->remove("head");
  net->add<nn::Dense>("head", 10);
  EXPECT_EQ((*net)(x).shape().dims(), (Dims{2, 10}));
  EXPECT_TRUE(raises<TypeError>([&] { models::load_pretrained<models::GPT2>(folder / ""); },
                                {"holds a ResNet"}));
}

}  // namespace
}  // namespace glueball::testing
