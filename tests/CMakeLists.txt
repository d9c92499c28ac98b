find_package(Catch2 REQUIRED)
include(Catch)

add_subdirectory(support)

# cellar_tests(<target>...)
# Makes <folder>_tests from the sources in the current folder. ctest runs each case apart, labelled with the folder.
function(cellar_tests)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE cellar_test_support ${ARGN})
  # Optimising Catch2's macros takes far longer than running them.
  target_compile_options(${folder}_tests PRIVATE -O0)
  catch_discover_tests(${folder}_tests
    PROPERTIES LABELS ${folder} TIMEOUT 600 SKIP_REGULAR_EXPRESSION "SKIPPED:")
endfunction()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM folders REPLACE "/CMakeLists.txt" "")
list(REMOVE_ITEM folders support)
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
