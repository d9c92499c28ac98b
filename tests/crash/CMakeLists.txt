cellar_tests()
add_dependencies(crash_tests cellar-server cellar)
