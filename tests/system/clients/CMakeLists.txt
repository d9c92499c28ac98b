cellar_tests()
add_dependencies(system_clients_tests cellar-server cellar)
