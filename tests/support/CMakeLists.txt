cellar_library(test_support USES cellar_protocol Catch2::Catch2WithMain)
target_compile_options(cellar_test_support PRIVATE -O0)
target_compile_definitions(cellar_test_support PRIVATE
  CELLAR_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CELLAR_BINARY_DIR="${PROJECT_BINARY_DIR}")
add_subdirectory(disk)
