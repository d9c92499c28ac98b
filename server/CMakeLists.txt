pkg_check_modules(uv REQUIRED IMPORTED_TARGET libuv)
find_package(spdlog REQUIRED)

cellar_library(server FOLDERS commands net session
  USES cellar_persistence cellar_protocol PkgConfig::uv spdlog::spdlog)

cellar_program(cellar-server cellar_server)
if(NOT CELLAR_SANITIZE)
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(cellar-server PRIVATE PkgConfig::jemalloc)
endif()
