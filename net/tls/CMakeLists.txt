# A library of its own, since the tools use it too.
find_package(OpenSSL 3 REQUIRED COMPONENTS SSL)
cellar_library(tls USES cellar_base)
target_link_libraries(cellar_tls PRIVATE OpenSSL::SSL)
cellar_shareable(cellar_tls)
