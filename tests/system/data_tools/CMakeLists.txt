find_package(SQLite3 REQUIRED)

cellar_tests(SQLite::SQLite3)
target_compile_definitions(system_data_tools_tests PRIVATE
  CELLAR_SQLITE_EXTENSION="${PROJECT_BINARY_DIR}/lib/cellar.so" CELLAR_SANITIZE="${CELLAR_SANITIZE}")
add_dependencies(system_data_tools_tests cellar cellar-server)
