# What is installed besides the programs and libraries, and the Debian package.
include(CMakePackageConfigHelpers)

set(share ${CMAKE_INSTALL_DATADIR}/cellar)
install(DIRECTORY ../embed/include/ TYPE INCLUDE)
install(FILES ../embed/example/CMakeLists.txt ../embed/example/main.cpp DESTINATION ${share}/example)
install(DIRECTORY ../docs/ DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/cellar)
install(FILES ../CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/cellar)

# find_package(Cellar)
write_basic_package_version_file(CellarConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT Cellar NAMESPACE Cellar:: FILE CellarConfig.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/Cellar)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/CellarConfigVersion.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/Cellar)

# Its paths are relative, so that it holds under any prefix.
function(cellar_pkg_config pc_name pc_description pc_requires)
  file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cellar.pc.in ${pc_name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${pc_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
cellar_pkg_config(cellar "Ordered, versioned tables inside a C++20 program" "")
cellar_pkg_config(cellar-server "Serves an embedded Cellar database to Redis clients" "cellar = ${PROJECT_VERSION}")

# Makes a file from a program's --help, and installs it.
function(cellar_description file program destination)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/describe.sh)
  add_custom_command(OUTPUT ${file} COMMAND ${script} ${file} $<TARGET_FILE:${program}> ${file}
    DEPENDS ${script} ${program} VERBATIM)
  add_custom_target(describe-${file} ALL DEPENDS ${file})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file} DESTINATION ${destination})
endfunction()
cellar_description(cellar.conf cellar-server ${share})
cellar_description(cellar-server.1 cellar-server ${CMAKE_INSTALL_MANDIR}/man1)
if(CELLAR_BUILD_TOOLS)
  cellar_description(cellar.1 cellar ${CMAKE_INSTALL_MANDIR}/man1)
endif()
install(FILES cellar.service DESTINATION ${share})

# Only the Debian package puts these two where they take effect.
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cellar.conf DESTINATION /etc/cellar COMPONENT service EXCLUDE_FROM_ALL)
install(FILES cellar.service DESTINATION lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} Cellar ALL / ${PROJECT_BINARY_DIR} Cellar service /)
set(CPACK_MONOLITHIC_INSTALL ON)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME cellar)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "Cellar maintainers" CACHE STRING "The Debian package's Maintainer field")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "The Bigtable data model in memory, with a log and snapshots, for any Redis\nclient. This package has the server, its tools, and the C++ library.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, init-system-helpers, libcurl4")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "redis-tools | valkey-tools")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
