#include "glueball/train/open_mpi.h"

#include <dlfcn.h>

#include <cstdlib>

#include "glueball/base/fail.h"

namespace glueball::distributed {

OpenMpi OpenMpi::load() {
  const char* chosen = std::getenv("GLUEBALL_MPI_LIBRARY");
  const char* name = chosen != nullptr && *chosen != '\0' ? chosen : "libmpi.so.40";
  // Open MPI's plug-ins look for its symbols in the global scope.
  void* library = dlopen(name, RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) {
    fail<Error>(
        "distributed.init: this process is one of a job's, but Open MPI's library does not load: "
        "{}. Install it (apt install openmpi-bin), or set GLUEBALL_MPI_LIBRARY to its path",
        dlerror());
  }
  const auto find = [&]<class Pointer>(Pointer& pointer, const char* symbol) {
    // A program that links MPI itself has the live copies of its objects, so it is searched too.
    void* address = dlsym(RTLD_DEFAULT, symbol);
    if (address == nullptr) {
      fail<Error>("distributed.init: {} is not Open MPI's library, as it lacks {}", name, symbol);
    }
    pointer = reinterpret_cast<Pointer>(address);
  };
  OpenMpi mpi{};
  find(mpi.world, "ompi_mpi_comm_world");
  find(mpi.byte, "ompi_mpi_byte");
  find(mpi.initialized, "MPI_Initialized");
  find(mpi.finalized, "MPI_Finalized");
  find(mpi.init_thread, "MPI_Init_thread");
  find(mpi.finalize, "MPI_Finalize");
  find(mpi.comm_dup, "MPI_Comm_dup");
  find(mpi.comm_rank, "MPI_Comm_rank");
  find(mpi.comm_size, "MPI_Comm_size");
  find(mpi.isend, "MPI_Isend");
  find(mpi.irecv, "MPI_Irecv");
  find(mpi.iprobe, "MPI_Iprobe");
  find(mpi.get_count, "MPI_Get_count");
  find(mpi.waitall, "MPI_Waitall");
  find(mpi.bcast, "MPI_Bcast");
  return mpi;
}

}  // namespace glueball::distributed
