cmake_minimum_required(VERSION 3.22)
project(Cellar VERSION 0.1.0 DESCRIPTION "Ordered, versioned tables served over the Redis protocol" LANGUAGES CXX)

option(CELLAR_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CELLAR_BUILD_TOOLS "Build the cellar program" ${PROJECT_IS_TOP_LEVEL})
option(CELLAR_WERROR "Treat compiler warnings as errors" OFF)
option(CELLAR_FUZZ "Instrument for libFuzzer and enable the target fuzzers (clang only)" OFF)
include(CMakeDependentOption)
cmake_dependent_option(CELLAR_BUILD_SERVER "Offer Cellar::server" ON "NOT PROJECT_IS_TOP_LEVEL;NOT CELLAR_BUILD_TESTS" ON)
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
if(CELLAR_BUILD_SERVER OR CELLAR_BUILD_TOOLS)
  add_subdirectory(server/net/tls)
endif()
if(CELLAR_BUILD_SERVER)
  add_subdirectory(net)
  add_subdirectory(server)
endif()
add_subdirectory(embed)

if(CELLAR_BUILD_TOOLS)
  add_subdirectory(tools)
endif()

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(packaging)
endif()

# Inside another project, only what that links is built, and nothing is installed.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT CELLAR_BUILD_TOOLS AND NOT CELLAR_BUILD_TESTS)
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
endif()

if(CELLAR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
