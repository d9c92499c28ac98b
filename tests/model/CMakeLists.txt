cellar_tests(cellar_server)
add_dependencies(model_tests cellar-server)
