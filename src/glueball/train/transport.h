#pragma once

#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "glueball/train/open_mpi.h"

namespace glueball::distributed {

/// Moves bytes between the ranks of a job. MPI does no arithmetic for us, as the order of its sums
/// depends on its release and on the network.
class Transport {
 public:
  /// Joins the job.
  Transport();

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Keeps this process's other threads out, for a call of several parts.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock();

  /// Starts every collective call, and returns each rank's `note`. It raises on all ranks unless
  /// they all came with the same `call`, so that a mismatch is never a hang or a wrong result.
  std::vector<std::string> meet(std::string_view call, std::string_view note = {});
  /// After a meeting: sends `outgoing[r]` to each other rank `r`, and fills `incoming[r]` from it.
  void exchange(const std::vector<std::span<const std::byte>>& outgoing,
                const std::vector<std::span<std::byte>>& incoming);
  /// After a meeting: fills `bytes` with those of `root`.
  void broadcast(std::span<std::byte> bytes, int root);

  /// Sends `bytes` to all higher ranks, which need not ask for them. It does not wait.
  void offer(std::string_view key, std::string_view bytes);
  /// What the lowest rank offers under `key` before its next meeting, if any does. A rank waits
  /// only for lower ones, so this cannot deadlock, and the answer does not depend on timing.
  std::optional<std::string> take_offer(const std::string& key);
  /// Drops the offers that have come and whose keys start with `prefix`.
  void drop_offers(std::string_view prefix);

  /// Waits until every rank is leaving, and shuts MPI down. Their other calls raise meanwhile.
  void leave();

 private:
  enum Tag : int { meeting_tag, offer_tag, data_tag };

  std::vector<std::string> trade_notes(std::string_view call, std::string_view note);
  /// Starts to send a message, which is kept until the end of the next meeting.
  void post(std::string message, Tag tag, int first_rank);
  /// Waits for the next message from `rank`, and leaves it unread.
  OpenMpi::Status peek(int rank);
  std::string receive(const OpenMpi::Status& status);
  void keep_offer(const OpenMpi::Status& status);
  void wait(std::vector<OpenMpi::Handle>& requests);

  const OpenMpi mpi_ = OpenMpi::load();
  const int process_;
  bool started_mpi_ = false;
  bool left_ = false;
  OpenMpi::Handle communicator_ = nullptr;
  int rank_ = 0;
  int size_ = 1;
  std::recursive_mutex mutex_;
  std::list<std::string> posted_;
  std::vector<OpenMpi::Handle> posts_;
  /// By key and sender.
  std::map<std::pair<std::string, int>, std::string> offers_;
};

/// The bytes of `values`, as a note. The ranks have one byte order.
template <class T>
std::string to_note(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// The values that `to_note` was given.
template <class T>
std::vector<T> from_note(std::string_view note) {
  std::vector<T> values(note.size() / sizeof(T));
  note.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
  return values;
}

}  // namespace glueball::distributed
