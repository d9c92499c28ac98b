find_package(spdlog REQUIRED)

cellar_library(server
  FOLDERS config core acl blocking pubsub transactions tracking metrics replication dispatch scripting interop cluster
    commands/tables commands/redis commands/admin routing commands/cluster app
  USES cellar_database cellar_rdb cellar_cluster cellar_net spdlog::spdlog)

# The extensions' pkg-config files would also link Lua's C build, whose errors skip destructors.
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
pkg_check_modules(lua REQUIRED IMPORTED_TARGET lua5.1-c++)
find_library(CELLAR_LUA_CJSON lua5.1-cjson REQUIRED)
find_library(CELLAR_LUA_BITOP lua5.1-bitop REQUIRED)
target_link_libraries(cellar_server PRIVATE OpenSSL::Crypto ${CELLAR_LUA_CJSON} ${CELLAR_LUA_BITOP} PkgConfig::lua)

# A project that embeds Cellar needs neither the program nor its allocator.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT CELLAR_BUILD_TESTS)
  return()
endif()
cellar_program(cellar-server app/main.cpp cellar_server)
if(NOT CELLAR_SANITIZE)
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(cellar-server PRIVATE PkgConfig::jemalloc)
endif()
