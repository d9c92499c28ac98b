cellar_tests(cellar_engine)
add_dependencies(concurrent_tests cellar-server)
