cellar_tests(cellar_server)
