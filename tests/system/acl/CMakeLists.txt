find_package(SQLite3 REQUIRED)

cellar_tests(cellar_client SQLite::SQLite3)
target_compile_definitions(system_acl_tests PRIVATE CELLAR_SQLITE_EXTENSION="${PROJECT_BINARY_DIR}/lib/cellar.so")
add_dependencies(system_acl_tests cellar cellar-server)
