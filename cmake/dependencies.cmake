# Finds the system libraries. A missing one stops the configuration with its install line.

function(glueball_missing name debian_package)
  message(FATAL_ERROR "Glueball needs ${name}. On Debian or Ubuntu:\n"
                      "  sudo apt-get install ${debian_package}")
endfunction()

macro(glueball_require name debian_package)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    glueball_missing(${name} ${debian_package})
  endif()
endmacro()

find_package(Threads REQUIRED)
glueball_require(hwy libhwy-dev)
glueball_require(fmt libfmt-dev)
glueball_require(nlohmann_json nlohmann-json3-dev)
glueball_require(ZLIB zlib1g-dev)

# Debian's CMake package of libzip fails unless three command-line tools are installed as well.
if(NOT TARGET libzip::zip)
  find_path(LIBZIP_INCLUDE_DIR zip.h)
  find_library(LIBZIP_LIBRARY zip)
  if(NOT LIBZIP_INCLUDE_DIR OR NOT LIBZIP_LIBRARY)
    glueball_missing(libzip libzip-dev)
  endif()
  add_library(libzip::zip UNKNOWN IMPORTED)
  set_target_properties(libzip::zip PROPERTIES
    IMPORTED_LOCATION ${LIBZIP_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${LIBZIP_INCLUDE_DIR})
endif()

if(GLUEBALL_BUILD_TESTS)
  glueball_require(GTest "libgtest-dev libgmock-dev" CONFIG)
  find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)
  if(NOT RANDOM123_INCLUDE_DIR)
    glueball_missing(Random123 librandom123-dev)
  endif()
endif()
if(GLUEBALL_BUILD_BENCHMARKS)
  glueball_require(benchmark libbenchmark-dev)
endif()
