// Each rank of a job runs all of these, and so does a process on its own.

#include <gmock/gmock.h>

#include <filesystem>

#include "glueball/glueball.h"
#include "support/files.h"

namespace glueball::testing {
namespace {

class Ranks : public ::testing::Test {
 protected:
  const distributed::Group group = distributed::init();
  const int rank = group.rank();
  const int size = group.size();
};

TEST_F(Ranks, GatherIsInTheOrderOfTheRanks) {
  const std::vector<std::string> all = group.gather(std::string(rank, '\0'));
  ASSERT_EQ(all.size(), size);
  for (int i = 0; i < size; ++i) {
    EXPECT_EQ(all[i], std::string(i, '\0'));
  }
}

TEST_F(Ranks, BroadcastNeedsOnlyTheRootsValue) {
  const Tensor value = rank == size - 1 ? transpose(asarray({1, 2, 3, 4, 5, 6}, {2, 3})) : Tensor();
  const Tensor got = group.broadcast(value, size - 1);
  EXPECT_EQ(got.shape().dims(), (Dims{3, 2}));
  EXPECT_EQ(got.to_vector<int>(), (std::vector{1, 4, 2, 5, 3, 6}));
  EXPECT_THROW(group.broadcast(got, size), IndexError);
  EXPECT_THROW(group.broadcast(Tensor()), ValueError);
}

TEST_F(Ranks, SumsAddInTheOrderOfTheRanksAcrossBuckets) {
  std::vector<std::int64_t> lengths = {1, 700'001, 0, 2, 1'100'003, 5};
  // These fill more than one bucket.
  lengths.insert(lengths.end(), 12, 100'001);
  const auto values_of = [&](int owner) {
    random::Generator generator(owner);
    Tensors values;
    for (const std::int64_t length : lengths) {
      values.push_back(random::normal({length}, {.generator = &generator}));
    }
    return values;
  };
  const Tensors sums = group.sum(values_of(rank));
  std::vector<std::vector<float>> expected;
  for (const Tensor& value : values_of(0)) {
    expected.push_back(value.to_vector<float>());
  }
  for (int owner = 1; owner < size; ++owner) {
    const Tensors values = values_of(owner);
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      std::ranges::transform(expected[i], values[i].to_vector<float>(), expected[i].begin(),
                             std::plus());
    }
  }
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    EXPECT_TRUE(sums[i].to_vector<float>() == expected[i]) << "tensor " << i;
  }
}

TEST_F(Ranks, SumsKeepTheirDtypes) {
  // In float16, 2048 + 1 is 2048, so rounding after each term would lose both ones.
  const Tensor half = full({}, rank == 0 ? 2048 : 1, DType::float16);
  const std::int64_t large = (std::int64_t{1} << 60) + 1;
  const Tensors sums = group.sum(Tensors{half, asarray(large), asarray(0.1)});
  EXPECT_EQ(sums[0].dtype(), DType::float16);
  EXPECT_EQ(sums[0].item<int>(), full({}, 2047 + size, DType::float16).item<int>());
  EXPECT_EQ(sums[1].item<std::int64_t>(), size * large);
  EXPECT_EQ(sums[2].item<double>(), size * 0.1);
  EXPECT_THROW(group.sum(asarray(true)), TypeError);
}

TEST_F(Ranks, AFailureOnOneRankIsRaisedOnAll) {
  const auto read = [&] {
    if (rank == size - 1) {
      io::load_safetensors("no such file");
    }
  };
  try {
    group.together("reading", read);
    ADD_FAILURE() << "nothing was raised";
  } catch (const FileError& error) {
    EXPECT_EQ(error.code(), std::errc::no_such_file_or_directory);
  }
}

struct Net : nn::Block {
  nn::Dense& hidden = add<nn::Dense>("hidden", 8);
  nn::Dense& head = add<nn::Dense>("head", 2);
  Tensor forward(const Tensor& x) override { return head(tanh(hidden(x))); }
};

/// The parameters in a row, after training on this rank's share of batches of 7, 2 and 1 samples.
std::vector<float> train(const distributed::Group& group) {
  random::seed(group.rank());
  Net net;
  net.hybridize();
  Trainer trainer(net.collect_params(), optim::SGD({.learning_rate = 0.1, .momentum = 0.9}),
                  {.group = group});
  random::Generator data(5);
  for (const int batch : {7, 2, 1, 7}) {
    const Tensor all = random::normal({batch, 3}, {.generator = &data});
    const Tensor x = all[Slice(group.rank(), std::nullopt, group.size())];
    if (x.size(0) > 0) {
      const auto recording = autograd::record();
      backward(square(net(x) - 1));
    }
    trainer.step(x.size(0));
  }
  std::vector<float> row;
  for (const auto& [name, parameter] : net.collect_params().slots()) {
    std::ranges::copy(parameter.data().to_vector<float>(), std::back_inserter(row));
  }
  return row;
}

TEST_F(Ranks, TrainingAgreesWithOneProcessAndRepeats) {
  const std::vector<float> alone = train(distributed::Group());
  const std::vector<float> together = train(group);
  EXPECT_THAT(together, ::testing::Pointwise(::testing::FloatNear(1e-5F), alone));
  EXPECT_EQ(group.broadcast(asarray(together)).to_vector<float>(), together);
  EXPECT_EQ(train(group), together);
}

/// A count that a checkpoint keeps, and that refuses one above its limit.
struct Counter : io::Resumable {
  std::string save_state() const override { return std::to_string(count); }
  std::function<void()> prepare_restore(std::string_view state) override {
    const int saved = std::stoi(std::string(state));
    if (saved > limit) {
      throw ValueError("the count is too high");
    }
    return [this, saved] { count = saved; };
  }

  int count = 0;
  int limit = 100;
};

TEST_F(Ranks, ACheckpointRestoresEachRankOrNone) {
  const TemporaryFolder folder;
  const std::string path = folder / "run.safetensors";
  const ParameterStore store;
  const Parameter w = store.root().create("w", {}, {.init = init::Constant(1)});
  Trainer trainer(store, optim::SGD(), {.group = group});
  Counter counter;
  counter.count = 10 + rank;
  const CheckpointOptions options{.resumables = {{"counter", &counter}}};
  trainer.save_checkpoint(path, options);
  // Each rank has a folder of its own, as on hosts that share no disk.
  EXPECT_EQ(std::filesystem::exists(path), rank == 0);
  const auto draw = random::uniform({}).item<float>();

  w.set_data(asarray(2.F));
  counter.count = 0;
  counter.limit = rank == size - 1 ? 0 : 100;
  EXPECT_THROW(trainer.load_checkpoint(path, options), ValueError);
  EXPECT_THROW(trainer.load_checkpoint(path), KeyError);
  EXPECT_EQ(counter.count, 0);
  EXPECT_EQ(w.data().item<float>(), 2);

  counter.limit = 100;
  trainer.load_checkpoint(path, options);
  EXPECT_EQ(counter.count, 10 + rank);
  EXPECT_EQ(w.data().item<float>(), 1);
  EXPECT_EQ(random::uniform({}).item<float>(), draw);
}

}  // namespace
}  // namespace glueball::testing
