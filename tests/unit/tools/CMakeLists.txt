cellar_tests(cellar_tools)
