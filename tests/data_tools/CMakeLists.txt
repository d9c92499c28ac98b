cellar_tests()
target_compile_definitions(data_tools_tests PRIVATE CELLAR_SQLITE_EXTENSION="${PROJECT_BINARY_DIR}/lib/cellar.so")
add_dependencies(data_tools_tests cellar cellar-server)
