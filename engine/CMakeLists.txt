pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
cellar_library(engine FOLDERS cells containers types USES cellar_base cellar_keys PkgConfig::xxhash)
