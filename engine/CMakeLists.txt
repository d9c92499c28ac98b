pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
cellar_library(engine FOLDERS containers core tables redis catalog
  USES cellar_base cellar_keys PkgConfig::xxhash PkgConfig::zstd)
