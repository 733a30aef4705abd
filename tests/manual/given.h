#pragma once

#include <gtest/gtest.h>

#include <filesystem>

#include "glueball/glueball.h"
#include "support/files.h"

namespace gb = glueball;

/// What the manual's samples take for granted. Each page runs in a new working folder.
class Manual : public testing::Test {
 protected:
  struct Net : gb::nn::Block {
    gb::nn::Dense& head = add<gb::nn::Dense>("head", 10, {.in_units = 784});
    gb::Tensor forward(const gb::Tensor& input) override { return head(input); }
  };

  void SetUp() override {
    std::filesystem::current_path(scratch_ / "");
    gb::random::seed(7);

    std::filesystem::create_directory("resnet-18");
    gb::testing::write_bytes("resnet-18/config.json", R"({"model_type": "resnet", "num_labels": 3,
        "layer_type": "basic", "depths": [2, 2, 2, 2], "embedding_size": 2})");
    gb::models::ResNet({.classes = 3, .width = 2}).save_parameters("resnet-18/model.safetensors");
  }
  void TearDown() override { std::filesystem::current_path(start_); }

  Net net;
  Net online;
  gb::Tensor x = gb::ones({2, 784});
  gb::Tensor images = gb::ones({40, 784});
  gb::Tensor labels = gb::arange(40) % 10;
  gb::loss::SoftmaxCrossEntropy cross_entropy;
  gb::Trainer trainer{net.collect_params(), gb::optim::Adam()};
  gb::data::DataLoader batches{std::make_shared<gb::data::ArrayDataset>(images, labels),
                               {.batch_size = 20}};
  gb::data::DataLoader held_out{std::make_shared<gb::data::ArrayDataset>(images, labels),
                                {.batch_size = 20}};

 private:
  std::filesystem::path start_ = std::filesystem::current_path();
  gb::testing::TemporaryFolder scratch_;
};
