find_package(Catch2 REQUIRED)
include(Catch)

add_subdirectory(support)

# cellar_tests(<target>...)
# Makes a program from the sources in the current folder, named for its path: unit/engine/keys gives
# unit_engine_keys_tests. ctest runs each case apart, labelled with the same name less its _tests.
function(cellar_tests)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE / _ folder ${folder})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE cellar_test_support ${ARGN})
  # Optimising Catch2's macros takes far longer than running them.
  target_compile_options(${folder}_tests PRIVATE -O0)
  catch_discover_tests(${folder}_tests
    PROPERTIES LABELS ${folder} TIMEOUT 600 SKIP_REGULAR_EXPRESSION "SKIPPED:")
endfunction()

file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CMakeLists.txt)
list(FILTER folders INCLUDE REGEX "^(unit|system|model|fuzz)/")
list(FILTER folders EXCLUDE REGEX node_modules)
list(TRANSFORM folders REPLACE "/CMakeLists.txt" "")
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
