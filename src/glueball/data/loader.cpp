#include "glueball/data/loader.h"

#include <array>
#include <mutex>

#include "glueball/base/fail.h"
#include "glueball/data/prefetcher.h"
#include "glueball/io/json.h"

namespace glueball::data {
namespace {

using io::Json;

constexpr int max_workers = 1024;
constexpr std::int64_t max_epoch = std::int64_t{1} << 48;

void check_numbers(const LoaderOptions& options) {
  if (options.batch_size < 1) {
    fail("DataLoader: batch_size must be at least 1, not {}", options.batch_size);
  }
  if (options.workers < 0 || options.workers > max_workers) {
    fail("DataLoader: workers must be from 0 to {}, not {}", max_workers, options.workers);
  }
  if (options.prefetch && options.workers == 0) {
    fail("DataLoader: prefetch needs workers");
  }
  if (options.prefetch && *options.prefetch < 1) {
    fail("DataLoader: prefetch must be at least 1, not {}", *options.prefetch);
  }
  if (options.rank < 0 || options.rank >= options.ranks) {
    fail("DataLoader: there is no rank {} among {}", options.rank, options.ranks);
  }
}

void check_order(const LoaderOptions& options) {
  if (options.batch_sampler && (options.batch_size != 1 || options.shuffle || options.sampler ||
                                options.last_batch != LastBatch::keep)) {
    fail(
        "DataLoader: a batch_sampler takes the place of batch_size, shuffle, last_batch and "
        "sampler; leave those out");
  }
  if (options.sampler && options.shuffle) {
    fail("DataLoader: a sampler takes the place of shuffle; leave one out");
  }
  if (options.sampler && options.last_batch == LastBatch::rollover) {
    fail("DataLoader: rollover is not supported with a sampler, whose epochs may differ in length");
  }
}

/// All that decides the batches, apart from a user's own code.
Json::Object settings_of(std::int64_t samples, const LoaderOptions& options) {
  constexpr std::array policies = {"keep", "discard", "rollover"};
  const char* own_order = options.batch_sampler ? "batch_sampler" : "sampler";
  const char* our_order = options.shuffle ? "shuffled" : "sequential";
  return {{"samples", samples},
          {"order", options.batch_sampler || options.sampler ? own_order : our_order},
          {"batch_size", options.batch_size},
          {"last_batch", policies.at(static_cast<std::size_t>(options.last_batch))},
          {"seed", std::to_string(options.seed)}};
}

void check_batch(LoaderPosition place, const Epoch& epoch) {
  if (place.batch < 0 || place.batch > epoch.batches()) {
    fail("DataLoader: cannot stand after batch {} of an epoch of {}", place.batch, epoch.batches());
  }
}

/// What a saved state says.
struct Saved {
  LoaderPosition position;
  std::string fingerprint;
};

Saved parse_state(std::string_view text, const Json::Object& settings) try {
  const Json state = Json::parse(text);
  for (const auto& [key, value] : settings) {
    if (state.at(key).dump() != value.dump()) {
      fail("DataLoader: the saved loader has {} = {}, but this one has {}; nothing was restored",
           key, state.at(key).excerpt(), value.dump());
    }
  }
  return {{state.at("epoch").integer(), state.at("batch").integer()},
          state.at("fingerprint").string()};
} catch (const FormatError& error) {
  fail<FormatError>("DataLoader: the saved state is damaged, or is no loader's: {}", error.what());
}

}  // namespace

struct DataLoader::State {
  SharedDataset dataset;
  LoaderOptions options;
  std::int64_t samples = 0;

  /// Guards what follows. No user's code runs under it.
  std::mutex mutex;
  LoaderPosition position;
  /// Whether the next loop goes on from `position` even in the middle of an epoch.
  bool resumes = false;
  /// The number of the one loop that may move `position`.
  std::int64_t loop = 0;
  std::shared_ptr<const Epoch> planned;
  std::map<std::int64_t, std::string> skipped;
  std::optional<std::int64_t> failed_sample;

  /// The plan of an epoch. It is kept, so that a sampler is asked once for each.
  std::shared_ptr<const Epoch> epoch(std::int64_t number) {
    if (const std::lock_guard lock(mutex); planned && planned->number == number) {
      return planned;
    }
    auto fresh = std::make_shared<const Epoch>(plan_epoch(number, samples, options));
    const std::lock_guard lock(mutex);
    return planned = std::move(fresh);
  }

  /// The plan of the epoch of `place`, which must exist.
  std::shared_ptr<const Epoch> epoch_at(LoaderPosition place) {
    if (place.epoch < 0 || place.epoch > max_epoch) {
      fail("DataLoader: there is no epoch {}", place.epoch);
    }
    return epoch(place.epoch);
  }

  void move_to(LoaderPosition place, const std::shared_ptr<const Epoch>& plan) {
    const std::lock_guard lock(mutex);
    position = place;
    planned = plan;
    resumes = true;
    ++loop;
  }
};

struct Pass::State {
  std::shared_ptr<DataLoader::State> loader;
  std::int64_t loop = 0;
  std::shared_ptr<const Epoch> epoch;
  std::int64_t batch = 0;
  std::int64_t batch_size = 0;
  std::int64_t skipped_count = 0;
  bool finished = false;
  /// Last, so that its threads stop before what they read is destroyed.
  std::unique_ptr<Prefetcher> prefetcher;

  std::optional<Assembled> make(std::int64_t number, FunctionRef<bool()> is_unwanted) const {
    return assemble(*loader->dataset, loader->options, *epoch, number, is_unwanted);
  }

