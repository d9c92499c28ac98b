find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
cellar_tests(cellar_web ZLIB::ZLIB nlohmann_json::nlohmann_json)
add_dependencies(system_web_tests cellar cellar-server)
