cellar_tests(cellar_tools)
add_dependencies(tools_tests cellar cellar-server)
