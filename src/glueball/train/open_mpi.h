#pragma once

#include <cstddef>

// The part of Open MPI's binary interface that we call, as releases 3 to 5 have it. Declaring it
// here lets a build that never saw MPI run under `mpirun`.

namespace glueball::distributed {

/// The functions and objects of the library. An error in any of them ends the job.
struct OpenMpi {
  /// A communicator, a datatype or a request.
  using Handle = void*;

  struct Status {
    int source;
    int tag;
    int error;
    int cancelled;
    std::size_t bytes;
  };

  static constexpr int any_tag = -1;
  static constexpr int thread_serialized = 2;

  /// Loads the library for good, or raises.
  static OpenMpi load();

  Handle world;
  Handle byte;
  int (*initialized)(int* flag);
  int (*finalized)(int* flag);
  int (*init_thread)(int* argc, char*** argv, int required, int* provided);
  int (*finalize)();
  int (*comm_dup)(Handle communicator, Handle* copy);
  int (*comm_rank)(Handle communicator, int* rank);
  int (*comm_size)(Handle communicator, int* size);
  int (*isend)(const void* data, int count, Handle type, int rank, int tag, Handle communicator,
               Handle* request);
  int (*irecv)(void* data, int count, Handle type, int rank, int tag, Handle communicator,
               Handle* request);
  int (*iprobe)(int rank, int tag, Handle communicator, int* flag, Status* status);
  int (*get_count)(const Status* status, Handle type, int* count);
  int (*waitall)(int count, Handle* requests, Status* statuses);
  int (*bcast)(void* data, int count, Handle type, int root, Handle communicator);
};

}  // namespace glueball::distributed
