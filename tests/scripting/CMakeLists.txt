pkg_check_modules(lua REQUIRED IMPORTED_TARGET lua5.1-c++)
cellar_tests(cellar_server PkgConfig::lua)
add_dependencies(scripting_tests cellar-server)
