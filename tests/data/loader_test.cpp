#include "glueball/data/loader.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <set>

#include "glueball/autograd/modes.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/random.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace glueball::data {
namespace {

using testing::holds;
using testing::raises;
using testing::same_bits;
using Indices = std::vector<std::int64_t>;
using Batches = std::vector<Indices>;

class Computed : public Dataset {
 public:
  Computed(std::int64_t size, std::function<Tree(std::int64_t)> sample)
      : size_(size), sample_(std::move(sample)) {}
  std::int64_t size() const override { return size_; }
  Tree get(std::int64_t index) const override { return sample_(index); }

 private:
  std::int64_t size_;
  std::function<Tree(std::int64_t)> sample_;
};

SharedDataset computed(std::int64_t size, std::function<Tree(std::int64_t)> sample) {
  return std::make_shared<Computed>(size, std::move(sample));
}

SharedDataset numbers(std::int64_t size) { return std::make_shared<ArrayDataset>(arange(size)); }

SharedDataset noisy(std::int64_t size) {
  return transform_first(numbers(size), [](const Tensor& x) { return x + random::normal({3}); });
}

Tensors tensors_of(DataLoader& loader) {
  Tensors batches;
  for (const Tree& batch : loader) {
    batches.push_back(batch.tensor());
  }
  return batches;
}

Batches epoch_of(DataLoader& loader) {
  Batches batches;
  for (const Tensor& batch : tensors_of(loader)) {
    batches.push_back(batch.to_vector<std::int64_t>());
  }
  return batches;
}

static_assert(std::ranges::input_range<DataLoader>);

TEST(DataLoader, KeepsDiscardsOrRollsOverTheLastBatch) {
  DataLoader keeping(numbers(5), {.batch_size = 3});
  EXPECT_EQ(epoch_of(keeping), (Batches{{0, 1, 2}, {3, 4}}));
  DataLoader discarding(numbers(5), {.batch_size = 3, .last_batch = LastBatch::discard});
  EXPECT_EQ(epoch_of(discarding), (Batches{{0, 1, 2}}));
  DataLoader rolling(numbers(5), {.batch_size = 3, .last_batch = LastBatch::rollover});
  EXPECT_EQ(epoch_of(rolling), (Batches{{0, 1, 2}}));
  EXPECT_EQ(rolling.size(), 2);
  EXPECT_EQ(epoch_of(rolling), (Batches{{3, 4, 0}, {1, 2, 3}}));
  EXPECT_EQ(epoch_of(rolling), (Batches{{4, 0, 1}, {2, 3, 4}}));
}

TEST(DataLoader, RollsOverThroughEpochsThatFillNoBatch) {
  DataLoader loader(numbers(2), {.batch_size = 5, .last_batch = LastBatch::rollover, .workers = 1});
  for (const Batches& expected : {Batches{}, {}, {{0, 1, 0, 1, 0}}, {}, {{1, 0, 1, 0, 1}}}) {
    EXPECT_EQ(epoch_of(loader), expected);
  }
}

TEST(DataLoader, ShufflesEvenly) {
  DataLoader loader(numbers(3), {.batch_size = 3, .shuffle = true});
  std::map<Indices, int> counts;
  for (int epoch = 0; epoch < 1200; ++epoch) {
    ++counts[epoch_of(loader)[0]];
  }
  ASSERT_EQ(counts.size(), 6);
  for (const auto& [order, count] : counts) {
    EXPECT_TRUE(std::ranges::is_permutation(order, Indices{0, 1, 2}));
    EXPECT_NEAR(count, 200, 52);  // Four standard deviations.
  }
}

TEST(DataLoader, GivesTheSameBitsWithAnyWorkersAndShiftsNoDraw) {
  const random::Generator::State before = random::default_generator().state();
  for (const int workers : {1, 3, 40}) {
    DataLoader alone(noisy(50), {.batch_size = 4, .shuffle = true, .seed = 1});
    DataLoader helped(noisy(50), {.batch_size = 4, .shuffle = true, .seed = 1, .workers = workers});
    EXPECT_TRUE(same_bits(tensors_of(alone), tensors_of(helped)));
    EXPECT_TRUE(same_bits(tensors_of(alone), tensors_of(helped)));
  }
  EXPECT_EQ(random::default_generator().state(), before);
}

TEST(DataLoader, DrawsAfreshForEachPlaceEpochAndSeed) {
  std::set<float> draws;
  for (const std::uint64_t seed : {0, 1}) {
    DataLoader loader(noisy(1), {.batch_size = 2, .seed = seed, .sampler = [](std::int64_t) {
                                   return Indices{0, 0};
                                 }});
    for (int epoch = 0; epoch < 2; ++epoch) {
      const auto values = tensors_of(loader)[0].to_vector<float>();
      draws.insert(values.begin(), values.end());
    }
  }
  EXPECT_EQ(draws.size(), 24);
}

TEST(DataLoader, IsNeitherRecordedNorDeferred) {
  const auto modes = [](std::int64_t) -> Tree {
    return ones({}) * (autograd::is_recording() || autograd::is_training());
  };
  DataLoader loader(computed(2, modes), {.batch_size = 2});
  const auto recording = autograd::record();
  const hybrid::Region region;
  const std::int64_t runs = hybrid::statistics().runs;
  EXPECT_TRUE(holds(tensors_of(loader)[0], {2}, {0, 0}));
  EXPECT_EQ(hybrid::statistics().runs, runs);
  EXPECT_TRUE(autograd::is_recording());
}

TEST(DataLoader, CutsEachBatchAmongTheRanks) {
  const std::vector<Batches> expected = {{{0, 1}, {4}}, {{2}, {}}, {{3}, {}}};
  for (int rank = 0; rank < 3; ++rank) {
    DataLoader loader(numbers(5), {.batch_size = 4, .rank = rank, .ranks = 3});
    EXPECT_EQ(epoch_of(loader), expected[rank]);
  }
}

TEST(DataLoader, ResumesAtEveryBatchWithoutCountingThoseMadeAhead) {
  LoaderOptions options = {.batch_size = 4, .shuffle = true, .last_batch = LastBatch::rollover};
  DataLoader whole(noisy(10), options);
  options.workers = 2;
  DataLoader saved(noisy(10), options);
  Tensors expected;
  std::vector<std::string> states;
  for (int epoch = 0; epoch < 3; ++epoch) {
    std::ranges::copy(tensors_of(whole), std::back_inserter(expected));
    for (Pass pass = saved.start(); pass.next();) {
      states.push_back(saved.save_state());
    }
  }
  ASSERT_EQ(states.size(), 7);
  for (std::size_t i = 0; i < states.size(); ++i) {
    DataLoader resumed(noisy(10), options);
    resumed.restore_state(states[i]);
    Tensors rest;
    while (resumed.epoch() < 3) {
      std::ranges::copy(tensors_of(resumed), std::back_inserter(rest));
    }
    EXPECT_TRUE(same_bits(rest, Tensors(expected.begin() + i + 1, expected.end())));
  }
}

TEST(DataLoader, ChangesNothingUntilARestoreIsCommitted) {
  DataLoader saved(numbers(6));
  saved.seek({.epoch = 2, .batch = 3});
  DataLoader loader(numbers(6));
  const auto commit = loader.prepare_restore(saved.save_state());
  EXPECT_EQ(loader.position(), LoaderPosition());
  commit();
  EXPECT_EQ(epoch_of(loader), (Batches{{3}, {4}, {5}}));
}

TEST(DataLoader, MakesNoMoreThanThePrefetchAhead) {
  std::atomic<std::int64_t> reads = 0;
  const auto counting = [&](std::int64_t index) -> Tree {
    ++reads;
    reads.notify_all();
    return index;
  };
  DataLoader loader(computed(100, counting), {.workers = 4, .prefetch = 3});
  {
    Pass pass = loader.start();
    pass.next();
    for (std::int64_t seen = reads; seen < 4; seen = reads) {
      reads.wait(seen);
    }
  }
  EXPECT_EQ(reads, 4);
}

struct OwnError {
  int code;
};

template <class E>
SharedDataset failing_at_five(const E& error) {
  return computed(9, [error](std::int64_t index) -> Tree {
    if (index == 5) {
      throw E(error);
    }
    return index;
  });
}

TEST(DataLoader, RaisesAWorkersErrorAtItsBatchWithItsClass) {
  for (const int workers : {0, 3}) {
    DataLoader ours(failing_at_five(KeyError("lost")), {.batch_size = 2, .workers = workers});
    EXPECT_TRUE(raises<KeyError>([&] { epoch_of(ours); }, {"sample 5", "lost"}));
    EXPECT_EQ(ours.position().batch, 2);
    DataLoader standard(failing_at_five(std::out_of_range("far")), {.workers = workers});
    EXPECT_TRUE(raises<std::out_of_range>([&] { epoch_of(standard); }, {"sample 5", "far"}));
    DataLoader own(failing_at_five(OwnError{7}), {.workers = workers, .skip_bad_samples = true});
    EXPECT_THROW(epoch_of(own), OwnError);
    EXPECT_EQ(own.failed_sample(), 5);
  }
}

TEST(DataLoader, SkipsBadSamplesAndKeepsTheNumberOfBatches) {
  DataLoader loader(
      failing_at_five(FormatError("torn")),
      {.batch_size = 2, .workers = 2, .rank = 1, .ranks = 2, .skip_bad_samples = true});
  EXPECT_EQ(epoch_of(loader), (Batches{{1}, {3}, {}, {7}, {}}));
  EXPECT_EQ(loader.skipped(), (std::map<std::int64_t, std::string>{{5, "torn"}}));
}

TEST(Batching, PadsEachFieldByItsOwnFunction) {
  const Batchify batchify = by_position({pad_samples({.value = -1, .lengths = true}), nullptr});
  const Tree batch =
      batchify({Tree::tuple({asarray({1, 2, 3}), 0.5}), Tree::tuple({asarray({4}), 2})});
  EXPECT_TRUE(holds(batch[0][0], {2, 3}, {1, 2, 3, 4, -1, -1}));
  EXPECT_TRUE(holds(batch[0][1], {2}, {3, 1}));
  EXPECT_TRUE(holds(batch[1], {2}, {0.5, 2}));
}

}  // namespace
}  // namespace glueball::data
