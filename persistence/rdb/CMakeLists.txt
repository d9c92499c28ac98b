pkg_check_modules(lzf REQUIRED IMPORTED_TARGET liblzf)
cellar_library(rdb USES cellar_persistence PkgConfig::lzf)
