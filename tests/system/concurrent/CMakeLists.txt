# The engine comes from the shared library: a second copy would have another hash seed.
cellar_tests(Cellar::server)
add_dependencies(system_concurrent_tests cellar-server)
