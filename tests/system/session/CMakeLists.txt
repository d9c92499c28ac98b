cellar_tests()
add_dependencies(system_session_tests cellar-server)
