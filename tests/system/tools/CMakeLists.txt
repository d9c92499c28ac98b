cellar_tests(cellar_tools)
add_dependencies(system_tools_tests cellar cellar-server)
