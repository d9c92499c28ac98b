pkg_check_modules(lua REQUIRED IMPORTED_TARGET lua5.1-c++)
cellar_tests(cellar_server PkgConfig::lua)
add_dependencies(unit_server_scripting_tests cellar-server)
