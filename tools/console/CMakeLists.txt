pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
find_file(CELLAR_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js DOC "Chart.js 3, for the console" REQUIRED)

# The pages and the chart library become part of the program.
file(GLOB_RECURSE site CONFIGURE_DEPENDS site/*.html site/*.css site/*.js site/*.svg)
add_custom_command(OUTPUT site_files.cpp
  COMMAND ${CMAKE_COMMAND} "-Dfiles=${site}" -Droot=${CMAKE_CURRENT_SOURCE_DIR}/site -Dchart_js=${CELLAR_CHART_JS}
    -Doutput=site_files.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_site.cmake
  DEPENDS embed_site.cmake ${site} ${CELLAR_CHART_JS} VERBATIM)

cellar_library(console FOLDERS api core USES cellar_tools cellar_web)
target_sources(cellar_console PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/site_files.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/site_files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(cellar_console PRIVATE cellar_protocol PkgConfig::httplib OpenSSL::Crypto SQLite::SQLite3)
