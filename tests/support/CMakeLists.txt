cellar_library(test_support USES cellar_base Catch2::Catch2WithMain)
target_compile_options(cellar_test_support PRIVATE -O0)
set_source_files_properties(test.cpp PROPERTIES COMPILE_DEFINITIONS CELLAR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_subdirectory(disk)
