# The static library is always built: the command, the bindings and the tests use its internals.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS glueball/*.cpp)
add_library(glueball STATIC ${sources})

set(libraries hwy::hwy fmt::fmt ZLIB::ZLIB libzip::zip JPEG::JPEG spng::spng Threads::Threads
  ${CMAKE_DL_LIBS})
target_compile_features(glueball PUBLIC cxx_std_20)
target_include_directories(glueball PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_include_directories(glueball SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(glueball PRIVATE ${libraries} $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
set_target_properties(glueball PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(glueball PRIVATE -fno-semantic-interposition)
target_precompile_headers(glueball PRIVATE ${GLUEBALL_COMMON_HEADERS})
set_source_files_properties(glueball/base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS GLUEBALL_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)

# SSSE3 is the x86 fallback for CPUs without fused multiply-add. Making it the baseline spares
# every kernel a fourth, scalar compilation.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(glueball PRIVATE -mssse3)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # Highway's NEON target asks for this, and GCC inlines none of it into code that does not, such
  # as std::array's. No kernel uses a cryptographic instruction, so the CPU need have none.
  target_compile_options(glueball PRIVATE -march=armv8-a+crypto)
endif()

if(BUILD_SHARED_LIBS)
  add_library(glueball_shared SHARED $<TARGET_OBJECTS:glueball>)
  set_target_properties(glueball_shared PROPERTIES
    OUTPUT_NAME glueball EXPORT_NAME glueball LINKER_LANGUAGE CXX
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  add_dependencies(glueball_shared glueball)
  target_compile_features(glueball_shared PUBLIC cxx_std_20)
  target_include_directories(glueball_shared PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
  target_link_libraries(glueball_shared PRIVATE ${libraries})
  glueball_export_public_symbols(glueball_shared ${CMAKE_CURRENT_SOURCE_DIR})
  add_library(glueball::glueball ALIAS glueball_shared)
else()
  add_library(glueball::glueball ALIAS glueball)
endif()
