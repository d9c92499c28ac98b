find_package(nlohmann_json REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
cellar_tests(cellar_server nlohmann_json::nlohmann_json PkgConfig::hiredis)
add_dependencies(system_server_tests cellar-server cellar)
