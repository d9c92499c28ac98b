pkg_check_modules(uv REQUIRED IMPORTED_TARGET GLOBAL libuv)
cellar_library(net USES cellar_protocol cellar_tls PkgConfig::uv)
cellar_shareable(cellar_net)
