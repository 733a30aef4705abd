#include "glueball/train/transport.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <thread>

#include "glueball/base/fail.h"

namespace glueball::distributed {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view exit_call = "exit";
// MPI counts in `int`.
constexpr std::size_t longest_piece = std::size_t{1} << 30;

template <class Byte>
void for_each_piece(std::span<Byte> bytes, const auto& action) {
  for (std::size_t at = 0; at < bytes.size(); at += longest_piece) {
    action(bytes.data() + at, static_cast<int>(std::min(longest_piece, bytes.size() - at)));
  }
}

/// A message is a heading, a zero and a body.
std::string compose(std::string_view heading, std::string_view body) {
  return std::string(heading).append(1, '\0').append(body);
}

std::string_view heading_of(std::string_view message) {
  return message.substr(0, message.find('\0'));
}

std::string body_of(std::string message) {
  message.erase(0, heading_of(message).size() + 1);
  return message;
}

std::string describe(std::string_view call) {
  return call == exit_call ? "has exited" : fmt::format("called {}", call);
}

}  // namespace

Transport::Transport() : process_(getpid()) {
  int started = 0;
  mpi_.initialized(&started);
  if (started == 0) {
    int provided = 0;
    mpi_.init_thread(nullptr, nullptr, OpenMpi::thread_serialized, &provided);
    started_mpi_ = true;
  }
  // A communicator of our own keeps these messages apart from any that the program sends.
  mpi_.comm_dup(mpi_.world, &communicator_);
  mpi_.comm_rank(communicator_, &rank_);
  mpi_.comm_size(communicator_, &size_);
}

std::unique_lock<std::recursive_mutex> Transport::lock() {
  if (getpid() != process_) {
    fail<Error>("a process forked from rank {} is not in the group, and cannot use it", rank_);
  }
  std::unique_lock held(mutex_);
  if (left_) {
    fail<Error>("rank {} has left the group, as its process is exiting", rank_);
  }
  return held;
}

std::vector<std::string> Transport::meet(std::string_view call, std::string_view note) {
  const auto held = lock();
  std::vector<std::string> messages = trade_notes(call, note);
  for (int rank = 1; rank < size_; ++rank) {
    if (heading_of(messages[rank]) != heading_of(messages[0])) {
      fail<Error>("{}: rank 0 {} but rank {} {}; all ranks must make the same calls in one order",
                  call, describe(heading_of(messages[0])), rank,
                  describe(heading_of(messages[rank])));
    }
  }
  for (std::string& message : messages) {
    message = body_of(std::move(message));
  }
  return messages;
}

std::vector<std::string> Transport::trade_notes(std::string_view call, std::string_view note) {
  std::vector<std::string> messages(size_);
  messages[rank_] = compose(call, note);
  if (messages[rank_].size() > INT_MAX) {
    fail("{}: a rank can give at most 2 GiB, not {} bytes", call, note.size());
  }
  post(messages[rank_], meeting_tag, 0);
  for (int rank = 0; rank < size_; ++rank) {
    while (messages[rank].empty()) {
      if (const OpenMpi::Status status = peek(rank); status.tag == offer_tag) {
        keep_offer(status);
      } else {
        messages[rank] = receive(status);
      }
    }
  }
  wait(posts_);
  posted_.clear();
  return messages;
}

void Transport::exchange(const std::vector<std::span<const std::byte>>& outgoing,
                         const std::vector<std::span<std::byte>>& incoming) {
  std::vector<OpenMpi::Handle> requests;
  // Each rank starts with a different partner, so that they do not all send to one at once.
  for (int distance = 1; distance < size_; ++distance) {
    const int from = (rank_ + size_ - distance) % size_;
    const int to = (rank_ + distance) % size_;
    for_each_piece(incoming[from], [&](std::byte* data, int count) {
      mpi_.irecv(data, count, mpi_.byte, from, data_tag, communicator_, &requests.emplace_back());
    });
    for_each_piece(outgoing[to], [&](const std::byte* data, int count) {
      mpi_.isend(data, count, mpi_.byte, to, data_tag, communicator_, &requests.emplace_back());
    });
  }
  wait(requests);
}

void Transport::broadcast(std::span<std::byte> bytes, int root) {
  for_each_piece(bytes, [&](std::byte* data, int count) {
    mpi_.bcast(data, count, mpi_.byte, root, communicator_);
  });
}

void Transport::offer(std::string_view key, std::string_view bytes) {
  const auto held = lock();
  if (rank_ + 1 < size_ && key.size() + bytes.size() < INT_MAX) {
    post(compose(key, bytes), offer_tag, rank_ + 1);
  }
}

std::optional<std::string> Transport::take_offer(const std::string& key) {
  const auto held = lock();
  for (int rank = 0; rank < rank_; ++rank) {
    while (!offers_.contains({key, rank})) {
      const OpenMpi::Status status = peek(rank);
      if (status.tag != offer_tag) {
        break;
      }
      keep_offer(status);
    }
    if (auto found = offers_.extract({key, rank})) {
      return std::move(found.mapped());
    }
  }
  return std::nullopt;
}

void Transport::drop_offers(std::string_view prefix) {
  const auto held = lock();
  std::erase_if(offers_, [&](const auto& offer) { return offer.first.first.starts_with(prefix); });
}

void Transport::leave() {
  if (getpid() != process_) {
    return;
  }
  // If a thread is still in a call, the launcher sees an exit without a shutdown and ends the job.
  const std::unique_lock held(mutex_, std::try_to_lock);
  int finished = 0;
  mpi_.finalized(&finished);
  if (!held || finished != 0) {
    return;
  }
  const auto leaves = [](const std::string& message) { return heading_of(message) == exit_call; };
  while (!left_) {
    left_ = std::ranges::all_of(trade_notes(exit_call, {}), leaves);
  }
  if (started_mpi_) {
    mpi_.finalize();
  }
}

void Transport::post(std::string message, Tag tag, int first_rank) {
  const std::string& kept = posted_.emplace_back(std::move(message));
  for (int rank = first_rank; rank < size_; ++rank) {
    if (rank != rank_) {
      mpi_.isend(kept.data(), static_cast<int>(kept.size()), mpi_.byte, rank, tag, communicator_,
                 &posts_.emplace_back());
    }
  }
}

// MPI's own waits spin. A rank that is early, as when rank 0 writes a file, should free its core.
OpenMpi::Status Transport::peek(int rank) {
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    OpenMpi::Status status{};
    int arrived = 0;
    mpi_.iprobe(rank, OpenMpi::any_tag, communicator_, &arrived, &status);
    if (arrived != 0) {
      return status;
    }
    if (std::chrono::steady_clock::now() - start < 2ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(100us);
    }
  }
}

std::string Transport::receive(const OpenMpi::Status& status) {
  int count = 0;
  mpi_.get_count(&status, mpi_.byte, &count);
  std::string message(count, '\0');
  std::vector<OpenMpi::Handle> request(1);
  mpi_.irecv(message.data(), count, mpi_.byte, status.source, status.tag, communicator_,
             request.data());
  wait(request);
  return message;
}

void Transport::keep_offer(const OpenMpi::Status& status) {
  std::string message = receive(status);
  const std::string key(heading_of(message));
  offers_[{key, status.source}] = body_of(std::move(message));
}

void Transport::wait(std::vector<OpenMpi::Handle>& requests) {
  if (!requests.empty()) {
    mpi_.waitall(static_cast<int>(requests.size()), requests.data(), nullptr);
    requests.clear();
  }
}

}  // namespace glueball::distributed
