// Finds out how the process was started, and joins its job.

#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "glueball/base/fail.h"
#include "glueball/base/thread_share.h"
#include "glueball/train/group.h"
#include "glueball/train/transport.h"

namespace glueball::distributed {
namespace {

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

std::int64_t number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::strtol(text, nullptr, 10) : 0;
}

/// A launcher whose jobs Open MPI cannot join, and the variable in which it counts its processes.
struct Launcher {
  const char* name;
  const char* variable;
};

constexpr std::array<Launcher, 4> foreign_launchers = {{
    {"MVAPICH's launcher", "MV2_COMM_WORLD_SIZE"},
    {"the launcher of MPICH or Intel MPI", "PMI_SIZE"},
    {"srun without --mpi=pmix", "SLURM_STEP_NUM_TASKS"},
    {"torchrun", "LOCAL_WORLD_SIZE"},
}};

/// Whether there is a job to join. Each of a foreign job's processes would train alone, unnoticed.
bool is_in_job() {
  if (is_set("OMPI_COMM_WORLD_SIZE")) {
    return number_in("OMPI_COMM_WORLD_SIZE") != 1;
  }
  if (is_set("PMIX_RANK")) {
    return number_in("SLURM_STEP_NUM_TASKS") != 1;
  }
  for (const auto& [name, variable] : foreign_launchers) {
    if (number_in(variable) > 1) {
      fail<Error>(
          "distributed.init: {} is {}, so {} started this job, which Glueball cannot join; use "
          "Open MPI's mpirun (mpirun.openmpi on Debian)",
          variable, number_in(variable), name);
    }
  }
  return false;
}

/// Where a rank runs.
struct Seat {
  std::array<char, 256> host;
  cpu_set_t cpus;
};

/// How many ranks, this one included, may run on any of this one's CPUs.
int count_neighbours(Transport& transport) {
  Seat own{};
  gethostname(own.host.data(), own.host.size() - 1);
  sched_getaffinity(0, sizeof(own.cpus), &own.cpus);
  int count = 0;
  for (const std::string& note : transport.meet("init", to_note(std::vector{own}))) {
    const Seat seat = from_note<Seat>(note).at(0);
    cpu_set_t common;
    CPU_AND(&common, &own.cpus, &seat.cpus);
    count += seat.host == own.host && CPU_COUNT(&common) > 0 ? 1 : 0;
  }
  return std::max(count, 1);
}

// Shutting MPI down waits for all ranks. One that has failed skips it, and the launcher, which
// sees its status, ends the others at once.
void leave_at_exit(int status, void* transport) {
  if (status == 0) {
    // The job may yet be ended while this rank waits.
    std::fflush(nullptr);
    static_cast<Transport*>(transport)->leave();
  }
}

Transport* join_job() {
  if (!is_in_job()) {
    return nullptr;
  }
  // It is never destroyed, as a static object may hold a group.
  auto* transport = new Transport;
  on_exit(leave_at_exit, transport);
  // MPI makes a job of one for a process whose launcher it does not understand.
  if (transport->size() == 1) {
    for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "PMI_SIZE"}) {
      if (number_in(variable) > 1) {
        fail<Error>(
            "distributed.init: {} is {}, but MPI found no other process; start the job with the "
            "mpirun that belongs to Open MPI's library",
            variable, number_in(variable));
      }
    }
    return nullptr;
  }
  share_default_threads(count_neighbours(*transport));
  return transport;
}

}  // namespace

Group init() {
  static Transport* const transport = join_job();
  Group group;
  group.transport_ = transport;
  return group;
}

}  // namespace glueball::distributed
