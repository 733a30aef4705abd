# The command is a library, so that the Python package has it without a second copy of Glueball.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
add_library(glueball_cli STATIC ${sources})
target_include_directories(glueball_cli PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(glueball_cli PRIVATE glueball fmt::fmt CLI11::CLI11)
set_target_properties(glueball_cli PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_precompile_headers(glueball_cli PRIVATE ${GLUEBALL_COMMON_HEADERS})

if(GLUEBALL_BUILD_CLI)
  add_executable(glueball_program main.cpp)
  set_target_properties(glueball_program PROPERTIES OUTPUT_NAME glueball)
  target_link_libraries(glueball_program PRIVATE glueball_cli)
endif()
