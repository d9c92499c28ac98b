find_package(CLI11 REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

cellar_library(tools FOLDERS bench check cli client USES cellar_base cellar_keys)
target_link_libraries(cellar_tools PRIVATE cellar_persistence CLI11::CLI11 PkgConfig::hiredis)
# Optimising CLI11 takes far longer than it could ever save.
set_source_files_properties(cli/command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

cellar_program(cellar cellar_tools)
