find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
pkg_check_modules(idn2 REQUIRED IMPORTED_TARGET GLOBAL libidn2)

cellar_library(keys USES cellar_base)
target_link_libraries(cellar_keys PRIVATE OpenSSL::Crypto PkgConfig::idn2)
