pkg_check_modules(page_libraries REQUIRED IMPORTED_TARGET gumbo icu-uc libbrotlidec libzstd)

# A library of its own, so that it can be fuzzed without the tools.
cellar_library(page USES cellar_readers)
target_link_libraries(cellar_page PRIVATE PkgConfig::page_libraries)
