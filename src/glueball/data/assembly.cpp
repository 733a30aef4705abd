#include "glueball/data/assembly.h"

#include <algorithm>
#include <typeinfo>

#include "glueball/base/fail.h"
#include "glueball/data/isolation.h"
#include "glueball/data/samples.h"

namespace glueball::data {
namespace {

/// An error with `message`, if `error` is exactly of one of these classes. Another class may hold
/// more than a message, so it cannot be made anew.
template <class... Classes>
std::exception_ptr reworded(const std::exception& error, const std::string& message) {
  std::exception_ptr result;
  ((typeid(error) == typeid(Classes) ? void(result = std::make_exception_ptr(Classes(message)))
                                     : void()),
   ...);
  return result;
}

/// The exception in flight, of its own class, saying `where` it happened if it can be made to.
std::exception_ptr located(const std::string& where) {
  const auto message = [&](const std::exception& error) {
    return fmt::format("DataLoader: {}: {}", where, error.what());
  };
  try {
    throw;
  } catch (SampleFailure& error) {
    error.add_note("DataLoader: raised for " + where);
  } catch (const Misfit& error) {
    return std::make_exception_ptr(ValueError(message(error)));
  } catch (const FileError& error) {
    if (typeid(error) == typeid(FileError)) {
      return std::make_exception_ptr(FileError(message(error), error.code()));
    }
  } catch (const std::exception& error) {
    if (auto result = reworded<Error, ValueError, TypeError, IndexError, KeyError, FormatError,
                               std::runtime_error, std::logic_error, std::invalid_argument,
                               std::out_of_range>(error, message(error))) {
      return result;
    }
  } catch (...) {
    return std::current_exception();
  }
  return std::current_exception();
}

/// What the exception in flight says is wrong with the data, unless it is the program's mistake.
std::optional<std::string> damage() {
  try {
    throw;
  } catch (const SampleFailure& error) {
    return error.damage();
  } catch (const FormatError& error) {
    return error.what();
  } catch (const FileError& error) {
    return error.what();
  } catch (...) {
    return std::nullopt;
  }
}

class Assembler {
 public:
  Assembler(const Dataset& dataset, const LoaderOptions& options, const Epoch& epoch,
            std::int64_t batch, FunctionRef<bool()> is_unwanted)
      : dataset_(dataset),
        options_(options),
        epoch_(epoch),
        batch_(batch),
        is_unwanted_(is_unwanted) {}

  std::optional<Assembled> run() {
    try {
      const Isolation isolation(
          stream_seed(options_.seed, Purpose::batch, {epoch_.number, batch_, options_.rank}));
      if (!gather() && !read_and_join()) {
        return std::nullopt;
      }
    } catch (...) {
      result_.error = located(result_.failed_sample
                                  ? fmt::format("sample {}", *result_.failed_sample)
                                  : fmt::format("batch {} of epoch {}", batch_, epoch_.number));
    }
    return std::move(result_);
  }

 private:
  /// The place where the run of `rank` starts. The lower ranks get the longer runs.
  std::int64_t start_of(std::int64_t rank) const {
    const std::int64_t first = epoch_.bounds[batch_];
    const std::int64_t count = epoch_.bounds[batch_ + 1] - first;
    return first + rank * (count / options_.ranks) + std::min(rank, count % options_.ranks);
  }

  bool gather() {
    const std::int64_t start = start_of(options_.rank);
    const std::int64_t count = start_of(options_.rank + 1) - start;
    if (options_.batchify || options_.skip_bad_samples || count == 0) {
      return false;
    }
    std::optional<Tree> batch = dataset_.gather(std::span(epoch_.indices).subspan(start, count));
    if (batch) {
      result_.batch = std::move(*batch);
      result_.samples = count;
    }
    return batch.has_value();
  }

  bool read_and_join() {
    const std::int64_t start = start_of(options_.rank);
    for (std::int64_t place = start; place < start_of(options_.rank + 1); ++place) {
      if (is_unwanted_()) {
        return false;
      }
      read(epoch_.indices[place], place, result_.skipped);
    }
    result_.samples = std::ssize(samples_);
    result_.skipped_count = start_of(options_.rank + 1) - start - result_.samples;
    if (samples_.empty() && !read_model()) {
      return false;
    }
    result_.batch = result_.samples == 0 ? emptied(join()) : join();
    return true;
  }

  /// Reads any one sample, since only a sample shows the dtypes and shapes of an empty batch.
  bool read_model() {
    const std::int64_t size = dataset_.size();
    const std::int64_t place = start_of(0);
    std::map<std::int64_t, std::string> bad;
    for (std::int64_t i = 0; i < size && samples_.empty(); ++i) {
      if (is_unwanted_()) {
        return false;
      }
      read((epoch_.indices[place] + i) % size, place, bad);
    }
    if (samples_.empty()) {
      fail<FormatError>("all {} samples are bad; the first: {}", size, bad.begin()->second);
    }
    return true;
  }

  // Draws follow the place and not the index, so that a sample that is taken twice in an epoch is
  // augmented in two ways.
  void read(std::int64_t index, std::int64_t place, std::map<std::int64_t, std::string>& skipped) {
    const Isolation isolation(stream_seed(options_.seed, Purpose::sample, {epoch_.number, place}));
    try {
      samples_.push_back(dataset_.get(index));
      indices_.push_back(index);
    } catch (...) {
      std::optional<std::string> reason = options_.skip_bad_samples ? damage() : std::nullopt;
      if (!reason) {
        result_.failed_sample = index;
        throw;
      }
      skipped.emplace(index, std::move(*reason));
    }
  }

  Tree join() {
    try {
      return options_.batchify ? options_.batchify(samples_) : stack_samples(samples_);
    } catch (const Misfit& misfit) {
      // A user's function may have stacked a list of its own.
      if (misfit.position() < indices_.size()) {
        result_.failed_sample = indices_[misfit.position()];
      }
      throw;
    }
  }

  const Dataset& dataset_;
  const LoaderOptions& options_;
  const Epoch& epoch_;
  std::int64_t batch_;
  FunctionRef<bool()> is_unwanted_;
  std::vector<Tree> samples_;
  std::vector<std::int64_t> indices_;
  Assembled result_;
};

}  // namespace

std::optional<Assembled> assemble(const Dataset& dataset, const LoaderOptions& options,
                                  const Epoch& epoch, std::int64_t batch,
                                  FunctionRef<bool()> is_unwanted) {
  return Assembler(dataset, options, epoch, batch, is_unwanted).run();
}

}  // namespace glueball::data
