find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)

cellar_library(cluster USES cellar_database)
target_link_libraries(cellar_cluster PRIVATE cellar_curl nlohmann_json::nlohmann_json OpenSSL::Crypto)
