cellar_tests()
add_dependencies(clients_tests cellar-server)
