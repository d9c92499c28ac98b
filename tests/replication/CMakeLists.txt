cellar_tests(cellar_server)
add_dependencies(replication_tests cellar-server)
