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
