find_package(nlohmann_json REQUIRED)
cellar_tests(cellar_keys nlohmann_json::nlohmann_json)
