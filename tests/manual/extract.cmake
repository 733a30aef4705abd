# Writes samples.cpp from the fenced C++ of `pages`. A page's samples, in order, are the body of one
# test over the names in given.h. If they define `main`, they are a program, which the test calls.
cmake_minimum_required(VERSION 3.22)

set(includes "#include \"manual/given.h\"\n")
set(tests "")
foreach(page IN LISTS pages)
  file(READ ${page} rest)
  set(code "")
  while(TRUE)
    string(FIND "${rest}" "```cpp\n" start)
    if(start EQUAL -1)
      break()
    endif()
    math(EXPR start "${start} + 7")
    string(SUBSTRING "${rest}" ${start} -1 rest)
    string(FIND "${rest}" "```" length)
    string(SUBSTRING "${rest}" 0 ${length} sample)
    string(APPEND code "${sample}")
  endwhile()
  if(code STREQUAL "")
    continue()
  endif()

  string(REGEX MATCHALL "#include [^\n]*\n" lines "${code}")
  string(APPEND includes ${lines})
  string(REGEX REPLACE "#include [^\n]*\n" "" code "${code}")

  cmake_path(GET page STEM name)
  string(MAKE_C_IDENTIFIER ${name} name)
  if(code MATCHES "int main\\(\\)")
    # Only the real `main` may leave out its `return`.
    string(REPLACE "int main()" "auto main()" code "${code}")
    string(APPEND tests "\nnamespace ${name} {\n${code}}\n")
    set(code "${name}::main();\n")
  endif()
  string(APPEND tests "\nTEST_F(Manual, ${name}) {\n${code}}\n")
endforeach()

# This leaves the file alone if only prose has changed, so that nothing is compiled again.
file(WRITE samples.new "${includes}${tests}")
file(COPY_FILE samples.new samples.cpp ONLY_IF_DIFFERENT)
