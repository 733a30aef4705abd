# A project of a user's, which gets Glueball from an installation or, given a URL, from git.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(GLUEBALL_URL)
  include(FetchContent)
  FetchContent_Declare(glueball GIT_REPOSITORY ${GLUEBALL_URL} GIT_TAG ${GLUEBALL_TAG})
  FetchContent_MakeAvailable(glueball)
else()
  find_package(glueball 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE glueball::glueball)
