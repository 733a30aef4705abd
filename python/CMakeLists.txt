find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# The package is assembled here, so that the build folder can be imported from as it stands.
set(package ${CMAKE_CURRENT_BINARY_DIR}/glueball)

file(GLOB_RECURSE bindings CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(glueball_python NB_SUPPRESS_WARNINGS ${bindings})
set_target_properties(glueball_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_include_directories(glueball_python PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(glueball_python PRIVATE glueball_cli glueball fmt::fmt)
target_precompile_headers(glueball_python PRIVATE <nanobind/nanobind.h> ${GLUEBALL_COMMON_HEADERS})
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_link_options(glueball_python PRIVATE LINKER:--exclude-libs,ALL)
endif()
# Our warnings are not nanobind's to keep.
target_compile_options(nanobind-static PRIVATE -w)

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/glueball
     glueball/*.py glueball/py.typed)
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/glueball/${module} ${package}/${module} SYMBOLIC)
endforeach()

nanobind_add_stub(glueball_stubs MODULE glueball._core RECURSIVE INCLUDE_PRIVATE
  OUTPUT_PATH ${package} OUTPUT ${package}/_core/__init__.pyi
  PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR}
  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt
  DEPENDS glueball_python stub_patterns.txt)

if(SKBUILD)
  install(TARGETS glueball_python LIBRARY DESTINATION glueball)
  install(DIRECTORY ${package}/_core DESTINATION glueball)
endif()

if(GLUEBALL_BUILD_TESTS)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest -q
           -o pythonpath=${CMAKE_CURRENT_BINARY_DIR} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