  Assembled fetch() {
    std::optional<Assembled> made = prefetcher ? prefetcher->take() : std::nullopt;
    if (!made || made->error || batch + 1 == epoch->batches()) {
      prefetcher.reset();
    }
    if (!made) {
      made = make(batch, [] { return false; });
    }
    return std::move(*made);
  }

  /// The loader's lock, if this is still its loop.
  std::unique_lock<std::mutex> lock() {
    std::unique_lock held(loader->mutex);
    if (loader->loop != loop) {
      held.unlock();
      prefetcher.reset();
      fail<Error>(
          "DataLoader: this loop was ended by an error, a seek, a restore or a newer loop over the "
          "same loader; loops that run side by side need a loader each");
    }
    return held;
  }
};

DataLoader::DataLoader(SharedDataset dataset, LoaderOptions options)
    : state_(std::make_shared<State>()) {
  if (dataset == nullptr) {
    fail("DataLoader: the dataset is null");
  }
  check_numbers(options);
  check_order(options);
  state_->samples = dataset->size();
  if (state_->samples < 0) {
    fail("DataLoader: the dataset's size is {}", state_->samples);
  }
  state_->dataset = std::move(dataset);
  state_->options = std::move(options);
}

const SharedDataset& DataLoader::dataset() const { return state_->dataset; }

const LoaderOptions& DataLoader::options() const { return state_->options; }

std::int64_t DataLoader::size() const { return state_->epoch(epoch())->batches(); }

LoaderPosition DataLoader::position() const {
  const std::lock_guard lock(state_->mutex);
  return state_->position;
}

std::map<std::int64_t, std::string> DataLoader::skipped() const {
  const std::lock_guard lock(state_->mutex);
  return state_->skipped;
}

std::optional<std::int64_t> DataLoader::failed_sample() const {
  const std::lock_guard lock(state_->mutex);
  return state_->failed_sample;
}

void DataLoader::seek(LoaderPosition position) {
  const auto plan = state_->epoch_at(position);
  check_batch(position, *plan);
  state_->move_to(position, plan);
}

Pass DataLoader::start() {
  if (const std::int64_t now = state_->dataset->size(); now != state_->samples) {
    fail<Error>("DataLoader: the dataset had {} samples and now has {}; make a new loader",
                state_->samples, now);
  }
  auto pass = std::make_unique<Pass::State>();
  pass->loader = state_;
  LoaderPosition place;
  {
    const std::lock_guard lock(state_->mutex);
    if (state_->position.batch > 0 && !state_->resumes) {
      state_->position = {.epoch = state_->position.epoch + 1};
    }
    state_->failed_sample.reset();
    pass->loop = ++state_->loop;
    place = state_->position;
  }
  pass->epoch = state_->epoch(place.epoch);
  pass->batch = place.batch;
  if (const int workers = options().workers; workers > 0 && place.batch < pass->epoch->batches()) {
    pass->prefetcher = std::make_unique<Prefetcher>(
        std::bind_front(&Pass::State::make, pass.get()),
        Prefetcher::Options{.start = place.batch,
                            .stop = pass->epoch->batches(),
                            .workers = workers,
                            .ahead = options().prefetch.value_or(2 * workers)});
  }
  return Pass(std::move(pass));
}

DataLoader::Iterator DataLoader::begin() { return Iterator(start()); }

std::string DataLoader::save_state() const {
  const LoaderPosition place = position();
  Json::Object state = settings_of(state_->samples, options());
  state.push_back({"epoch", place.epoch});
  state.push_back({"batch", place.batch});
  state.push_back({"fingerprint", std::to_string(state_->epoch(place.epoch)->fingerprint())});
  return Json(std::move(state)).dump();
}

std::function<void()> DataLoader::prepare_restore(std::string_view state) {
  const Saved saved = parse_state(state, settings_of(state_->samples, options()));
  auto plan = state_->epoch_at(saved.position);
  // At the start of an epoch nothing can be repeated or lost, whatever the order.
  if (saved.position.batch != 0 && std::to_string(plan->fingerprint()) != saved.fingerprint) {
    fail(
        "DataLoader: epoch {} has other batches than when it was saved; a sampler must depend only "
        "on the epoch and on the default generator; nothing was restored",
        saved.position.epoch);
  }
  check_batch(saved.position, *plan);
  return [loader = state_, place = saved.position, plan = std::move(plan)] {
    loader->move_to(place, plan);
  };
}

Pass::Pass(std::unique_ptr<State> state) : state_(std::move(state)) {}
Pass::Pass(Pass&&) noexcept = default;
Pass& Pass::operator=(Pass&&) noexcept = default;
Pass::~Pass() = default;

std::optional<Tree> Pass::next() {
  State& pass = *state_;
  DataLoader::State& loader = *pass.loader;
  if (pass.finished) {
    return std::nullopt;
  }
  if (const auto lock = pass.lock(); pass.batch == pass.epoch->batches()) {
    loader.position = {.epoch = pass.epoch->number + 1};
    loader.resumes = false;
    pass.finished = true;
    return std::nullopt;
  }
  Assembled made = pass.fetch();
  const auto lock = pass.lock();
  if (made.error) {
    loader.failed_sample = made.failed_sample;
    ++loader.loop;
    std::rethrow_exception(made.error);
  }
  loader.position.batch = ++pass.batch;
  loader.resumes = false;
  loader.skipped.merge(made.skipped);
  pass.batch_size = made.samples;
  pass.skipped_count = made.skipped_count;
  return std::move(made.batch);
}

bool Pass::wait(std::chrono::milliseconds patience) {
  return !state_->prefetcher || state_->prefetcher->wait(patience);
}

std::int64_t Pass::batch_size() const { return state_->batch_size; }

std::int64_t Pass::skipped_count() const { return state_->skipped_count; }

}  // namespace glueball::data
