cellar_tests()
add_dependencies(session_tests cellar-server)
