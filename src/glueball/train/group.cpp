#include "glueball/train/group.h"

#include <algorithm>
#include <exception>

#include "glueball/base/fail.h"
#include "glueball/engine/thread_state.h"
#include "glueball/engine/value.h"
#include "glueball/ops/shape.h"
#include "glueball/train/buckets.h"
#include "glueball/train/transport.h"

namespace glueball::distributed {
namespace {

using engine::Layout;

void refuse_tracing() {
  if (engine::Tracer* tracer = engine::thread_state.tracer) {
    tracer->on_untraceable("a call of a group");
  }
}

/// The row-major layout of a tensor like `value`, or nothing if that is undefined.
std::string layout_note(const Tensor& value) {
  if (!value.defined()) {
    return {};
  }
  const Layout layout = Layout::dense(value.dtype(), engine::layout_of(value).dims);
  std::vector<std::int64_t> words(engine::encoded_size(layout));
  engine::encode(layout, words.data());
  return to_note(words);
}

Layout layout_in(std::string_view note) {
  const auto words = from_note<std::int64_t>(note);
  const std::int64_t* next = words.data();
  return engine::decode_layout(next);
}

/// The class of an exception that a rank had.
enum class Failure : char { other, value, type, index, key, format, file };

/// The class, the system's code and the message of the exception that is being handled.
std::string failure_note() {
  const auto note = [](Failure kind, const char* message, int code = 0) {
    return fmt::format("{}{} {}", static_cast<char>(kind), code, message);
  };
  try {
    throw;
  } catch (const FileError& error) {
    return note(Failure::file, error.what(), error.code().value());
  } catch (const FormatError& error) {
    return note(Failure::format, error.what());
  } catch (const ValueError& error) {
    return note(Failure::value, error.what());
  } catch (const TypeError& error) {
    return note(Failure::type, error.what());
  } catch (const IndexError& error) {
    return note(Failure::index, error.what());
  } catch (const KeyError& error) {
    return note(Failure::key, error.what());
  } catch (const std::exception& error) {
    return note(Failure::other, error.what());
  } catch (...) {
    return note(Failure::other, "an exception of an unknown type");
  }
}

// The class is kept, so that a handler takes the same branch on every rank.
[[noreturn]] void fail_as(int rank, const std::string& note) {
  const std::string message = fmt::format("on rank {}: {}", rank, note.substr(note.find(' ') + 1));
  switch (static_cast<Failure>(note[0])) {
    case Failure::file:
      throw FileError(message, {std::stoi(note.substr(1)), std::generic_category()});
    case Failure::format:
      throw FormatError(message);
    case Failure::value:
      throw ValueError(message);
    case Failure::type:
      throw TypeError(message);
    case Failure::index:
      throw IndexError(message);
    case Failure::key:
      throw KeyError(message);
    case Failure::other:
      break;
  }
  throw Error(message);
}

/// Raises on all ranks unless their `values` are alike.
void check_alike(Transport& transport, const Tensors& values) {
  std::string own;
  for (const Tensor& value : values) {
    own += fmt::format("{} {}\n", value.dtype(), engine::layout_of(value).dims);
  }
  const std::vector<std::string> notes = transport.meet("sum", own);
  for (int rank = 1; rank < transport.size(); ++rank) {
    const std::string_view first = notes[0];
    const std::string_view other = notes[rank];
    if (first == other) {
      continue;
    }
    const auto same = first.substr(0, std::ranges::mismatch(first, other).in1 - first.begin());
    const auto line = [start = same.rfind('\n') + 1](std::string_view text) {
      return start == text.size() ? "missing" : text.substr(start, text.find('\n', start) - start);
    };
    fail("sum: tensor {} is {} on rank 0 but {} on rank {}", std::ranges::count(same, '\n'),
         line(first), line(other), rank);
  }
}

void check_summable(const Tensors& values) {
  for (const Tensor& value : values) {
    if (value.dtype() == DType::boolean) {
      fail<TypeError>("sum: a group adds numbers, and not bools; convert them with astype");
    }
  }
}

}  // namespace

int Group::rank() const { return transport_ != nullptr ? transport_->rank() : 0; }

int Group::size() const { return transport_ != nullptr ? transport_->size() : 1; }

void Group::barrier() const {
  if (transport_ != nullptr) {
    transport_->meet("barrier");
  }
}

Tensor Group::broadcast(const Tensor& value, int root) const {
  refuse_tracing();
  std::unique_lock<std::recursive_mutex> held;
  std::vector<std::string> notes = {rank() == root ? layout_note(value) : ""};
  if (transport_ != nullptr) {
    held = transport_->lock();
    notes = transport_->meet(fmt::format("broadcast from {}", root), notes[0]);
  }
  if (root < 0 || root >= size()) {
    fail<IndexError>("broadcast: the root must be a rank from 0 to {}, not {}", size() - 1, root);
  }
  if (notes[root].empty()) {
    fail("broadcast: the root, rank {}, gave no tensor", root);
  }
  if (transport_ == nullptr) {
    return detach(value);
  }
  const Layout layout = layout_in(notes[root]);
  return engine::make_tensor(layout, [&](std::byte* data) {
    if (rank() == root) {
      value.copy_to(data, layout.dtype);
    }
    transport_->broadcast(std::span(data, layout.bytes()), root);
  });
}

Tensor Group::sum(const Tensor& value) const { return sum(Tensors{value})[0]; }

Tensors Group::sum(const Tensors& values) const {
  refuse_tracing();
  if (transport_ == nullptr) {
    check_summable(values);
    Tensors sums;
    std::ranges::transform(values, std::back_inserter(sums), detach);
    return sums;
  }
  // Deferred arithmetic runs before the meeting, after which the other ranks wait by spinning.
  for (const Tensor& value : values) {
    engine::read(value);
  }
  const auto held = transport_->lock();
  check_alike(*transport_, values);
  check_summable(values);
  return sum_in_buckets(*transport_, values);
}

std::vector<std::string> Group::gather(std::string_view bytes) const {
  return transport_ != nullptr ? transport_->meet("gather", bytes)
                               : std::vector{std::string(bytes)};
}

void Group::together(std::string_view name, FunctionRef<void()> action) const {
  if (transport_ == nullptr) {
    action();
    return;
  }
  try {
    action();
  } catch (...) {
    transport_->meet(name, failure_note());
    throw;
  }
  const std::vector<std::string> notes = transport_->meet(name);
  for (int rank = 0; rank < size(); ++rank) {
    if (!notes[rank].empty()) {
      fail_as(rank, notes[rank]);
    }
  }
}

}  // namespace glueball::distributed
