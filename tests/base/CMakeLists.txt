cellar_tests()
