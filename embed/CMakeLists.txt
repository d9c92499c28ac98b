# Cellar::cellar and Cellar::server. Installed, they are shared libraries, so that their users need none of Cellar's
# dependencies to build. Inside another project they are static, so that its programs need nothing of Cellar's to run.

# cellar_public_library(<name> <file name> <source>...)
function(cellar_public_library name file)
  set(target cellar_public_${name})
  if(PROJECT_IS_TOP_LEVEL)
    add_library(${target} SHARED ${ARGN})
    target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions)
    install(TARGETS ${target} EXPORT Cellar)
  else()
    add_library(${target} STATIC ${ARGN})
  endif()
  add_library(Cellar::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name} OUTPUT_NAME ${file} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib INSTALL_RPATH "$ORIGIN"
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  cellar_shareable(${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
cellar_public_library(cellar cellar ${sources})
# A process must have one copy of the engine. So this library holds all of it, and comes first in the other's link.
set(core cellar_database cellar_persistence cellar_engine cellar_keys cellar_base)
cellar_shareable(${core})
if(PROJECT_IS_TOP_LEVEL)
  set(core -Wl,--whole-archive ${core} -Wl,--no-whole-archive)
endif()
target_link_libraries(cellar_public_cellar PRIVATE ${core})

if(CELLAR_BUILD_SERVER)
  cellar_public_library(server cellar-server server/server.cpp)
  cellar_shareable(cellar_server cellar_cluster cellar_protocol cellar_rdb)
  find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
  target_link_libraries(cellar_public_server PUBLIC cellar_public_cellar PRIVATE cellar_server OpenSSL::Crypto)
  # mold would take the engine from its archive although the shared library before it has it, and so make a second copy.
  target_link_options(cellar_public_server PRIVATE -fuse-ld=bfd)
endif()

if(PROJECT_IS_TOP_LEVEL OR CELLAR_BUILD_TESTS)
  # The example is a project of its own. Naming it here gets it compiled and linted with the rest.
  add_executable(cellar-example example/main.cpp)
  add_executable(cellar-embedded-bench bench/main.cpp)
  target_link_libraries(cellar-example PRIVATE Cellar::cellar)
  target_link_libraries(cellar-embedded-bench PRIVATE Cellar::cellar Threads::Threads)
  set_target_properties(cellar-example cellar-embedded-bench PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
