file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(test_support SYSTEM PUBLIC ${RANDOM123_INCLUDE_DIR})
target_link_libraries(test_support PUBLIC
  glueball fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB GTest::gmock_main)
# Optimising the tests would cost more time in building than it saves in running.
target_compile_options(test_support PUBLIC -O0)
target_precompile_headers(test_support PRIVATE ${GLUEBALL_COMMON_HEADERS} <random> <gtest/gtest.h>)

# One program for each folder: tests/ops/ becomes ops_test.
file(GLOB_RECURSE test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM test_files REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_test ${sources})
  target_link_libraries(${folder}_test PRIVATE test_support)
  target_precompile_headers(${folder}_test REUSE_FROM test_support)
  add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1)
endforeach()

add_subdirectory(manual)

# The tests in ranks/ hold for a group of any size, so they also run as jobs.
find_program(MPIRUN NAMES mpirun.openmpi mpirun)
if(MPIRUN)
  foreach(size 2 3)
    add_test(NAME ranks_${size} COMMAND ${MPIRUN} --allow-run-as-root -n ${size}
             --mca mca_base_param_files ${CMAKE_CURRENT_SOURCE_DIR}/ranks/one-machine.conf
             $<TARGET_FILE:ranks_test> --gtest_brief=1)
    # Open MPI leaks from plug-ins that it has unloaded by then, so no suppression can name them.
    set_tests_properties(ranks_${size} PROPERTIES
      TIMEOUT 300 ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
  endforeach()
else()
  message(WARNING "The tests of several ranks are left out, for want of mpirun: "
                  "apt install openmpi-bin")
endif()

# The program of the outside project, whose files other builds are compared with.
add_executable(consumer install/consumer/main.cpp)
target_link_libraries(consumer PRIVATE glueball::glueball)
target_compile_options(consumer PRIVATE -O0)
add_test(NAME consumer COMMAND consumer)

if(GLUEBALL_BUILD_FUZZERS)
  add_subdirectory(fuzz)
endif()
