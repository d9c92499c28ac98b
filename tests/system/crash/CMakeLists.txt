cellar_tests()
add_dependencies(system_crash_tests cellar-server cellar)
