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

# For a library with one header of its own name, and no CMake package that can be used.
function(glueball_require_library target name debian_package)
  if(TARGET ${target})
    return()
  endif()
  string(TOUPPER LIB${name} prefix)
  find_path(${prefix}_INCLUDE_DIR ${name}.h)
  find_library(${prefix}_LIBRARY ${name})
  if(NOT ${prefix}_INCLUDE_DIR OR NOT ${prefix}_LIBRARY)
    glueball_missing(lib${name} ${debian_package})
  endif()
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION ${${prefix}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${prefix}_INCLUDE_DIR})
endfunction()

find_package(Threads REQUIRED)
glueball_require(hwy libhwy-dev)
glueball_require(fmt libfmt-dev)
glueball_require(nlohmann_json nlohmann-json3-dev)
glueball_require(ZLIB zlib1g-dev)
glueball_require(JPEG libjpeg-dev)
# Debian's CMake package of libzip fails unless three command-line tools are installed as well.
glueball_require_library(libzip::zip zip libzip-dev)
glueball_require_library(spng::spng spng libspng-dev)

if(GLUEBALL_BUILD_CLI OR GLUEBALL_BUILD_PYTHON)
  glueball_require(CLI11 libcli11-dev)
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
