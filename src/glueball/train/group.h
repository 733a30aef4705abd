#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "glueball/base/function_ref.h"
#include "glueball/engine/tensor.h"

namespace glueball::distributed {

class Transport;

/// A handle on the processes that train together. Every rank must make the same calls in the same
/// order; where they do not, or one has exited, the call raises on all ranks. Results are off the
/// tape, and have the same bits on every rank.
class Group {
 public:
  /// A group of this process alone.
  Group() = default;

  /// This process's number, from 0.
  int rank() const;
  /// The number of processes.
  int size() const;

  /// Returns when every rank has called it.
  void barrier() const;
  /// The `value` of the rank `root`. Those of the others are not read, and may be undefined.
  Tensor broadcast(const Tensor& value, int root = 0) const;
  /// The sum of the ranks' values, added in the order of the ranks. They must agree in shape and
  /// dtype. A 16-bit float is added as float32 and rounded once.
  Tensor sum(const Tensor& value) const;
  /// The same for each of `values`, which travel together in buckets.
  Tensors sum(const Tensors& values) const;
  /// The `bytes` of every rank, in the order of the ranks.
  std::vector<std::string> gather(std::string_view bytes) const;
  /// Runs `action` on each rank. If it raises on any, this raises on all, so that none is left
  /// waiting. The action must not use the group. Errors call the whole `name`.
  void together(std::string_view name, FunctionRef<void()> action) const;

  /// The connection, for the library's own use. It is null in a group of one.
  Transport* transport() const { return transport_; }

 private:
  friend Group init();

  Transport* transport_ = nullptr;
};

/// Joins the job that Open MPI's `mpirun` started, or without a launcher returns a group of one.
/// Later calls return the same group. Under another launcher, or without the library, it raises.
Group init();

}  // namespace glueball::distributed
