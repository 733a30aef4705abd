#include "glueball/fit/batch.h"

#include "glueball/base/fail.h"

namespace glueball::fitting {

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

Outcome run_batch(nn::Block& model, LossFunction loss, const Tree& batch, std::int64_t samples) {
  if (samples == 0) {
    return {};
  }
  const bool is_sequence = batch.kind() == Tree::Kind::tuple || batch.kind() == Tree::Kind::list;
  if (!is_sequence || batch.items().size() < 2) {
    fail<TypeError>("a batch is a tuple of the model's arguments and then the label, not {}",
                    to_string(batch));
  }
  const std::vector<Tree>& items = batch.items();
  Outcome outcome{.samples = samples, .label = items.back()};
  outcome.prediction = model.call({.positional = {items.begin(), items.end() - 1}});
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
