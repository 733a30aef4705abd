#include "glueball/fit/batch.h"

#include <algorithm>

#include "glueball/base/fail.h"

namespace glueball::fitting {
namespace {

/// A batch, parted into what the model gets and what the loss gets.
struct Example {
  Arguments arguments;
  Tree label;
};

Example split_tuple(const Tree& batch) {
  const bool is_sequence = batch.kind() == Tree::Kind::tuple || batch.kind() == Tree::Kind::list;
  if (!is_sequence || batch.items().size() < 2) {
    fail<TypeError>(
        "a batch is a tuple of the model's arguments and then the label, or a dict of them, not {}",
        to_string(batch));
  }
  const std::vector<Tree>& items = batch.items();
  return {.arguments = {.positional = {items.begin(), items.end() - 1}}, .label = items.back()};
}

Example split_dict(const Tree& batch, const std::string& label_key) {
  if (batch.kind() != Tree::Kind::dict || std::ranges::count(batch.keys(), label_key) == 0) {
    fail<KeyError>("the batch {} has no key '{}'; label_key names the label of a dict",
                   to_string(batch), label_key);
  }
  Example example{.label = batch[label_key]};
  for (const std::string& key : batch.keys()) {
    if (key != label_key) {
      example.arguments.keywords.push_back({key, batch[key]});
    }
  }
  return example;
}

}  // namespace

void check_sharding(std::string_view who, const data::DataLoader& loader,
                    const distributed::Group& group) {
  const data::LoaderOptions& shard = loader.options();
  if (shard.rank != group.rank() || shard.ranks != group.size()) {
    fail(
        "{}: the loader is that of rank {} of {}, but the group has this process as rank {} of {}; "
        "make both for the same ranks",
        who, shard.rank, shard.ranks, group.rank(), group.size());
  }
}

std::optional<Tree> next_batch(data::Pass& pass, const std::function<void()>& poll) {
  if (poll) {
    do {
      poll();
    } while (!pass.wait(std::chrono::milliseconds(50)));
  }
  return pass.next();
}

Outcome run_batch(nn::Block& model, LossFunction loss, const Tree& batch, const data::Pass& pass,
                  const std::optional<std::string>& label_key) {
  const std::int64_t samples = pass.batch_size();
  Outcome outcome{.samples = samples, .skipped = pass.skipped_count()};
  if (samples == 0) {
    return outcome;
  }
  const Example example = batch.kind() == Tree::Kind::dict || label_key
                              ? split_dict(batch, label_key.value_or("label"))
                              : split_tuple(batch);
  outcome.label = example.label;
  outcome.prediction = model.call(example.arguments);
  if (loss) {
    outcome.losses = loss(outcome.prediction, outcome.label);
    if (outcome.losses.rank() != 1 || outcome.losses.size(0) != samples) {
      fail("the loss must give one value for each of the batch's {} samples, not the shape {}",
           samples, outcome.losses.shape());
    }
  }
  return outcome;
}

}  // namespace glueball::fitting
