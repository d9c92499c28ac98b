cellar_tests(cellar_server)
add_dependencies(slices_tests cellar-server)
