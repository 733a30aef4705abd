#include "glueball/fit/fit.h"

#include <gtest/gtest.h>

#include <csignal>

#include "glueball/autograd/backward.h"
#include "glueball/autograd/modes.h"
#include "glueball/nn/dense.h"
#include "glueball/nn/dropout.h"
#include "glueball/nn/loss.h"
#include "glueball/nn/sequential.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/random.h"
#include "glueball/ops/reduction.h"
#include "glueball/train/adaptive.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/tensors.h"

namespace glueball {
namespace {

using testing::same_bits;

/// A model and its data, which are the same each time. An epoch has three batches.
struct Job {
  Job() { random::seed(3); }

  History fit(const FitOptions& options) {
    return glueball::fit(net, loss::SoftmaxCrossEntropy(), trainer, batches, options);
  }

  Tensors weights() const {
    Tensors values;
    for (const NamedParameter& slot : net.collect_params().slots()) {
      values.push_back(slot.parameter.stored());
    }
    return values;
  }

  Tensor x = testing::sample({20, 3}, 1);
  data::DataLoader batches{std::make_shared<data::ArrayDataset>(x, argmax(x, 1)),
                           {.batch_size = 8, .shuffle = true}};
  nn::Sequential net{nn::Dense(8), nn::Dropout(0.2), nn::Dense(3)};
  Trainer trainer{net.collect_params(), optim::Adam({.learning_rate = 0.05})};
};

TEST(Fit, GivesTheBitsOfThePlainLoop) {
  Job plain;
  loss::SoftmaxCrossEntropy cross_entropy;
  metric::Accuracy accuracy;
  for (int epoch = 0; epoch < 2; ++epoch) {
    accuracy.reset();
    for (const Tree& batch : plain.batches) {
      const auto recording = autograd::record();
      const Tensor scores = plain.net(batch[0]);
      backward(cross_entropy(scores, batch[1]));
      plain.trainer.step(scores.size(0));
      accuracy.update(batch[1], scores);
    }
  }
  Job job;
  const History history =
      job.fit({.epochs = 2, .metrics = {metric::Accuracy(), {"top3", metric::TopKAccuracy(3)}}});
  EXPECT_TRUE(same_bits(job.weights(), plain.weights()));
  EXPECT_EQ(history["accuracy"][1], accuracy.get());
  EXPECT_EQ(history.epochs[1]["top3"], 1);
}

TEST(Fit, EvaluatesWithoutALoss) {
  Job job;
  const Figures figures = evaluate(job.net, {}, job.batches, {.metrics = {metric::Accuracy()}});
  const Tensor hits = argmax(job.net(job.x), 1) == argmax(job.x, 1);
  EXPECT_EQ(figures["accuracy"], sum(hits).item<double>() / 20);
  EXPECT_FALSE(figures.get("loss"));
}

FitOptions signalled_at_step_four(const std::string& folder) {
  const auto signal = [](const FitState& state) {
    if (state.step == 4) {
      std::raise(SIGTERM);
    }
  };
  return {.epochs = 3, .checkpoints = folder, .on_step = signal};
}

TEST(Fit, ASignalReachesTheProgramsHandlerAfterACheckpoint) {
  static volatile std::sig_atomic_t calls = 0;
  const testing::TemporaryFolder folder;
  const FitOptions options = signalled_at_step_four(folder / "run");
  const auto before = std::signal(SIGTERM, [](int) { calls = calls + 1; });
  EXPECT_TRUE(testing::raises<Interrupted>([&] { Job().fit(options); }, {"after step 4"}));
  std::signal(SIGTERM, before);
  EXPECT_EQ(calls, 1);

  Job resumed;
  const History history = resumed.fit(options);
  Job whole;
  EXPECT_EQ(history["loss"], whole.fit({.epochs = 3})["loss"]);
  EXPECT_TRUE(same_bits(resumed.weights(), whole.weights()));
}

TEST(Metrics, MergedHalvesAreTheWholeAndARestoredOneKeepsItsBits) {
  const Tensor scores = testing::sample({30, 4}, 1);
  const Tensor classes = argmax(testing::sample({30, 4}, 2), 1);
  const auto check = [](const metric::Metric& kind, const Tensor& labels, const Tensor& values) {
    const auto whole = kind.clone();
    const auto merged = kind.clone();
    whole->update(labels, values);
    for (const Slice rows : {Slice(0, 11), Slice(11, 11), Slice(11, 30)}) {
      const auto part = kind.clone();
      part->update(labels[rows], values[rows]);
      merged->merge(part->totals());
    }
    EXPECT_NEAR(merged->get(), whole->get(), 1e-14) << kind.name();
    merged->reset();
    merged->merge(whole->totals());
    EXPECT_EQ(merged->totals(), whole->totals()) << kind.name();
    EXPECT_THROW(merged->merge(std::vector<double>(3)), ValueError);
  };
  check(metric::Accuracy(), classes, scores);
  check(metric::Perplexity({.from_logits = true}), classes, scores);
  check(metric::F1({.macro = true}), classes, scores);
  check(metric::MCC(), classes, scores);
  check(metric::Pearson(), testing::sample({30, 4}, 3) + scores, scores);
}

}  // namespace
}  // namespace glueball
