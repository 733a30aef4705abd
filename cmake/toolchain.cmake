# How every target of this project is compiled.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  find_program(CCACHE ccache)
  if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
    # Without this setting ccache passes over every file that uses a precompiled header.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
  endif()
endif()

# The hot loops are vectorised by hand, so -O3 would buy only build time and size.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# A parent project that names no build type still gets kernels that are fit to run.
add_compile_options($<$<CONFIG:>:-O2>)

# A compiler that fuses a multiply with an add on its own changes rounding from target to target.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# Clang blames us for the deprecated function that std::stable_sort calls in GCC 12's library.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
if(GLUEBALL_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()

# Parsing these is a third of the time to compile a typical file, so targets precompile them.
set(GLUEBALL_COMMON_HEADERS
  <algorithm> <array> <atomic> <cmath> <functional> <map> <memory> <mutex> <numeric> <optional>
  <span> <string> <unordered_map> <variant> <vector> <fmt/core.h>)
