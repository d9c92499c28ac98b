cellar_tests()
add_dependencies(access_tests cellar-server)
