# Instruments the build for `./dev sanitize` and `./dev fuzz`.

add_compile_options(-fsanitize=${GLUEBALL_SANITIZERS} -fno-omit-frame-pointer -g1)
# These two checks add much to the time of a build, and little to what AddressSanitizer sees.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function,vptr>)
add_link_options(-fsanitize=${GLUEBALL_SANITIZERS})
# An index past the end of a vector may still be within its capacity, which no sanitizer sees.
add_compile_definitions(_GLIBCXX_ASSERTIONS)

# Adds options to the library's sources in some of its folders, which it lists in `sources`.
function(glueball_folder_options sources)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "FOLDERS;OPTIONS")
  list(TRANSFORM given_FOLDERS REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/glueball/\\0/*.cpp")
  file(GLOB_RECURSE files ${given_FOLDERS})
  set_property(SOURCE ${files} TARGET_DIRECTORY glueball
               APPEND PROPERTY COMPILE_OPTIONS ${given_OPTIONS})
  set(${sources} ${files} PARENT_SCOPE)
endfunction()

function(glueball_instrument_library)
  # Optimising instrumented code takes longer than it saves, except in the kernels.
  glueball_folder_options(kernels FOLDERS kernels OPTIONS -O1)
  set_property(SOURCE ${kernels} TARGET_DIRECTORY glueball PROPERTY SKIP_PRECOMPILE_HEADERS ON)
  if(GLUEBALL_BUILD_FUZZERS)
    # libFuzzer is steered by the readers and the graphs, and not by the arithmetic behind them.
    glueball_folder_options(readers FOLDERS data interop io symbol
                            OPTIONS -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
  endif()
endfunction()
cmake_language(DEFER CALL glueball_instrument_library)
