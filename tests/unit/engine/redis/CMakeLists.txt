cellar_tests(cellar_engine)
