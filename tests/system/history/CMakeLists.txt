cellar_tests()
add_dependencies(system_history_tests cellar-server cellar)
