# The manual's C++ samples, as one program with a test for each page.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT samples.cpp
  COMMAND ${CMAKE_COMMAND} "-Dpages=${pages}" -P ${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake
  DEPENDS extract.cmake ${pages} VERBATIM)

add_executable(manual_test samples.cpp)
target_link_libraries(manual_test PRIVATE test_support)
target_precompile_headers(manual_test REUSE_FROM test_support)
# A sample names results that it does not use, and may define its own `net` or `x`.
target_compile_options(manual_test PRIVATE -Wno-shadow -Wno-unused)
add_test(NAME manual COMMAND manual_test --gtest_brief=1)
