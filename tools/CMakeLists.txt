find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
find_package(SQLite3 3.38 REQUIRED)
pkg_check_modules(reader_libraries REQUIRED IMPORTED_TARGET icu-i18n icu-uc libarchive zlib)
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)

cellar_library(client FOLDERS client tables USES cellar_base cellar_keys cellar_tls)
target_link_libraries(cellar_client PRIVATE OpenSSL::Crypto)

# The virtual tables are part of the program, and also lib/cellar.so, which uses the SQLite that loads it.
cellar_library(sqlite FOLDERS sqlite USES cellar_client)
set_source_files_properties(sqlite/extension.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(cellar_sqlite PRIVATE ${SQLite3_INCLUDE_DIRS})
add_library(cellar-sqlite MODULE sqlite/extension.cpp)
target_link_libraries(cellar-sqlite PRIVATE cellar_sqlite)
target_link_options(cellar-sqlite PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(cellar-sqlite PROPERTIES
  PREFIX "" OUTPUT_NAME cellar LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set_target_properties(cellar_client cellar_sqlite cellar-sqlite PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
install(TARGETS cellar-sqlite DESTINATION ${CMAKE_INSTALL_LIBDIR})

# What turns users' files into records is a library of its own, so that it can be fuzzed without the rest.
cellar_library(readers
  FOLDERS compression transfer/csv transfer/input transfer/records transfer/values USES cellar_client)
target_link_libraries(cellar_readers PRIVATE PkgConfig::reader_libraries nlohmann_json::nlohmann_json)

cellar_library(tools
  FOLDERS balance bench check cli cluster inspect migrate sql transfer transfer/versions USES cellar_client cellar_readers)
target_link_libraries(cellar_tools PRIVATE cellar_sqlite SQLite::SQLite3 PkgConfig::libedit)
target_link_libraries(cellar_tools PRIVATE cellar_persistence CLI11::CLI11 PkgConfig::reader_libraries
  nlohmann_json::nlohmann_json)
# Optimising CLI11 takes far longer than it could ever save.
set_source_files_properties(cli/command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_subdirectory(web)
add_subdirectory(console)

cellar_program(cellar main.cpp cellar_tools cellar_web cellar_console)
add_dependencies(cellar cellar-sqlite)
