cmake_minimum_required(VERSION 3.22)
project(Cellar VERSION 0.1.0 DESCRIPTION "Ordered, versioned tables served over the Redis protocol" LANGUAGES CXX)

option(CELLAR_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CELLAR_BUILD_TOOLS "Build the cellar program" ${PROJECT_IS_TOP_LEVEL})
option(CELLAR_WERROR "Treat compiler warnings as errors" OFF)
option(CELLAR_FUZZ "Instrument for libFuzzer and enable the target fuzzers (clang only)" OFF)
set(CELLAR_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

include(cmake/Toolchain.cmake)
include(cmake/Targets.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)

add_subdirectory(base)
add_subdirectory(engine/keys)
add_subdirectory(engine)
add_subdirectory(persistence)
add_subdirectory(protocol)
add_subdirectory(server)

# These also go into shared libraries, and lose no inlining by it.
foreach(library base keys engine persistence protocol server)
  set_target_properties(cellar_${library} PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(cellar_${library} PRIVATE -fno-semantic-interposition)
endforeach()

if(CELLAR_BUILD_TOOLS)
  add_subdirectory(tools)
endif()

if(CELLAR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
