file(GLOB_RECURSE sources CONFIGURE_DEPENDS glueball/*.cpp)
add_library(glueball ${sources})
add_library(glueball::glueball ALIAS glueball)

target_compile_features(glueball PUBLIC cxx_std_20)
target_include_directories(glueball PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_include_directories(glueball SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(glueball PRIVATE
  hwy::hwy fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB libzip::zip JPEG::JPEG spng::spng
  Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(glueball PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(glueball PRIVATE -fno-semantic-interposition)
target_precompile_headers(glueball PRIVATE ${GLUEBALL_COMMON_HEADERS})

# SSSE3 is the x86 fallback for CPUs without fused multiply-add. Making it the baseline spares
# every kernel a fourth, scalar compilation.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(glueball PRIVATE -mssse3)
endif()
