find_package(nlohmann_json REQUIRED)
cellar_tests(cellar_server nlohmann_json::nlohmann_json)
