cellar_tests(Cellar::server)
add_dependencies(unit_embed_tests cellar-server cellar-example embed_host)

# A program that treats the library as real hosts do, in ways that a test's own process cannot.
add_executable(embed_host host/main.cpp)
target_link_libraries(embed_host PRIVATE Cellar::server)
set_target_properties(embed_host PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
